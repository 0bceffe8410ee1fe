"""Running the Kedro project from Python, in any folder."""

import logging
import os
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from spoken_lid.core.files import AnyPath, conf_folder
from spoken_lid.parameters.root import nest
from spoken_lid.recognition.recognizer import Recognizer
from spoken_lid.systems.registry import check_systems

logger = logging.getLogger(__name__)

WORK_DIR = "spoken-lid-work"
# By cross-validation, the other three add little but time.
_BEST_WITHOUT_DOWNLOAD = ("ppr_vsm", "sdc_vsm", "gmm_ubm", "gmm_svm")


def run_pipeline(
    name: str, parameters: Mapping[str, Any] | None = None, env: str | None = None
) -> Path:
    """Run a pipeline as ``kedro run`` would, and return the experiment's folder.

    ``parameters`` has dotted keys. Unless they set ``data_dir``, the work goes to `WORK_DIR`.
    """
    os.environ["KEDRO_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("KEDRO_LOGGING_CONFIG", str(conf_folder() / "logging.yml"))
    from kedro.framework.project import configure_project
    from kedro.framework.session import KedroSession

    configure_project("spoken_lid")
    if name not in ("fusion", "paper_a", "paper_b"):
        check_systems([name])
    flat = {"data_dir": WORK_DIR, **(parameters or {})}
    values = nest({k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in flat.items()})
    with KedroSession.create(Path.cwd(), env=env, runtime_params=values) as session:
        assert isinstance(session, KedroSession)
        outputs = session.run(pipeline_names=[name])
    return outputs[f"{name}.report"].path.parents[1]


def train_model(
    corpus: AnyPath | None,
    systems: Sequence[str],
    parameters: Mapping[str, Any] | None = None,
    env: str | None = None,
) -> Path:
    """Train one system, or fuse several, and return the path of the model in the experiment."""
    check_systems(systems)
    values = dict(parameters or {})
    if corpus is not None:
        values["corpus.path"] = str(Path(corpus).absolute())
    name = systems[0]
    if len(set(systems)) > 1:
        name, values["fusion.systems"] = "fusion", list(systems)
    return run_pipeline(name, values, env) / "06_models" / f"{name}.model"


def train(
    corpus: AnyPath,
    systems: str | Sequence[str] | None = None,
    parameters: Mapping[str, Any] | None = None,
    env: str | None = None,
) -> Recognizer:
    """What ``spoken-lid train`` does. ``parameters`` has dotted keys, as in ``--params``."""
    names = systems.split(",") if isinstance(systems, str) else systems or default_systems()
    return Recognizer.load(train_model(corpus, names, parameters, env))


def default_systems() -> list[str]:
    """The most accurate choice that is installed."""
    if find_spec("torch") and find_spec("transformers"):
        logger.info("Training encoder_vsm, the most accurate system; --system chooses another")
        return ["encoder_vsm"]
    logger.info(
        "Training %s, fused. encoder_vsm is far more accurate, and needs the 'neural' extra",
        ", ".join(_BEST_WITHOUT_DOWNLOAD),
    )
    return list(_BEST_WITHOUT_DOWNLOAD)
