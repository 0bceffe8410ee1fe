"""The part of ``identify`` that takes corpora, writes tables, filters and sorts."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spoken_lid.commands import options
from spoken_lid.commands.inputs import EACH, Selection
from spoken_lid.errors import ParameterError

if TYPE_CHECKING:
    from spoken_lid.archive.inputs import Corpus, Files, Inputs
    from spoken_lid.archive.job import Job
    from spoken_lid.recognition.recognizer import Recognizer

_OPTIONS = (
    click.option(
        "--out",
        type=Path,
        metavar="TABLE",
        help="Write the inputs' rows with their answers, as .csv, .parquet or .jsonl. "
        "Run the command again to resume it.",
    ),
    click.option(
        "--keep",
        multiple=True,
        callback=options.split_commas,
        metavar="de,en",
        help="Keep only the recordings with these answers.",
    ),
    click.option(
        "--min-probability",
        type=click.FloatRange(0, 1),
        metavar="P",
        help="Keep only the answers that are at least this probable.",
    ),
    click.option(
        "--sort-into", type=Path, metavar="FOLDER", help="Make a folder of links for each language."
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster."),
    options.params,
)


@dataclass(frozen=True)
class ArchiveOptions:
    out: Path | None
    keep: list[str] | None
    min_probability: float | None
    sort_into: Path | None
    scheduler: str | None
    params: dict[str, Any]

    @property
    def filters(self) -> bool:
        return self.keep is not None or self.min_probability is not None

    def list_inputs(self, arguments: Sequence[str], selection: Selection) -> "Inputs":
        from spoken_lid.archive.inputs import Inputs
        from spoken_lid.archive.sorting import check_whole_files
        from spoken_lid.audio import file_of

        if self.scheduler and "-" in arguments:
            raise ParameterError("a cluster cannot read standard input; save it to a file first")
        if other := next((key for key in self.params if not key.startswith("corpus.")), None):
            raise ParameterError(f"identify takes only the corpus.* parameters, and not {other}")
        if arguments.count("-") > 1:
            raise ParameterError("standard input can be read only once")
        # A mistyped folder must not turn a finished table into one row with an error.
        if self.out and not any(each == "-" or file_of(each).exists() for each in arguments):
            raise ParameterError(f"there is no file or folder {arguments[0]}")
        select: Any = selection.recordings
        if EACH in (selection.channel, selection.track):  # which opens each file to count them
            select = functools.cache(lambda whole: list(selection.recordings(whole)))
        inputs = Inputs(list(self._parts(arguments, selection)), select)
        if self.sort_into:
            check_whole_files(inputs.items())
        return inputs

    def make_job(
        self,
        recognizer: "Recognizer",
        model: str,
        phones: tuple[str, ...],
        device: str,
        workers: int | None,
        **keywords: Any,
    ) -> "Job":
        """``keywords`` are those of `Recognizer.identify_many`."""
        from spoken_lid.archive.cluster import Request
        from spoken_lid.archive.job import Job
        from spoken_lid.archive.sorting import Sorter
        from spoken_lid.core.files import file_digest
        from spoken_lid.recognition.candidates import find_languages
        from spoken_lid.recognition.identification import UNKNOWN
        from spoken_lid.recognition.ready import model_path

        known, keep = [*recognizer.languages, UNKNOWN], None
        if self.keep is not None:
            keep = {known[index] for name in self.keep for index in find_languages(name, known)}
        path = model_path(model).absolute()
        digest = file_digest(path) if self.out or self.scheduler else ""
        return Job(
            recognizer,
            Request(path, digest, phones, device, keywords),
            workers,
            self.scheduler,
            keep,
            self.min_probability,
            Sorter(self.sort_into) if self.sort_into else None,
        )

    def conclude(self, job: "Job") -> None:
        """Print the summary, if any of these options was given."""
        if not (self.out or self.filters or self.sort_into or self.scheduler):
            return
        counts, lines = job.summary.counts, [str(job.summary)]
        if self.filters:
            lines.append(f"Kept {counts['kept']:,} of {counts['all']:,} recordings.")
        if job.sorter:
            lines.append(f"Links: {job.sorter.links:,} in {job.sorter.folder}")
            if job.sorter.conflicts:
                lines.append(
                    f"  {job.sorter.conflicts:,} of these files are also linked under another "
                    "language, from before. Those links were left alone."
                )
        if self.out:
            lines.append(f"Table: {self.out}")
        click.echo(click.format_filename("\n".join(lines)), err=not self.out)

    def _parts(self, arguments: Sequence[str], selection: Selection) -> Iterator["Files | Corpus"]:
        from spoken_lid.archive.inputs import Corpus, Files, is_corpus
        from spoken_lid.formats.tables import is_manifest

        def is_file(argument: str) -> bool:
            return not is_manifest(argument) and not os.path.isdir(argument)  # noqa: PTH112

        for are_files, group in groupby(arguments, is_file):
            if are_files:
                yield Files(list(group), {})
                continue
            for argument in group:
                if is_corpus(argument, self.params, prefer_audio=not self.out):
                    yield Corpus.read(argument, self.params)
                else:
                    paths, unreadable = selection.search([argument])
                    yield Files([path for path in paths if not self._is_link(path)], unreadable)

    def _is_link(self, path: str) -> bool:
        """Whether an earlier run made it, in a --sort-into folder that lies within the archive."""
        if self.sort_into is None or not Path(path).is_symlink():
            return False
        return Path(path).absolute().parent.parent.resolve() == self.sort_into.resolve()


def archive_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them to the command together as ``archive``."""

    @functools.wraps(command)
    def with_archive(**values: Any) -> None:
        own = {field.name: values.pop(field.name) for field in fields(ArchiveOptions)}
        command(archive=ArchiveOptions(**own), **values)

    for option in reversed(_OPTIONS):
        option(with_archive)
    return with_archive
