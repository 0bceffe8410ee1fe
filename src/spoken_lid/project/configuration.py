"""Loading ``conf/``: layered environments, checked parameters, and a folder for each experiment."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from kedro.config import OmegaConfigLoader
from kedro.framework.project import pipelines
from omegaconf.errors import OmegaConfBaseException

from spoken_lid.core.files import refuse_url
from spoken_lid.core.storage import fingerprint
from spoken_lid.errors import ParameterError
from spoken_lid.parameters.root import Parameters, check_parameters, flatten, nest
from spoken_lid.pipelines.system_config import SystemConfig
from spoken_lid.pipelines.training_graph import Run
from spoken_lid.project.datasets import escape_path
from spoken_lid.systems.registry import SYSTEMS, check_systems

_WITHOUT_EFFECT = {"experiment", "data_dir", "workers", "scheduler", "report"}
_CORPUS_BLOCKS = ("corpus", "ldc", "out_of_set", "recognizers")


class ExperimentConfigLoader(OmegaConfigLoader):
    """Environments may be listed, as in ``--env callfriend,paper``: each overrides the last."""

    latest_run = Run(Parameters())
    """What the pipeline registry builds for. Kedro itself shows it no parameters."""

    def __init__(
        self,
        conf_source: str,
        env: str | None = None,
        runtime_params: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        with _unpacked(conf_source) as conf:
            super().__init__(conf, "base", runtime_params, base_env="base")
            names = env.split(",") if env else ["local"] * (conf / "local").is_dir()
            self.folders = [_find_env(conf, name.strip()) for name in ["base", *names]]
            self._load()
        # An entry of the user's own type may have no location, and is a corpus all the same.
        has_corpus = ("location", None) not in self["catalog"]["corpus"].items()
        run = Run(self.parameters, "callfriend" in self["catalog"], has_corpus)
        _check_together(run)
        # Not in a hook, as kedro-viz runs none. Kedro then registers the pipelines anew.
        ExperimentConfigLoader.latest_run = run
        pipelines.configure("spoken_lid.pipeline_registry")

    def _load(self) -> None:
        own_globals = self["globals"] = nest(self._read("globals", {}))
        self["credentials"] = self._read("credentials", own_globals)
        values = self._read("parameters", own_globals) | flatten(self.runtime_params or {})
        parameters = check_parameters(nest(values))
        name = parameters.experiment or _name_experiment(parameters, self.folders[1:])
        self.parameters = parameters.model_copy(update={"experiment": name})
        self["parameters"] = self.parameters.model_dump(mode="json")
        refuse_url(parameters.data_dir)
        self.data_folder = Path(parameters.data_dir).expanduser().absolute()
        self.experiment_folder = self.data_folder / "experiments" / name

        known = nest({key: _literal(value) for key, value in flatten(self["parameters"]).items()})
        reserved = {block: known[block] for block in _CORPUS_BLOCKS} | {
            "cache": _literal((self.data_folder / "cache").as_posix()),
            "experiment": escape_path(self.experiment_folder),
        }
        self["catalog"] = self._read("catalog", known | own_globals | reserved)

    def _read(self, kind: str, known: dict[str, Any]) -> dict[str, Any]:
        """The environments' files of a kind, in which ``${globals:...}`` looks into ``known``.

        Parameters and globals are merged key by key, and come back with dotted keys.
        """
        merged: dict[str, Any] = {}
        runtime_params = self.runtime_params if kind == "catalog" else None
        for folder in self.folders:
            try:
                layer = OmegaConfigLoader(
                    folder.parent, folder.name, runtime_params, base_env=folder.name
                )
                if kind != "globals":
                    layer["globals"] = known
                merged |= flatten(layer[kind]) if kind in ("parameters", "globals") else layer[kind]
            except (yaml.YAMLError, OmegaConfBaseException, ValueError, AttributeError) as error:
                cause = " ".join(str(error).split())
                raise ParameterError(
                    f"{folder}: the {kind} must be YAML keys and values ({cause})"
                ) from None
        return merged


@contextmanager
def _unpacked(conf_source: str) -> Iterator[Path]:
    """The configuration as a folder, though it be the archive that ``kedro package`` writes."""
    if Path(conf_source).is_dir():
        yield Path(conf_source)
        return
    with TemporaryDirectory() as scratch:
        try:
            safely: dict[str, Any] = {} if str(conf_source).endswith(".zip") else {"filter": "data"}
            shutil.unpack_archive(conf_source, scratch, **safely)
            conf = next(Path(scratch).rglob("base")).parent
        except (OSError, StopIteration):
            raise ParameterError(f"{conf_source} is no local conf folder or archive") from None
        yield conf


def _literal(value: Any) -> Any:
    """Text that the catalog will not take for an interpolation."""
    return value.replace("${", r"\${") if isinstance(value, str) else value


def _find_env(conf: Path, name: str) -> Path:
    """A folder of ``conf/``, or else any folder."""
    for folder in (conf / name, Path(name)):
        if name and folder.is_dir():
            return folder.resolve()
    known = ", ".join(sorted(folder.name for folder in conf.iterdir() if folder.is_dir()))
    raise ParameterError(f"unknown environment {name!r}: give a folder, or one of {known}")


def _name_experiment(parameters: Parameters, envs: list[Path]) -> str:
    """The corpus and environments in words, and a digest of whatever else is not the default."""
    defaults = flatten(Parameters().model_dump())
    changes = {
        key: value
        for key, value in flatten(parameters.model_dump()).items()
        if value != defaults.get(key) and key.partition(".")[0] not in _WITHOUT_EFFECT
    }
    corpus = Path(parameters.corpus.path).resolve().stem[:40] if parameters.corpus.path else ""
    words = [corpus or ("" if parameters.ldc.callfriend else "demo"), *(env.name for env in envs)]
    words.append(fingerprint(changes)[:6] if changes else "")
    return re.sub(r"\W+", "-", "-".join(words)).strip("-")


def _check_together(run: Run) -> None:
    parameters = run.parameters
    check_systems(parameters.fusion.systems)
    if run.has_ldc_catalog and parameters.corpus.path:
        raise ParameterError("--env callfriend takes its folders from ldc.*, not from corpus.path")
    if not run.has_ldc_catalog and parameters.ldc != type(parameters.ldc)():
        raise ParameterError("the ldc.* parameters need --env callfriend")
    source, strategy = parameters.ensemble.partitions, parameters.ensemble.strategy
    kind = parameters.detectors.kind
    if strategy in ("svd", "pca", "lda") and (source or kind in ("codeword", "hamming")):
        wanted = "ensemble.partitions" if source else f"detectors.kind={kind}"
        raise ParameterError(f"{wanted} needs ensemble.strategy dar, ovr or ovo, not {strategy}")
    if source and not Path(source).is_file():
        coded = [name for name in SYSTEMS if SystemConfig(parameters, name).output_codes]
        if source not in coded:
            raise ParameterError(
                f"ensemble.partitions={source} is neither a file nor one of {', '.join(coded)}"
            )
