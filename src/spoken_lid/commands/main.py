"""The ``spoken-lid`` command. Each command imports what it needs only when it runs."""

import logging
import sys
from typing import Any

import click

from spoken_lid.commands import corpus, evaluate, experiments, explain, identify
from spoken_lid.errors import own_cause


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except Exception as error:
            if cause := own_cause(error):
                raise click.ClickException(str(cause)) from None
            raise


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="spoken-lid")
def main() -> None:
    """Tell which language is spoken in a recording, and train such recognizers."""
    logging.basicConfig(format="%(message)s", stream=sys.stderr)
    logging.getLogger("spoken_lid").setLevel(logging.INFO)


for command in (
    experiments.train,
    identify.identify,
    evaluate.evaluate,
    corpus.check,
    evaluate.score,
    experiments.demo,
    experiments.run,
    experiments.sweep,
    experiments.compare,
    explain.explain,
    explain.tokenize,
):
    main.add_command(command)
