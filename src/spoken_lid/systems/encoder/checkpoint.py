"""Finding a pretrained encoder's files, and making sure that they are the ones trained with."""

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from spoken_lid.core.files import atomic_path, copy_file, file_digest
from spoken_lid.core.storage import Stored
from spoken_lid.errors import ModelError
from spoken_lid.systems.encoder import hub
from spoken_lid.systems.encoder.disk import weights_digest
from spoken_lid.systems.encoder.families import FAMILIES, open_family
from spoken_lid.systems.encoder.family import Family
from spoken_lid.systems.encoder.files import (
    EncoderFiles,
    Tensors,
    list_tensors,
    part_blocks,
    part_digest,
)

logger = logging.getLogger(__name__)

FOLDER_VARIABLE = "SPOKEN_LID_ENCODER"
WHOLE = "whole"
_TRAIN_WITHOUT = (
    "You can also set encoder.model to a folder with a copy, or train a system that needs no "
    "download, such as --system bottleneck_vsm"
)
_USE_A_COPY = (
    "For a machine with no network, run `spoken-lid download MODEL --to FOLDER` on another, and "
    "set SPOKEN_LID_CACHE to that folder"
)


def find_family(model: str, revision: str | None = None) -> Family:
    """The encoder in a folder or of a hub name. Only its settings are fetched."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        files = EncoderFiles(str(folder.resolve()), folder.resolve())
        if not (files.has_weights() and files.json("config.json")):
            raise ModelError(f"{model}: {hub.NO_SAFETENSORS}")
        return open_family(files)
    if folder.is_file():
        raise ModelError(f"{model}: is a file; set encoder.model to the folder that holds it")
    if folder.is_absolute() or model.startswith(".") or model.count("/") > 1:
        raise ModelError(f"{model}: no such folder; set encoder.model to one, or to a hub name")
    revision = revision or _published(model).get("revision", "main")
    return _completed(_downloaded(model, revision), model, revision, _TRAIN_WITHOUT)


@dataclass(frozen=True)
class Checkpoint(Stored, tag="checkpoint"):
    """Which encoder a model needs. The weights themselves are not part of a model."""

    name: str
    """A hub name, or the absolute path of a folder."""
    revision: str | None
    """The hub's commit hash; None for a folder."""
    digests: dict[str, str]
    """The SHA-256 of each part that runs, or under `WHOLE` that of the publisher's files."""

    def __hash__(self) -> int:
        return hash((self.name, *self.digests.values()))

    @classmethod
    def pin(cls, family: Family, parts: list[str]) -> Self:
        """These parts of the weights that `find_family`'s encoder has now."""
        name, revision = family.files.name, family.files.folder.name
        if Path(name).is_absolute():
            return cls(name, None, {WHOLE: weights_digest(family.files.weights())})
        if (known := _published(name)).get("revision") == revision:
            return cls(name, revision, known["digests"]).only(parts)
        # The hub has digests only of whole files, so nothing less could be checked.
        files = next(filter(hub.is_intact, hub.snapshots(name, revision)), None)
        files = files or hub.download_whole(name, revision, _TRAIN_WITHOUT)
        split = family.split(files.tensors())
        digests = {part: part_digest(split.get(part, {})) for part in parts}
        return cls(name, revision, digests or {WHOLE: weights_digest(files.weights())})

    def only(self, parts: list[str]) -> Self:
        if WHOLE in self.digests:
            return self
        return replace(self, digests={part: self.digests[part] for part in parts})

    def open(self) -> Family:
        """The encoder's settings: from a download, or from a folder whose weights are these."""
        found = _downloaded(*self._snapshot)
        if found and not _is_incomplete(found):
            return found
        for files in self._folders():
            with suppress(ModelError):
                family = open_family(files)
                if self._parts_in(files, family, self.digests).keys() == self.digests.keys():
                    return family
        return _completed(found, self.name, self._hub_revision(), _USE_A_COPY)

    def tensors(self, family: Family) -> Tensors:
        """Where the weights lie, once checked. Any that are absent or damaged are downloaded."""
        return {name: part[name] for part in self._parts(family).values() for name in part}

    def export_settings(self, family: Family, cache: Path) -> None:
        """Copy the JSON files to where `open` finds them, if that is the cache folder."""
        for name in (*hub.SETTINGS, "config.json"):
            if (source := family.files.folder / name).is_file():
                copy_file(source, self._place_in(cache) / name)

    def export_weights(self, family: Family, cache: Path) -> None:
        """Likewise for the weights, as the publisher gives them."""
        parts = self._parts(family)
        if WHOLE in self.digests:
            folder = Path(next(iter(parts[WHOLE].values())).file).parent
            for source in EncoderFiles(self.name, folder).weights():
                copy_file(source, self._place_in(cache) / source.name)
            return
        for part, digest in self.digests.items():
            with (
                atomic_path(hub.part_path(self._place_in(cache), digest)) as scratch,
                scratch.open("wb") as file,
            ):
                file.writelines(part_blocks(parts[part]))

    @property
    def _snapshot(self) -> tuple[str, str]:
        """The name and revision under which its files are kept."""
        return (self.name, self.revision) if self.revision else ("folder", self.digests[WHOLE])

    def _place_in(self, cache: Path) -> Path:
        return hub.snapshot(cache / hub.EXPORTS, *self._snapshot).folder

    def _folders(self) -> Iterator[EncoderFiles]:
        """The user's own folders that may hold it."""
        if copy := os.environ.get(FOLDER_VARIABLE):
            yield EncoderFiles(copy, Path(copy).expanduser())
            logger.warning("%s=%s is not a copy of %s: ignored", FOLDER_VARIABLE, copy, self.name)
        if self.revision is None:
            yield EncoderFiles(self.name, Path(self.name))

    def _parts(self, family: Family) -> dict[str, Tensors]:
        parts, missing = {}, dict(self.digests)
        for files in self._sources(family, missing):
            for part, tensors in self._parts_in(files, family, missing).items():
                parts[part] = tensors
                del missing[part]
            if not missing:
                return parts
        raise ModelError(f"{self.name}: the hub's weights are not those that the model recorded")

    def _sources(self, family: Family, missing: dict[str, str]) -> Iterator[EncoderFiles]:
        """Every folder that may hold weights, and last a download of those still ``missing``."""
        yield from hub.snapshots(*self._snapshot)
        yield from self._folders()
        for files in filter(EncoderFiles.has_weights, hub.snapshots(*self._snapshot)):
            logger.warning("The weights in %s are damaged, so they are not used", files.folder)
        if WHOLE in missing:
            yield hub.download_whole(self.name, self._hub_revision(), _USE_A_COPY)
        else:
            yield hub.download_parts(family, *self._snapshot, missing, _USE_A_COPY)

    def _hub_revision(self) -> str:
        """An encoder that came from a folder cannot be downloaded."""
        if self.revision:
            return self.revision
        cause = "has changed since training" if Path(self.name).exists() else "is missing"
        raise ModelError(
            f"{self.name}: the model's encoder {cause}; "
            f"set {FOLDER_VARIABLE} to a folder with the original weights, or train again"
        )

    def _parts_in(
        self, files: EncoderFiles, family: Family, digests: dict[str, str]
    ) -> dict[str, Tensors]:
        """The tensors of each of these parts that the folder holds undamaged."""
        if WHOLE in digests:
            if not files.has_weights() or weights_digest(files.weights()) != digests[WHOLE]:
                return {}
            parts = family.split(tensors := files.tensors()).values()
            return {WHOLE: {name: each[name] for each in parts for name in each} or tensors}
        found, split = {}, {}
        with suppress(OSError, ModelError):
            split = family.split(files.tensors())
        for part, digest in digests.items():
            path = hub.part_path(files.folder, digest)
            if path.is_file() and file_digest(path) == digest:
                found[part] = list_tensors(str(path))
            elif part in split and part_digest(split[part]) == digest:
                found[part] = split[part]
        return found


def _published(name: str) -> dict[str, Any]:
    return next(
        (each.published()[name] for each in FAMILIES.values() if name in each.published()), {}
    )


def _downloaded(name: str, revision: str) -> Family | None:
    for files in hub.snapshots(name, revision):
        with suppress(ModelError):  # its settings are absent or damaged, so they are fetched again
            return open_family(files)
    return None


def _is_incomplete(found: Family) -> bool:
    """Another program may have fetched the weights without the files that we need beside them."""
    return found.lacks_settings() and hub.is_shared(found.files)


def _completed(found: Family | None, name: str, revision: str, remedy: str) -> Family:
    if found and not _is_incomplete(found):
        return found
    try:
        return open_family(hub.download_settings(name, revision, remedy))
    except ModelError:
        if found:
            return found
        raise
