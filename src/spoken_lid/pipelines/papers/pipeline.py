from functools import partial
from typing import Any

from kedro.pipeline import Node, Pipeline

from spoken_lid.pipelines import assembly
from spoken_lid.pipelines.corpus import pipeline as corpus
from spoken_lid.pipelines.evaluation.nodes import gather_notes
from spoken_lid.pipelines.evaluation.pipeline import TRIAL_INPUTS
from spoken_lid.pipelines.papers import nodes
from spoken_lid.pipelines.plan import Plan
from spoken_lid.pipelines.steps import Input, step, typed_parameters

_PAGE = [".report", ".findings", ".summary"]
_step = partial(step, "papers")


def create_paper_a(run: assembly.Run) -> Pipeline:
    """The strategy and fusion tables, and Figs. 3 to 7."""

    def variant(system: str, name: str, strategy: str, borrows: Plan | None = None) -> Plan:
        changes = {"ensemble.strategy": strategy, "ensemble.partitions": None}
        return Plan(run.parameters, system, name, changes, borrows)

    strategies = {name: variant("ppr_vsm", name, name) for name in ("svd", "ovr", "ovo", "dar")}
    plans = {"ppr1": strategies["dar"]}
    if run.parameters.brno.models:
        plans["ppr2"] = variant("brno_vsm", "on_ppr1", "dar", plans["ppr1"])
    plans["sdc"] = variant("sdc_vsm", "on_ppr1", "dar", plans["ppr1"])
    fusions = {key: f"with_{key}" for key in plans} | {"ppr1": plans["ppr1"].name}
    curves = {"ppr1": ("ppr1", "ppr1"), "sdc_on_ppr1": ("sdc", "ppr1")}
    if "ppr2" in plans:
        curves |= {"ppr2": ("ppr2", "ppr2"), "ppr2_on_ppr1": ("ppr2", "ppr1")}

    steps = []
    for key, plan in plans.items():
        inputs: list[Input] = [
            f"{plan.vectors.name}.vectors@space",
            "sessions@arrays",
            f"{plan.name}.cost",
            "params:papers",
        ]
        steps.append(_step(f"{key}_ranked", nodes.rank_deeply, inputs, ".ranking"))
    for curve, (key, ranked_on) in curves.items():
        plan = plans[key]
        inputs = [
            f"{ranked_on}_ranked.ranking",
            plan.make_output_codes,
            f"{plan.name}.cost",
            *(f"{plan.vectors.name}.vectors@space", f"{plan.vectors.name}.vectorizer"),
            f"{plan.front_end}.test_records",
            typed_parameters,
            *TRIAL_INPUTS,
        ]
        steps.append(_step(f"{curve}_curve", nodes.vary_code_size, inputs, ".points"))
    gathered = [
        {key: f"{plan.name}.trials" for key, plan in strategies.items()},
        {key: f"{name}.trials" for key, name in fusions.items()},
        {key: f"{key}_ranked.ranking" for key in plans},
        {curve: f"{curve}_curve.points" for curve in curves},
    ]
    steps += _page(run, "paper_a", nodes.compare_with_paper_a, gathered, ["strategy", "fusion"])
    return assembly.join(
        corpus.create_pipeline(run.source, run.parameters),
        *(assembly.trials(plan.name, [plan]) for plan in strategies.values()),
        *(
            assembly.trials(name, [*plans.values()][:count])
            for count, name in enumerate(fusions.values(), 1)
        ),
        Pipeline(steps),
    )


def create_paper_b(run: assembly.Run) -> Pipeline:
    """The table of systems and the table of background models."""
    parameters, size = run.parameters, run.parameters.papers.background_components
    systems = [Plan(parameters, f"gmm_{name}") for name in ("ubm", "svm", "unigram", "bigram")]
    backgrounds = {
        (system, kind): Plan(
            parameters,
            system,
            f"on_{kind}",
            {f"{system}.background": kind, f"{system}.components": size},
        )
        for system in ("gmm_ubm", "gmm_unigram")
        for kind in ("ubm", "mlm", "mlm_adapt")
    }
    gathered: list[dict[Any, str]] = [
        {plan.name: f"{plan.name}.trials" for plan in systems} | {"fused": "gmm_fused.trials"},
        {key: f"{plan.name}.trials" for key, plan in backgrounds.items()},
    ]
    return assembly.join(
        corpus.create_pipeline(run.source, run.parameters),
        *(assembly.trials(plan.name, [plan]) for plan in [*systems, *backgrounds.values()]),
        assembly.trials("gmm_fused", systems),
        Pipeline(
            _page(run, "paper_b", nodes.compare_with_paper_b, gathered, ["system", "background"])
        ),
    )


def _page(
    run: assembly.Run,
    name: str,
    compare: Any,
    groups: list[dict[Any, str]],
    tables: list[str],
) -> list[Node]:
    """Nodes that hand each group of datasets to ``compare``. The first group is of trials."""
    notes, any_trials = partial(gather_notes, run.warnings), next(iter(groups[0].values()))
    outputs = [*_PAGE, *(f".{table}_table" for table in tables)]
    return [
        _step(name, notes, ["fold_notes", any_trials], ".notes"),
        _step(name, compare, [*groups, ".notes"], outputs),
    ]
