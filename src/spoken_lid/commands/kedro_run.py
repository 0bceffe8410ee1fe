"""What ``kedro run`` prints."""

from typing import Any

import click
from kedro.framework.project import pipelines

from spoken_lid.errors import own_cause
from spoken_lid.project.session import ExperimentSession


class PrintingSession(ExperimentSession):
    """It gives the same results and one-line errors as ``spoken-lid run``."""

    def run(self, pipeline_names: list[str] | None = None, **options: Any) -> dict[str, Any]:  # type: ignore[override]
        try:
            with self.running(pipeline_names or [], **options) as run:
                click.echo(run)
                return run.outputs
        except Exception as error:
            if cause := own_cause(error):
                raise click.ClickException(str(cause)) from None
            if str(error).startswith("Failed to find the pipeline"):
                known = ", ".join(list(pipelines)[1:])
                raise click.ClickException(f"no such pipeline; choose from {known}") from None
            raise
