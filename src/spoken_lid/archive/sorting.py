"""A folder of links for each language. No file is ever moved, replaced or deleted."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from spoken_lid.archive.collection import Unreadable
from spoken_lid.audio import Recording, file_of, table_row
from spoken_lid.audio.sources import is_rereadable
from spoken_lid.core.marks import make_link
from spoken_lid.errors import ParameterError
from spoken_lid.formats.text import printable


class Sorter:
    """Make it before the work, since it refuses at once what it could not do."""

    def __init__(
        self, folder: Path, recordings: Iterable[Recording], languages: Iterable[str]
    ) -> None:
        _check_whole_files(recordings)
        places = (folder / _folder_name(language) for language in languages)
        for place in {next(filter(os.path.lexists, [p, *p.parents])) for p in places}:
            _check_links(place)
        self.folder, self.links, self.conflicts = folder, 0, 0
        self._earlier = [each for each in folder.glob("*") if each.is_dir()]

    def __str__(self) -> str:
        conflicts = (
            f"\n  {self.conflicts:,} of these files are also linked under another language, from "
            "before. Those links were left alone."
        )
        return f"Links: {self.links:,} in {printable(self.folder)}" + conflicts * bool(
            self.conflicts
        )

    def link(self, path: str, language: str) -> None:
        """Link a file under its own name or, where that is taken, with a digest of its path."""
        target = file_of(path).absolute()
        digest = hashlib.sha256(os.fsencode(target)).hexdigest()[:8]
        names = target.name, f"{target.stem[:60]}-{digest}{target.suffix}"
        own = self.folder / _folder_name(language)
        own.mkdir(parents=True, exist_ok=True)
        link = next(
            (own / n for n in names if not os.path.lexists(own / n) or _is_same(own / n, target)),
            own / names[-1],
        )
        if not _is_same(link, target):
            make_link(link, target)
        self.links += 1
        others = (other / name for other in self._earlier if other != own for name in names)
        self.conflicts += any(other.is_symlink() and _is_same(other, target) for other in others)


def _folder_name(language: str) -> str:
    return re.sub(r'[\x00-\x1f/\\:*?"<>|]|^\.', "_", language)


def _check_links(place: Path) -> None:
    """Memory cards and many network disks have no links, and only trying one tells."""
    if not place.is_dir():
        raise ParameterError(f"--sort-into: {place} is not a folder")
    try:
        with tempfile.TemporaryDirectory(prefix=".", dir=place) as trial:
            Path(trial, "link").symlink_to("target")
    except OSError as error:
        raise ParameterError(
            f"--sort-into: {place} cannot hold links ({error.strerror}); choose another folder"
        ) from None


def _check_whole_files(recordings: Iterable[Recording]) -> None:
    """A link stands for a whole file, so it would mislabel one that is answered in parts."""
    first: dict[str, Recording] = {}
    for recording in (each for each in recordings if not isinstance(each, Unreadable)):
        name = recording.name
        if name != "standard input" and not os.path.exists(file_of(name)):  # noqa: PTH110
            continue  # it fails in its turn
        is_part = recording != Recording(recording.source)
        is_divided = is_part and first.setdefault(name, recording) != recording
        if is_divided or table_row(name) or not is_rereadable(recording.source):
            raise ParameterError(
                f"--sort-into links whole files, but {name} is part of a file or is answered in "
                "parts; use --out with --keep"
            )


def _is_same(link: Path, target: Path) -> bool:
    return link.exists() and link.samefile(target)
