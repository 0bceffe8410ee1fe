"""Speech to add to a model, which may be the folder of a single language, named for it."""

import pandas as pd

from spoken_lid.core.files import AnyPath
from spoken_lid.corpora.layouts import folders
from spoken_lid.corpora.listing import Request
from spoken_lid.corpora.manifest import SPLITS, build_manifest, some_of
from spoken_lid.corpora.paths import Tree
from spoken_lid.corpora.reading import has_layout, read_corpus
from spoken_lid.errors import CorpusError
from spoken_lid.formats.language_names import language_code
from spoken_lid.formats.text import escape_name
from spoken_lid.parameters.corpus import CorpusSettings


def read_added_corpus(path: AnyPath, settings: CorpusSettings) -> pd.DataFrame:
    """The manifest of one language's folder, or else what `read_corpus` gives."""
    tree = Tree.at(path)
    if tree.is_file:
        return read_corpus(path, settings)
    listed = read_corpus(path, settings, labelled=False) if has_layout(path, settings) else None
    if listed is not None and (listed["language"] != "").any():
        return read_corpus(path, settings)
    name = escape_name(tree.root.name)
    rows = folders.read(Request(tree, settings, labelled=False)).manifest
    if not _is_one_language(name, set(rows["language"]) - {""}) or (listed is None and rows.empty):
        return read_corpus(path, settings)
    if listed is not None:
        return build_manifest(_without_faults(listed, name).assign(language=name))
    # The subfolders were read as languages, and theirs as dialects or speakers.
    if settings.subfolders == "dialect":
        rows = rows.assign(dialect=rows["language"], speaker=rows["dialect"])
    elif settings.subfolders != "ignore":
        rows = rows.assign(speaker=rows["language"])
    folders.refuse_split_lists(tree, rows)
    return build_manifest(rows.assign(language=name))


def _without_faults(listed: pd.DataFrame, name: str) -> pd.DataFrame:
    """Reading without labels is lenient, which is not safe for training."""
    if faults := list(filter(None, listed["fault"])):
        raise CorpusError(faults[0])
    if unknown := sorted(set(listed["split"]) - set(SPLITS)):
        raise CorpusError(
            f"{name} has the unknown split {unknown[0]!r}; write train, dev, calibration or test"
        )
    return listed.drop(columns="fault")


def _is_one_language(name: str, subfolders: set[str]) -> bool:
    """Most short words are some language's code: those of people, like Ben, and like raw too."""
    own, codes = language_code(name), {each: language_code(each) for each in subfolders}
    if own is None or set(codes.values()) == {own}:
        return not subfolders
    languages = sorted(each for each, code in codes.items() if code)
    is_doubtful = len(name) == len(own) == 3
    if not languages or (len(languages) < len(subfolders) / 2 and not is_doubtful):
        return True
    if is_doubtful and len(languages) == len(subfolders):
        return False
    raise CorpusError(
        f"both {name} and its subfolders {some_of(languages)} are named like languages; if the "
        f"subfolders are speakers, put {name} inside another folder and give that, and if they "
        f"are languages, rename {name}"
    )
