"""``python -m spoken_lid``: a command of ``spoken-lid``, or the options of ``kedro run``."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any


def main(args: Sequence[str] | None = None) -> Any:
    """Called with ``args``, as Kedro's packaged projects are, this returns in place of exiting."""
    words = list(sys.argv[1:] if args is None else args)
    if words and (not words[0].startswith("-") or words[0] in ("-h", "--help", "--version")):
        from spoken_lid.commands.main import main as spoken_lid

        return spoken_lid(words, "spoken-lid", standalone_mode=args is None)

    from spoken_lid.core.files import conf_folder

    # As in any packaged Kedro project, a conf folder in the working folder is the configuration.
    conf = Path("conf") if Path("conf/base/catalog.yml").is_file() else conf_folder()
    if not Path("conf/logging.yml").is_file():
        os.environ.setdefault("KEDRO_LOGGING_CONFIG", str(conf_folder() / "logging.yml"))

    from spoken_lid.project.training import kedro_run_command

    defaults = {"conf_source": str(conf)}
    return kedro_run_command()(words, standalone_mode=args is None, default_map=defaults)


if __name__ == "__main__":
    main()
