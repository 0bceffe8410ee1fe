"""The tables, figures and findings of "Spoken Language Recognition Using Ensemble Classifiers"."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from math import comb

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from spoken_lid.core.arrays import Array
from spoken_lid.reporting.figures import line_figure
from spoken_lid.reporting.pages import render
from spoken_lid.reporting.papers import rankings
from spoken_lid.reporting.papers.findings import (
    EER,
    HELD,
    Bench,
    Outcome,
    findings_table,
    side_by_side,
)
from spoken_lid.reporting.results import results_table
from spoken_lid.reporting.trials import condition_name, scored_languages

STRATEGIES = ("svd", "ovr", "ovo", "dar")
FRONT_ENDS = ("ppr1", "ppr2", "sdc")
CURVES = {
    "ppr1": "PPR1 on its own partitions",
    "ppr2": "PPR2 on its own partitions",
    "ppr2_on_ppr1": "PPR2 on PPR1's partitions",
    "sdc_on_ppr1": "SDC on PPR1's partitions",
}

# EER in per cent at 30 s.
_PUBLISHED_STRATEGIES = {
    "SVD": {"LRE96": 3.63, "LRE03": 4.83, "LRE05": 7.35},
    "OVR": {"LRE96": 2.50, "LRE03": 3.40, "LRE05": 5.90},
    "OVO": {"LRE96": 2.75, "LRE03": 4.02, "LRE05": 5.78},
    "DAR": {"LRE96": 1.93, "LRE03": 2.95, "LRE05": 4.96},
}
_PUBLISHED_FUSION = {
    "PPR1": {"LRE03": 2.95, "LRE05": 4.96},
    "PPR1 + PPR2": {"LRE03": 1.51, "LRE05": 3.70},
    "PPR1 + PPR2 + SDC": {"LRE03": 1.38, "LRE05": 3.20},
}
_CURVE_FIGURES = {5: ["ppr1"], 6: ["ppr2_on_ppr1", "ppr2"], 7: ["sdc_on_ppr1"]}
_REUSE_MARGIN = 0.1
_RULES = (
    *rankings.RULES,
    "Reuse held where the whole interval keeps the cost of borrowed partitions under a tenth of "
    "the EER; otherwise it failed where they are worse at p < 0.05. Growing Q is tested between "
    "the values nearest to L and to L(L − 1)/2, which are 15 and 105 in the paper.",
)


@dataclass(frozen=True)
class PaperAResults:
    """The runs behind the page. Whatever is left out, such as PPR2, is shown as not tested."""

    strategies: Mapping[str, pd.DataFrame]  # PPR1's trials, by `STRATEGIES`
    fusion: Mapping[str, pd.DataFrame]  # trials once each of `FRONT_ENDS` has joined, in order
    rankings: Mapping[str, Array]  # (partitions, classes) of ±1, best first, by `FRONT_ENDS`
    curves: Mapping[tuple[str, int], pd.DataFrame]  # trials by (one of `CURVES`, Q)
    notes: Sequence[str] = ()
    bench: Bench = field(default_factory=Bench)

    @cached_property
    def strategy_table(self) -> pd.DataFrame:
        """Pooled EER by strategy: our rows and the published ones, told apart by ``source``."""
        ours = {name.upper(): self.strategies.get(name) for name in STRATEGIES}
        return self.bench.table(ours, _PUBLISHED_STRATEGIES)

    @cached_property
    def fusion_table(self) -> pd.DataFrame:
        """Pooled EER after each system joins the fusion, in the form of `strategy_table`."""
        names = [name.upper() for name in self.fusion]
        steps = enumerate(self.fusion.values(), 1)
        ours = {" + ".join(names[:count]): trials for count, trials in steps}
        return self.bench.table(ours, _PUBLISHED_FUSION)

    @cached_property
    def curve_table(self) -> pd.DataFrame:
        """The points of Figs. 5 to 7: `results_table`'s pooled EER, with the curve as system."""
        resamples, seed = self.bench.resamples, self.bench.seed
        tables = [
            results_table({curve: trials}, resamples=resamples, seed=seed, metrics=[EER]).assign(
                q=q
            )
            for (curve, q), trials in self.curves.items()
        ]
        table = pd.concat(tables or [results_table({}).assign(q=0)], ignore_index=True)
        return table[table["trials"] > 0]

    @cached_property
    def findings(self) -> pd.DataFrame:
        """A row for each test of each finding, with its evidence and verdict."""
        ranked, beats = self.rankings, self.bench.beats

        def strategy(winner: str, loser: str) -> Outcome:
            pair = self.strategies.get(winner), self.strategies.get(loser)
            return beats(f"{winner.upper()} against {loser.upper()}", *pair)

        def peaks(other: str) -> Outcome:
            test = f"PPR1 and {other.upper()}"
            if not {"ppr1", other} <= ranked.keys():
                return Outcome(test)
            return rankings.overlap_peaks(test, ranked["ppr1"], ranked[other])

        before = {later: self.fusion[earlier] for earlier, later in pairwise(self.fusion)}
        return findings_table(
            {
                "One-versus-rest partitions rank first, then two- and three-versus-rest": [
                    rankings.family_order(name.upper(), ranked[name])
                    if name in ranked
                    else Outcome(name.upper())
                    for name in FRONT_ENDS
                ],
                "Two front ends' rankings overlap, with peaks where a family is complete": [
                    peaks(name) for name in FRONT_ENDS[1:]
                ],
                "Partitions chosen on one front end can be reused on another": [self._reuse()],
                "EER falls as Q grows": [self._growth(curve) for curve in CURVES],
                "Every SVM strategy beats SVD": [strategy(name, "svd") for name in STRATEGIES[1:]],
                "DAR is the best strategy": [strategy("dar", name) for name in ("ovr", "ovo")],
                "Each fused system helps": [
                    beats(f"Adding {name.upper()}", self.fusion.get(name), before.get(name))
                    for name in FRONT_ENDS[1:]
                ],
            }
        )

    @cached_property
    def figures(self) -> dict[int, Figure]:
        """Those of the paper's Figs. 3 to 7 that the runs allow, by number."""
        figures = {}
        for number, other in enumerate(FRONT_ENDS[1:], 3):
            if {"ppr1", other} <= self.rankings.keys():
                shares = rankings.overlap(self.rankings["ppr1"], self.rankings[other])
                points = {"x": np.arange(1, len(shares) + 1), "y": 100 * shares}
                figures[number] = line_figure(
                    pd.DataFrame({"curve": f"PPR1 and {other.upper()}", **points}),
                    xlabel="M, partitions from the top",
                    ylabel="Shared %",
                    marks=[
                        end for end in rankings.family_ends(self._classes) if end <= len(shares)
                    ],
                    log_x=True,
                )
        for number, curves in _CURVE_FIGURES.items():
            table = self.curve_table[self.curve_table["system"].isin(curves)]
            if len(table):
                figures[number] = line_figure(
                    _eer_points(table), xlabel="Q, SVMs", ylabel="Pooled EER %"
                )
        return figures

    @property
    def _classes(self) -> int:
        if self.rankings:
            return next(iter(self.rankings.values())).shape[1]
        return len(scored_languages(next(iter(self.curves.values()))))

    def _sizes(self, curve: str) -> set[int]:
        return {q for name, q in self.curves if name == curve}

    def _growth(self, curve: str) -> Outcome:
        if len(sizes := self._sizes(curve)) < 2:
            return Outcome(CURVES[curve])
        few = _nearest(sizes - {max(sizes)}, self._classes)
        many = _nearest({q for q in sizes if q > few}, comb(self._classes, 2))
        test = f"{CURVES[curve]}: Q = {many} against {few}"
        return self.bench.beats(test, self.curves[curve, many], self.curves[curve, few])

    def _reuse(self) -> Outcome:
        test = "PPR2 on PPR1's partitions against its own"
        if not (sizes := self._sizes("ppr2") & self._sizes("ppr2_on_ppr1")):
            return Outcome(test)
        q = _nearest(sizes, comb(self._classes, 2))
        own, borrowed = self.curves["ppr2", q], self.curves["ppr2_on_ppr1", q]
        outcome = self.bench.beats(f"{test}, Q = {q}", borrowed, own)
        if outcome.high <= _REUSE_MARGIN * results_table({"": own}, metrics=[EER])[EER].mean():
            return replace(outcome, verdict=HELD)
        return outcome


def paper_a_page(results: PaperAResults) -> str:
    """One self-contained HTML page."""
    captions = {
        3: "The top M partitions that PPR1 and PPR2 share. Dashed lines mark complete families.",
        4: "The top M partitions that PPR1 and SDC share. Dashed lines mark complete families.",
        5: "PPR1 as the code grows. Bands are 95% intervals over speakers.",
        6: "PPR2, on PPR1's partitions and on its own.",
        7: "SDC on PPR1's partitions.",
    }
    return render(
        "paper.html",
        title="Ensemble classifiers",
        lead="The experiments of Ma, Li and Tong, “Spoken Language Recognition Using Ensemble "
        "Classifiers”, run on this corpus. PPR1 is the parallel GMM-HMM phone recognizers, PPR2 "
        "is Brno's, and SDC is shifted delta cepstra.",
        notes=results.notes,
        resamples=results.bench.resamples,
        findings=results.findings,
        rules=_RULES,
        tables={
            "Output-code strategies on PPR1": side_by_side(results.strategy_table),
            "Fusion, on PPR1's partitions": side_by_side(results.fusion_table),
        },
        figures={f"Fig. {n}. {captions[n]}": figure for n, figure in results.figures.items()},
    )


def _nearest(sizes: set[int], goal: int) -> int:
    return min(sorted(sizes), key=lambda size: abs(size - goal))


def _eer_points(table: pd.DataFrame) -> pd.DataFrame:
    sets = table["test_set"].combine(table["duration"], condition_name)
    names = table["system"].map(CURVES)
    if sets.nunique() > 1:
        names = sets if names.nunique() == 1 else names + ": " + sets
    percent = 100 * table.filter(like=EER)
    percent = percent.rename(columns={EER: "y", f"{EER}_low": "low", f"{EER}_high": "high"})
    return percent.assign(curve=names, x=table["q"])
