"""CallFriend, first and second editions: two-channel calls, labelled by their names and folders."""

import logging
import re
from pathlib import Path

import pandas as pd

from spoken_lid.core.files import AnyPath
from spoken_lid.corpora.headers import read_header
from spoken_lid.corpora.manifest import SPLIT_NAMES, Row, build_manifest
from spoken_lid.corpora.paths import Tree
from spoken_lid.errors import CorpusError
from spoken_lid.formats.tables import read_table

logger = logging.getLogger(__name__)

LANGUAGES = {
    "ar": "Arabic",
    "en": "English",
    "fa": "Farsi",
    "fr": "French",
    "ge": "German",
    "hi": "Hindi",
    "ja": "Japanese",
    "ko": "Korean",
    "ma": "Mandarin",
    "sp": "Spanish",
    "ta": "Tamil",
    "vi": "Vietnamese",
}
# How disc folders, catalogue numbers and NIST's keys name each dialect. "Non-" is tried first.
_DIALECTS = {
    "English": {
        "Non-Southern English": r"cf_eng_n|ldc96s46|ldc2019s21|non.?south|am\.gen",
        "Southern English": r"cf_eng_s|ldc96s47|ldc2020s08|south(ern)?(?![a-z])",
    },
    "Mandarin": {
        "Mainland Mandarin": r"cf_man_m|ldc96s55|ldc2018s09|mainland|\.north",
        "Taiwan Mandarin": r"cf_man_t|ldc96s56|ldc2020s06|taiwan",
    },
    "Spanish": {
        "Non-Caribbean Spanish": r"cf_spa_n|ldc96s58|non.?carib|highland",
        "Caribbean Spanish": r"cf_spa_c|ldc96s57|carib",
    },
}
_CALL = re.compile(rf"({'|'.join(LANGUAGES)})_\d{{4}}")
_SPLIT_FOLDERS = ("train", "devtest", "evltest")
_SIGNS = re.compile(r"call.?friend|^cf_[a-z]{3}|ldc\d+s\d\d|^devtest$|^evltest$")


def is_callfriend(tree: Tree) -> bool:
    """Names like en_0001.wav are common, so the folders or tables must say CallFriend too."""
    folders = {call.parent for call in _calls(tree)}
    names = {name for folder in folders for name in folder.relative_to(tree.root.parent).parts}
    is_signed = any(_SIGNS.search(name.lower()) for name in names)
    return bool(folders) and (is_signed or bool(tree.named(r"call_?info\.(tbl|tab)")))


def read_callfriend(folder: AnyPath) -> pd.DataFrame:
    """Each side of every call under a folder.

    The further column ``disc_split`` holds the split folder, "" in a second edition.
    """
    tree = Tree.at(folder)
    genders = _read_genders(tree)
    calls: dict[tuple[str, str], Path] = {}
    # A call that is there in both editions is taken from the one that gives its split.
    for file in sorted(_calls(tree), key=lambda file: not _disc_split(tree, file)):
        call = file.stem.lower()
        calls.setdefault((call, dialect_of(LANGUAGES[call[:2]], file.parent.parts)), file)
    if not calls:
        raise CorpusError(f"{tree.root} holds no CallFriend calls, named like fr_4001.sph")
    rows: list[Row] = []
    for (call, dialect), file in sorted(calls.items()):
        disc_split = _disc_split(tree, file)
        sides = "AB"[: read_header(str(file)).channels or 2]  # the checks report a damaged file
        rows += [
            {
                "path": str(file),
                "language": LANGUAGES[call[:2]],
                "dialect": dialect,
                "speaker": f"{call}_{side}",
                "gender": genders.get((call, side), ""),
                "split": SPLIT_NAMES[disc_split or "train"],
                "recording": call,
                "channel": channel,
                "disc_split": disc_split,
            }
            for channel, side in enumerate(sides)
        ]
    for language in sorted({LANGUAGES[call[:2]] for call, dialect in calls if not dialect}):
        if language in _DIALECTS:
            logger.warning(
                "No folder says which dialect some %s calls are; to train it apart, name it %s",
                language,
                " or ".join(map(repr, _DIALECTS[language])),
            )
    return build_manifest(rows)


def dialect_of(language: str, names: tuple[str, ...]) -> str:
    """The dialect that the last of these names to mention one stands for, or ""."""
    for name in reversed(names):
        for dialect, pattern in _DIALECTS.get(language, {}).items():
            if re.search(pattern, name.lower()):
                return dialect
    return ""


def _calls(tree: Tree) -> list[Path]:
    return [file for file in tree.audio if _CALL.fullmatch(file.stem.lower())]


def _disc_split(tree: Tree, file: Path) -> str:
    names = [name.lower() for name in file.relative_to(tree.root.parent).parts]
    return next((name for name in reversed(names) if name in _SPLIT_FOLDERS), "")


def _read_genders(tree: Tree) -> dict[tuple[str, str], str]:
    """The gender of each call and side, where the audit tables give it."""
    genders = {}
    for path in tree.named(r"callinfo\.tbl"):
        for line in path.read_text(encoding="latin-1").lower().splitlines():
            for side, gender in re.findall(r"gender_ch([ab])=(\w+)", line):
                genders[line.split()[0], side.upper()] = gender
    for path in tree.named(r"call_info\.tab"):
        table = read_table(path, required=("file_id",), quoted=False)
        calls = [Path(name).stem.lower() for name in table["file_id"]]
        for name in table:
            words = re.sub(r"gender|sex|ch(an(nel)?)?|[\W_]", "", name)
            if words in ("a", "b") and re.search("gender|sex", name):
                sides = [(call, words.upper()) for call in calls]
                genders |= dict(zip(sides, table[name], strict=True))
    return genders
