"""Kedro's project settings."""

import warnings

from spoken_lid.commands.kedro_run import PrintingSession
from spoken_lid.core.files import conf_folder
from spoken_lid.project.configuration import ExperimentConfigLoader
from spoken_lid.project.hooks import RunHooks

CONF_SOURCE = str(conf_folder())
CONFIG_LOADER_CLASS = ExperimentConfigLoader
CONFIG_LOADER_ARGS: dict[str, str] = {}
SESSION_CLASS = PrintingSession
HOOKS = (RunHooks(),)
# The hooks of kedro-viz add seconds to each run and litter the folder; it draws without them.
DISABLE_HOOKS_FOR_PLUGINS = ("kedro-telemetry", "kedro-viz")

warnings.filterwarnings("ignore", "One or more dataset names contain '.'")  # as in ppr_vsm.model
warnings.filterwarnings("ignore", "Option '--pipeline' is deprecated")
