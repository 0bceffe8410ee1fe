from functools import partial
from typing import Any

from kedro.pipeline import Node, Pipeline

from spoken_lid.pipelines import training_graph
from spoken_lid.pipelines.corpus import pipeline as corpus
from spoken_lid.pipelines.evaluation.nodes import gather_notes
from spoken_lid.pipelines.evaluation.pipeline import TRIAL_INPUTS
from spoken_lid.pipelines.papers import nodes
from spoken_lid.pipelines.system_config import SystemConfig
from spoken_lid.pipelines.wiring import Input, node, typed_parameters

_PAGE = [".report", ".findings", ".summary"]
_node = partial(node, "papers")


def create_paper_a(run: training_graph.Run) -> Pipeline:
    """The strategy and fusion tables, and Figs. 3 to 7."""

    def variant(
        system: str, name: str, strategy: str, borrows: SystemConfig | None = None
    ) -> SystemConfig:
        changes = {"ensemble.strategy": strategy, "ensemble.partitions": None}
        return SystemConfig(run.parameters, system, name, changes, borrows)

    strategies = {name: variant("ppr_vsm", name, name) for name in ("svd", "ovr", "ovo", "dar")}
    configs = {"ppr1": strategies["dar"]}
    if run.parameters.brno.models:
        configs["ppr2"] = variant("brno_vsm", "on_ppr1", "dar", configs["ppr1"])
    configs["sdc"] = variant("sdc_vsm", "on_ppr1", "dar", configs["ppr1"])
    fusions = {key: f"with_{key}" for key in configs} | {"ppr1": configs["ppr1"].name}
    curves = {"ppr1": ("ppr1", "ppr1"), "sdc_on_ppr1": ("sdc", "ppr1")}
    if "ppr2" in configs:
        curves |= {"ppr2": ("ppr2", "ppr2"), "ppr2_on_ppr1": ("ppr2", "ppr1")}

    graph = []
    for key, config in configs.items():
        inputs: list[Input] = [
            f"{config.vectors.name}.vectors@space",
            "sessions@arrays",
            f"{config.name}.cost",
            "params:papers",
        ]
        graph.append(_node(f"{key}_ranked", nodes.rank_deeply, inputs, ".ranking"))
    for curve, (key, ranked_on) in curves.items():
        config = configs[key]
        inputs = [
            f"{ranked_on}_ranked.ranking",
            config.make_output_codes,
            f"{config.name}.cost",
            *(f"{config.vectors.name}.vectors@space", f"{config.vectors.name}.vectorizer"),
            f"{config.front_end}.test_records",
            typed_parameters,
            *TRIAL_INPUTS,
        ]
        graph.append(_node(f"{curve}_curve", nodes.vary_code_size, inputs, ".points"))
    gathered = [
        {key: f"{config.name}.trials" for key, config in strategies.items()},
        {key: f"{name}.trials" for key, name in fusions.items()},
        {key: f"{key}_ranked.ranking" for key in configs},
        {curve: f"{curve}_curve.points" for curve in curves},
    ]
    graph += _page(run, "paper_a", nodes.compare_with_paper_a, gathered, ["strategy", "fusion"])
    return training_graph.join(
        corpus.create_pipeline(run.source, run.parameters),
        *(training_graph.trials(config.name, [config]) for config in strategies.values()),
        *(
            training_graph.trials(name, [*configs.values()][:count])
            for count, name in enumerate(fusions.values(), 1)
        ),
        Pipeline(graph),
    )


def create_paper_b(run: training_graph.Run) -> Pipeline:
    """The table of systems and the table of background models."""
    parameters, size = run.parameters, run.parameters.papers.background_components
    systems = [
        SystemConfig(parameters, f"gmm_{name}") for name in ("ubm", "svm", "unigram", "bigram")
    ]
    backgrounds = {
        (system, kind): SystemConfig(
            parameters,
            system,
            f"on_{kind}",
            {f"{system}.background": kind, f"{system}.components": size},
        )
        for system in ("gmm_ubm", "gmm_unigram")
        for kind in ("ubm", "mlm", "mlm_adapt")
    }
    gathered: list[dict[Any, str]] = [
        {config.name: f"{config.name}.trials" for config in systems}
        | {"fused": "gmm_fused.trials"},
        {key: f"{config.name}.trials" for key, config in backgrounds.items()},
    ]
    return training_graph.join(
        corpus.create_pipeline(run.source, run.parameters),
        *(
            training_graph.trials(config.name, [config])
            for config in [*systems, *backgrounds.values()]
        ),
        training_graph.trials("gmm_fused", systems),
        Pipeline(
            _page(run, "paper_b", nodes.compare_with_paper_b, gathered, ["system", "background"])
        ),
    )


def _page(
    run: training_graph.Run,
    name: str,
    compare: Any,
    groups: list[dict[Any, str]],
    tables: list[str],
) -> list[Node]:
    """Nodes that hand each group of datasets to ``compare``. The first group is of trials."""
    notes, any_trials = partial(gather_notes, run.warnings), next(iter(groups[0].values()))
    outputs = [*_PAGE, *(f".{table}_table" for table in tables)]
    return [
        _node(name, notes, ["fold_notes", any_trials], ".notes"),
        _node(name, compare, [*groups, ".notes"], outputs),
    ]
