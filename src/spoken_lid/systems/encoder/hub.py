"""Downloads from the Hugging Face Hub: only the bytes needed, resumably, and checked.

The hub's client fetches only whole files, so we use just its addresses, login and connection.
Our downloads are laid out as its cache is, and what it has in that cache is used but never changed.
"""

import logging
import re
import textwrap
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from spoken_lid.core.files import file_digest, write_text
from spoken_lid.errors import ModelError
from spoken_lid.systems.encoder.disk import cache_folder, weights_digest
from spoken_lid.systems.encoder.families import FAMILIES
from spoken_lid.systems.encoder.family import Family
from spoken_lid.systems.encoder.files import SHARDS, EncoderFiles, list_tensors, part_header

logger = logging.getLogger(__name__)

EXPORTS = "encoders"
"""Where in a cache folder ``spoken-lid download --to`` puts the publishers' files."""
NO_SAFETENSORS = (
    "an encoder needs config.json and model.safetensors. Pickled weights are never read: convert "
    "them with transformers' save_pretrained, or set encoder.revision to a revision that has "
    "safetensors"
)
SETTINGS = sorted({SHARDS, *(name for each in FAMILIES.values() for name in each.settings_files)})
"""The JSON files that an encoder may have besides config.json."""
_REPORT_SECONDS = 15
_SHA256 = re.compile("[0-9a-f]{64}")

Range = tuple[str, int, int]
"""An address, and the start and stop of some of its bytes."""


def snapshot(root: Path, name: str, revision: str) -> EncoderFiles:
    """Where a revision belongs in a cache."""
    repository = root / f"models--{name.replace('/', '--')}"
    reference = repository / "refs" / revision
    commit = reference.read_text().strip() if reference.is_file() else revision
    return EncoderFiles(name, repository / "snapshots" / commit)


def snapshots(name: str, revision: str) -> Iterator[EncoderFiles]:
    """Where it is on this machine: exported, downloaded by us, or by another program."""
    for root in (cache_folder() / EXPORTS, _own_root(), _shared_root()):
        with suppress(OSError):  # a service's user may not even be able to look in its home
            if (files := snapshot(root, name, revision)).folder.is_dir():
                yield files


def is_shared(files: EncoderFiles) -> bool:
    return files.folder.parents[2] == _shared_root()


def part_path(folder: Path, digest: str) -> Path:
    return folder / f"{digest}.safetensors"


def is_intact(files: EncoderFiles) -> bool:
    """Whether a snapshot has all the publisher's weights, with the digests that the hub gave."""
    return files.has_weights() and all(map(_is_intact, files.weights()))


def _is_intact(path: Path) -> bool:
    # The client names a file for its digest, and links to it. We write the digest beside it.
    # A cache that was copied without its links has neither, and is trusted as a folder is.
    note = path.with_suffix(".sha256")
    digest = note.read_text() if note.is_file() else path.resolve().name
    return not _SHA256.fullmatch(digest) or weights_digest([path]) == digest


def download_settings(name: str, revision: str, remedy: str) -> EncoderFiles:
    """Fetch config.json, and whichever of the other `SETTINGS` there are."""
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url

    with _explaining(name, remedy):
        commit = get_hf_file_metadata(
            hf_hub_url(name, "config.json", revision=revision)
        ).commit_hash
        if not commit or not commit.isalnum():
            raise ModelError(f"{name}: the server names no commit, so it is not a Hugging Face Hub")
        files = snapshot(_own_root(), name, commit)
        for file in (*SETTINGS, "config.json"):  # last, as it shows that the others have come
            try:
                with _request(hf_hub_url(name, file, revision=commit)) as response:
                    write_text(files.folder / file, response.read().decode())
            except errors.HfHubHTTPError as error:
                if error.response.status_code != 404:
                    raise
        if revision != commit:
            write_text(files.folder.parents[1] / "refs" / revision, commit)
    return files


def download_whole(name: str, commit: str, remedy: str) -> EncoderFiles:
    """Fetch the publisher's files of weights, but those that are here undamaged."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    files = download_settings(name, commit, remedy)
    with _explaining(name, remedy), _locked(files):
        for path in files.weights():
            url = hf_hub_url(name, path.name, revision=commit)
            facts = get_hf_file_metadata(url)
            if not facts.size or not _SHA256.fullmatch(digest := facts.etag or ""):
                raise ModelError(f"{name}: the hub gives no SHA-256 for {path.name}. {remedy}")
            write_text(path.with_suffix(".sha256"), digest)
            _fetch(name, {path: (digest, b"", [(url, 0, facts.size)])})
    return files


def download_parts(
    family: Family, name: str, commit: str, digests: dict[str, str], remedy: str
) -> EncoderFiles:
    """Fetch each of these parts of the weights into a safetensors file named for its digest."""
    from huggingface_hub import hf_hub_url

    files = download_settings(name, commit, remedy)
    with _explaining(name, remedy), _locked(files):
        urls = [hf_hub_url(name, path.name, revision=commit) for path in files.weights()]
        parts = family.split(list_tensors(*urls, read=lambda *span: b"".join(_stream(*span))))
        wanted = {}
        for part, digest in digests.items():
            tensors = parts.get(part, {})
            ranges = _joined([place[:3] for place in tensors.values()])
            wanted[part_path(files.folder, digest)] = digest, part_header(tensors), ranges
        _fetch(name, wanted)
    return files


def first_line(error: BaseException) -> str:
    """A library's message, cut between words if it is long."""
    line = str(error).strip().partition("\n")[0]
    return textwrap.shorten(line or type(error).__name__, 200, placeholder=" ...")


def _own_root() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE) / "spoken-lid"


def _shared_root() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE)


def _locked(files: EncoderFiles) -> Any:
    from filelock import FileLock

    return FileLock(files.folder / ".lock")


def _joined(ranges: list[Range]) -> list[Range]:
    """Neighbours are asked for in one request."""
    joined: list[Range] = []
    for url, start, stop in ranges:
        if joined and (joined[-1][0], joined[-1][2]) == (url, start):
            start = joined.pop()[1]
        joined.append((url, start, stop))
    return joined


def _fetch(name: str, wanted: dict[Path, tuple[str, bytes, list[Range]]]) -> None:
    """Make each file of its header and its ranges, unless it has its digest already."""
    # Another process may have fetched some while this one waited for the lock.
    wanted = {x: wanted[x] for x in wanted if not (x.is_file() and file_digest(x) == wanted[x][0])}
    total = sum(stop - start for *_, ranges in wanted.values() for _, start, stop in ranges) / 1e6
    if wanted:
        logger.info(
            "Downloading %.0f MB of %s, once, to %s (HF_HOME moves it)", total, name, _own_root()
        )
    done, reported = 0, time.monotonic()
    for path, (digest, header, ranges) in wanted.items():
        partial = path.with_suffix(".partial")
        # What an earlier run left may be damaged, so then there is a second try, from the start.
        for _ in range(2 if partial.is_file() else 1):
            with partial.open("ab") as file:
                file.write(header[file.tell() :])
                for block in _remainder(ranges, file.tell() - len(header)):
                    file.write(block)
                    if time.monotonic() > reported + _REPORT_SECONDS:
                        logger.info("%.0f of %.0f MB", (done + file.tell()) / 1e6, total)
                        reported = time.monotonic()
            if file_digest(partial) == digest:
                done += partial.replace(path).stat().st_size
                break
            partial.unlink()
        else:
            raise ModelError(
                f"{name}: the weights that came do not have the SHA-256 that they should; try "
                "again, and check any proxy or HF_ENDPOINT"
            )


def _remainder(ranges: list[Range], skip: int) -> Iterator[bytes]:
    for url, start, stop in ranges:
        yield from _stream(url, start + max(skip, 0), stop)
        skip -= stop - start


def _stream(url: str, start: int, stop: int) -> Iterator[bytes]:
    """A range of bytes. A broken connection is opened again, for as long as that brings more."""
    while (first := start) < stop:
        try:
            with _request(url, Range=f"bytes={start}-{stop - 1}") as response:
                if response.status_code != 206:
                    raise OSError("the server does not send parts of files")
                for block in response.iter_bytes():
                    yield block[: stop - start]
                    if (start := start + len(block)) >= stop:
                        return
            raise OSError("the server sent too little")
        except Exception:
            if start == first:
                raise


@contextmanager
def _request(url: str, **headers: str) -> Iterator[Any]:
    from huggingface_hub import constants
    from huggingface_hub.utils import build_hf_headers, get_session, hf_raise_for_status

    headers |= build_hf_headers() | {"Accept-Encoding": "identity"}
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    with get_session().stream("GET", url, headers=headers, timeout=timeout) as response:
        hf_raise_for_status(response)
        yield response


@contextmanager
def _explaining(name: str, remedy: str) -> Iterator[None]:
    from huggingface_hub import errors

    log_in = "log in with `hf auth login` or set HF_TOKEN"
    causes = {
        errors.GatedRepoError: f"is gated: accept its terms at https://huggingface.co/{name}, "
        f"then {log_in}",
        errors.RepositoryNotFoundError: "no such folder, nor such a model on the Hugging Face "
        f"Hub; check the name, and if the model is private, {log_in}",
        errors.RevisionNotFoundError: "the Hugging Face Hub has no such revision of it",
        errors.EntryNotFoundError: NO_SAFETENSORS,
    }
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # the client raises its HTTP library's errors as well as its own
        cause = next(
            (text for kind, text in causes.items() if isinstance(error, kind)),
            "is not on this machine, or is damaged, and cannot be downloaded from the Hugging Face "
            f"Hub ({first_line(error)})",
        )
        raise ModelError(f"{name}: {cause}. {remedy}") from error
