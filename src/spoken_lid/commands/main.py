"""The ``spoken-lid`` command. Each command imports what it needs only when it runs."""

import atexit
import gc
import io
import logging
import os
import sys
import threading
import time
from typing import Any, TextIO

import click

from spoken_lid.commands import (
    audit,
    corpus,
    download,
    evaluate,
    experiments,
    explain,
    group,
    identify,
    info,
    listen,
    serve,
)
from spoken_lid.errors import own_cause
from spoken_lid.formats.text import printable


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def main(self, *arguments: Any, **keywords: Any) -> Any:
        _reopen_closed_streams()
        return super().main(*arguments, **keywords)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            _abandon_threads()
            raise
        except BrokenPipeError:
            raise
        except Exception as error:
            if cause := own_cause(error):
                raise click.ClickException(_printable_lines(str(cause))) from None
            raise


class _PrintableLog(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _printable_lines(super().format(record))


def _printable_lines(text: str) -> str:
    """Messages quote the names of files, which may hold a terminal's control codes."""
    return "\n".join(map(printable, text.split("\n")))


def _reopen_closed_streams() -> None:
    """A scheduled job may start without them, and the next file opened would take their place."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, stream := open(os.devnull, mode))  # noqa: PTH123, SIM115
            os.set_inheritable(stream.fileno(), True)


def _abandon_threads() -> None:
    """Python waits for threads as it exits, and one that reads a stalled pipe never ends."""
    from spoken_lid.recognition.threads import THREAD_NAME

    deadline = time.monotonic() + 0.5
    for thread in threading.enumerate():
        if thread.name.startswith(THREAD_NAME):
            thread.join(max(0, deadline - time.monotonic()))
            if thread.is_alive():
                click.echo("\nAborted!", err=True)
                sys.stdout.flush()
                os._exit(1)


def _write_any_text(stream: TextIO) -> None:
    """Make redirected output UTF-8, since a locale such as cp1252 lacks most letters."""
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="spoken-lid")
def main() -> None:
    """Tell which language is spoken in a recording, and train such recognizers."""
    atexit.register(gc.freeze)  # a last search for garbage would only delay the exit
    _write_any_text(sys.stdout)
    _write_any_text(sys.stderr)
    (handler := logging.StreamHandler()).setFormatter(_PrintableLog())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("spoken_lid").setLevel(logging.INFO)


for command in (
    identify.identify,
    listen.listen,
    serve.serve,
    group.group,
    info.info,
    download.download,
    experiments.train,
    evaluate.evaluate,
    corpus.check,
    audit.audit,
    evaluate.score,
    experiments.demo,
    experiments.run,
    experiments.sweep,
    experiments.compare,
    explain.explain,
    explain.tokenize,
):
    main.add_command(command)
