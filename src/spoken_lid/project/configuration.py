"""Loading ``conf/``: layered environments, checked parameters, and a folder for each experiment."""

import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml
from kedro.config import OmegaConfigLoader
from omegaconf.errors import OmegaConfBaseException

from spoken_lid.core.storage import fingerprint
from spoken_lid.errors import ParameterError
from spoken_lid.parameters.root import Parameters, check_parameters, flatten, nest
from spoken_lid.pipeline_registry import shape_pipelines
from spoken_lid.pipelines.assembly import Run
from spoken_lid.pipelines.plan import Plan
from spoken_lid.project.datasets.artifacts import escape_path
from spoken_lid.systems.registry import SYSTEMS, check_systems

_WITHOUT_EFFECT = {"experiment", "data_dir", "workers", "scheduler"}


class ExperimentConfigLoader(OmegaConfigLoader):
    """Environments may be listed, as in ``--env callfriend,paper``: each overrides the last."""

    def __init__(
        self,
        conf_source: str,
        env: str | None = None,
        runtime_params: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(conf_source, "base", runtime_params, base_env="base")
        names = env.split(",") if env else ["local"] * Path(conf_source, "local").is_dir()
        folders = [_find_env(Path(conf_source), name.strip()) for name in ["base", *names]]
        values: dict[str, Any] = {}
        for folder in folders:
            values |= flatten(_read(folder, "parameters", {}))
        parameters = check_parameters(nest(values | flatten(runtime_params or {})))
        name = parameters.experiment or _name_experiment(parameters, folders[1:])
        self.parameters = parameters.model_copy(update={"experiment": name})
        self["parameters"] = self.parameters.model_dump(mode="json")
        data = Path(parameters.data_dir).expanduser().absolute()
        known = nest({key: _literal(value) for key, value in flatten(self["parameters"]).items()})
        known["cache"] = _literal((data / "cache" / version("spoken-lid")).as_posix())
        known["experiment"] = escape_path(data / "experiments" / name)
        self["catalog"] = {}
        for folder in folders:
            self["catalog"] |= _read(folder, "catalog", known)
        has_ldc_catalog = "callfriend" in self["catalog"]
        _check_together(self.parameters, has_ldc_catalog)
        shape_pipelines(Run(self.parameters, has_ldc_catalog))  # not in a hook: kedro-viz runs none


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


def _read(folder: Path, kind: str, known: dict[str, Any]) -> dict[str, Any]:
    """One environment's files of a kind, in which ``${globals:...}`` looks into ``known``."""
    layer = OmegaConfigLoader(folder.parent, folder.name, base_env=folder.name)
    layer["globals"] = known
    try:
        return layer[kind]
    except (yaml.YAMLError, OmegaConfBaseException, ValueError, AttributeError) as error:
        cause = " ".join(str(error).split())
        raise ParameterError(
            f"{folder}: the {kind} must be YAML keys and values ({cause})"
        ) from None


def _name_experiment(parameters: Parameters, envs: list[Path]) -> str:
    """The corpus and environments in words, and a digest of whatever else is not the default."""
    defaults = flatten(Parameters().model_dump())
    changes = {
        key: value
        for key, value in flatten(parameters.model_dump()).items()
        if value != defaults[key] and key not in _WITHOUT_EFFECT
    }
    corpus = Path(parameters.corpus.path).resolve().stem if parameters.corpus.path else ""
    words = [corpus or ("" if parameters.ldc.callfriend else "demo"), *(env.name for env in envs)]
    words.append(fingerprint(changes)[:6] if changes else "")
    return re.sub(r"\W+", "-", "-".join(words)).strip("-")


def _check_together(parameters: Parameters, has_ldc_catalog: bool) -> None:
    check_systems(parameters.fusion.systems)
    if has_ldc_catalog and parameters.corpus.path:
        raise ParameterError("--env callfriend takes its folders from ldc.*, not from corpus.path")
    if not has_ldc_catalog and parameters.ldc != type(parameters.ldc)():
        raise ParameterError("the ldc.* parameters need --env callfriend")
    source, strategy = parameters.ensemble.partitions, parameters.ensemble.strategy
    kind = parameters.detectors.kind
    if strategy in ("svd", "pca", "lda") and (source or kind in ("codeword", "hamming")):
        wanted = "ensemble.partitions" if source else f"detectors.kind={kind}"
        raise ParameterError(f"{wanted} needs ensemble.strategy dar, ovr or ovo, not {strategy}")
    if source and not Path(source).is_file():
        coded = [name for name in SYSTEMS if Plan(parameters, name).output_codes]
        if source not in coded:
            raise ParameterError(
                f"ensemble.partitions={source} is neither a file nor one of {', '.join(coded)}"
            )
