"""Running the Kedro project from Python, in any folder."""

import logging
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spoken_lid.core import storage
from spoken_lid.core.files import AnyPath, check_destination, conf_folder, copy_file
from spoken_lid.errors import ParameterError, SpokenLidError, own_cause
from spoken_lid.parameters.root import Parameters, flatten, nest
from spoken_lid.project.workspace import mark_work_folder
from spoken_lid.recognition.recognizer import Recognizer
from spoken_lid.systems.registry import check_systems

if TYPE_CHECKING:
    from spoken_lid.corpora import Corpus
    from spoken_lid.project.session import FinishedRun

logger = logging.getLogger(__name__)

WORK_DIR = "spoken-lid-work"
DEFAULT_SYSTEM = "encoder_vsm"
_FIXED_IN_A_MODEL = ("audio.", "encoder.", "corpus.target", "out_of_set.")
_one_at_a_time = threading.RLock()  # Kedro keeps its project and pipelines in global variables


def train(
    corpus: "Corpus",
    systems: str | Sequence[str] | None = None,
    parameters: Mapping[str, Any] | None = None,
    env: str | None = None,
    *,
    from_model: AnyPath | None = None,
    language: str | None = None,
) -> Recognizer:
    """What ``spoken-lid train`` does. ``parameters`` has dotted keys, as in ``--params``.

    ``corpus`` is a path, a pandas DataFrame or a Hugging Face ``datasets.Dataset``.
    ``from_model`` is a model file, or a ready model's name, to which the corpus is added.
    ``language`` labels all of a corpus of one language. Progress and results are logged as INFO.
    """
    given = {"grow.model": from_model, "corpus.language": language}
    parameters = dotted_values(parameters) | {k: v for k, v in given.items() if v is not None}
    if corpus is None:
        raise ParameterError("train needs a corpus, and was given None")
    names = systems.split(",") if isinstance(systems, str) else systems
    with training(corpus, names or [], parameters, env) as run:
        logger.info("%s", run)
        return Recognizer.load(run.model, prepare=False)


def run_pipeline(
    name: str, parameters: Mapping[str, Any] | None = None, env: str | None = None, **options: Any
) -> Path:
    """Run a pipeline as ``kedro run`` would, and return the experiment's folder."""
    with running(name, parameters, env, **options) as run:
        return run.folder


@contextmanager
def training(
    corpus: "Corpus | None",
    systems: Sequence[str],
    parameters: Mapping[str, Any] | None = None,
    env: str | None = None,
    out: AnyPath | None = None,
    until: str | None = None,
) -> Iterator["FinishedRun"]:
    """Train one system, or fuse several, as in `running`, and copy the model to any ``out``.

    With no corpus, this is the demo. ``until`` stops at a dataset of its own, such as "trials".
    """
    if out is not None:
        check_destination(out, replaceable=storage.is_stored)
    if not isinstance(systems, Sequence) or not all(isinstance(each, str) for each in systems):
        raise ParameterError(f"systems must be names, such as ['ppr_vsm'], not {systems!r}")
    names, values = list(dict.fromkeys(name.strip() for name in systems)), dotted_values(parameters)
    check_systems(names)
    grows = values.get("grow.model") is not None
    if grows and names:
        raise ParameterError("a model that is added to keeps its own system, so name none")
    if grows and (fixed := [key for key in values if key.startswith(_FIXED_IN_A_MODEL)]):
        raise ParameterError(f"a model that is added to keeps its own {fixed[0]}, so leave it out")
    if grows:
        values = _folder_settings(values["grow.model"]) | values
    if not names:
        fused = "fusion" if "fusion.systems" in values else DEFAULT_SYSTEM
        names = ["grow" if grows else fused]
    if corpus is not None:
        values["corpus.path"] = _corpus_path(corpus, values, env)
    if len(names) > 1:
        values["fusion.systems"] = names
    name = "fusion" if len(names) > 1 else names[0]
    with running(name, values, env, to_outputs=[f"{name}.{until}"] if until else None) as run:
        if out is not None:
            check_destination(out, replaceable=storage.is_stored)  # hours may have passed
            copy_file(run.model, out)
        yield run


@contextmanager
def running(
    name: str, parameters: Mapping[str, Any] | None = None, env: str | None = None, **options: Any
) -> Iterator["FinishedRun"]:
    """Run a pipeline. No other run can change the experiment's files until the block ends.

    ``parameters`` has dotted keys. Unless they or ``env`` set ``data_dir``, it is `WORK_DIR`.
    ``options`` are those of Kedro's ``session.run``, such as ``from_nodes``.
    """
    if name not in ("fusion", "paper_a", "paper_b", "ready", "grow"):
        check_systems([name])
    dotted = dotted_values(parameters)
    values = nest(dotted | {"data_dir": _work_folder(dotted, env)})
    with _one_at_a_time:
        _configure_kedro_quietly()
        from kedro.io import DatasetError

        from spoken_lid.project.session import ExperimentSession

        settings: dict[str, Any] = {"env": env and os.fspath(env), "runtime_params": values}
        try:
            session: Any = ExperimentSession.create(Path.cwd(), **settings)
            with session, session.running([name], **options) as run:
                yield run
        except DatasetError as error:
            raise own_cause(error) or SpokenLidError(" ".join(str(error).split())) from None


def kedro_run_command() -> Any:
    """The Click command ``kedro run``, for this project."""
    from kedro.framework.cli.utils import find_run_command
    from kedro.framework.project import configure_project

    configure_project("spoken_lid")
    return find_run_command("spoken_lid")


def _folder_settings(model: object) -> dict[str, Any]:
    """Speech is added as the model's own was read: its subfolders may have been dialects."""
    if not (model and isinstance(model, str)):  # the pipeline says what is wrong with it
        return {}
    path = os.path.expanduser(model)  # noqa: PTH111
    trained_with = Recognizer.load(path, prepare=False).model.parameters
    subfolders = flatten(trained_with).get("corpus.subfolders")
    return {"corpus.subfolders": subfolders} if subfolders in ("dialect", "ignore") else {}


def _corpus_path(corpus: "Corpus", values: dict[str, Any], env: str | None) -> str:
    """A table in memory is written to the cache, where workers and later runs can read it."""
    from spoken_lid.corpora import save_corpus
    from spoken_lid.corpora.paths import absolute

    if isinstance(corpus, str | os.PathLike):
        return str(absolute(corpus))
    folder = Path(_work_folder(values, env)).expanduser()
    mark_work_folder(folder)
    settings = Parameters().changed({"corpus.language": values.get("corpus.language")}).corpus
    return str(save_corpus(corpus, folder / "cache" / "corpora", settings))


def _work_folder(values: dict[str, Any], env: str | None) -> str:
    if not isinstance(env, str | os.PathLike | None):
        raise ParameterError(f"env must be a name or a folder, not {env!r}")
    if "data_dir" in values:
        return Parameters().changed({"data_dir": values["data_dir"]}).data_dir
    if env:
        with _one_at_a_time:
            _configure_kedro_quietly()
            from spoken_lid.project.configuration import ExperimentConfigLoader

            loader = ExperimentConfigLoader(str(conf_folder()), os.fspath(env), nest(values))
        if loader.parameters.data_dir != Parameters().data_dir:
            return loader.parameters.data_dir
    return WORK_DIR


def dotted_values(parameters: Mapping[str, Any] | None) -> dict[str, Any]:
    """Parameters as Python callers give them, with dotted keys and with paths as text."""

    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    if not isinstance(parameters, Mapping | None):
        raise ParameterError(f"parameters must be a dict, such as {{'seed': 1}}: {parameters!r}")
    return {key: plain(value) for key, value in flatten(parameters or {}).items()}


def _configure_kedro_quietly() -> None:
    """Without this care, importing Kedro replaces the program's log handlers."""
    variable = "KEDRO_LOGGING_CONFIG"
    with ExitStack() as stack:
        if variable not in os.environ:
            os.environ[variable] = str(Path(__file__).with_name("library_logging.yml"))
            stack.callback(os.environ.pop, variable)
        from kedro.framework.project import configure_project

        configure_project("spoken_lid", preserve_logging=True)
