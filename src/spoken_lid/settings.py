"""Kedro's project settings."""

import sys
import warnings
from types import TracebackType

from spoken_lid.core.files import conf_folder
from spoken_lid.errors import own_cause
from spoken_lid.pipeline_registry import register_pipelines
from spoken_lid.project.configuration import ExperimentConfigLoader
from spoken_lid.project.hooks import RUN_HOOKS

CONF_SOURCE = str(conf_folder())
CONFIG_LOADER_CLASS = ExperimentConfigLoader
CONFIG_LOADER_ARGS: dict[str, str] = {}
HOOKS = (RUN_HOOKS,)
# The hooks of kedro-viz add seconds to each run and litter the folder; it draws without them.
DISABLE_HOOKS_FOR_PLUGINS = ("kedro-telemetry", "kedro-viz")

warnings.filterwarnings("ignore", "One or more dataset names contain '.'")  # as in ppr_vsm.model
warnings.filterwarnings("ignore", "Option '--pipeline' is deprecated")

_show_traceback = sys.excepthook


def _show_error(
    kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    """Give ``kedro run`` the same one-line errors as ``spoken-lid``."""
    if cause := own_cause(error):
        print(f"Error: {cause}", file=sys.stderr)
    elif str(error).startswith("Failed to find the pipeline"):
        print(
            f"Error: no such pipeline; choose from {', '.join(list(register_pipelines())[1:])}",
            file=sys.stderr,
        )
    else:
        _show_traceback(kind, error, trace)


sys.excepthook = _show_error
