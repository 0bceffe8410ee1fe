"""The tables and findings of the study of GMM tokenizers and the Multi-Language Model (MLM)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from spoken_lid.reporting.figures import det_panels
from spoken_lid.reporting.pages import render
from spoken_lid.reporting.papers.findings import EER, Bench, Outcome, findings_table, side_by_side

SYSTEMS = {
    "gmm_ubm": "GMM-UBM",
    "gmm_svm": "GMM-SVM",
    "gmm_unigram": "uni-gram",
    "gmm_bigram": "bi-gram",
    "fused": "fused",
}
BACKGROUNDS = {"ubm": "UBM", "mlm": "MLM", "mlm_adapt": "MLM-Adapt"}

# In per cent, on LRE03 at 30 s.
_MEASURES = (EER, "average_eer", "cavg")
_PUBLISHED_SYSTEMS = {
    "gmm_ubm": (3.40, 3.65, 4.11),
    "gmm_svm": (0.82, 0.92, 3.70),
    "gmm_unigram": (1.66, 2.02, 3.02),
    "gmm_bigram": (3.51, 3.96, 6.95),
    "fused": (0.71, 0.83, 0.98),
}
_PUBLISHED_BACKGROUNDS = {
    ("gmm_ubm", "ubm"): 5.36,
    ("gmm_ubm", "mlm"): 5.77,
    ("gmm_ubm", "mlm_adapt"): 6.56,
    ("gmm_unigram", "ubm"): 2.70,
    ("gmm_unigram", "mlm"): 2.38,
    ("gmm_unigram", "mlm_adapt"): 3.63,
}


@dataclass(frozen=True)
class PaperBResults:
    """The runs behind the page. Whatever is left out is shown as not tested."""

    systems: Mapping[str, pd.DataFrame]  # trials by `SYSTEMS`, "fused" among them
    backgrounds: Mapping[tuple[str, str], pd.DataFrame]  # by (gmm_ubm or gmm_unigram, background)
    notes: Sequence[str] = ()
    bench: Bench = field(default_factory=Bench)

    @cached_property
    def system_table(self) -> pd.DataFrame:
        """Both EERs and Cavg by system: our rows and the published, told apart by ``source``."""
        ours = {label: self.systems.get(name) for name, label in SYSTEMS.items()}
        published = {SYSTEMS[name]: {"LRE03": each} for name, each in _PUBLISHED_SYSTEMS.items()}
        return self.bench.table(ours, published, _MEASURES)

    @cached_property
    def background_table(self) -> pd.DataFrame:
        """Pooled EER by system and background model, in the form of `system_table`."""
        names = {key: f"{SYSTEMS[key[0]]}, {BACKGROUNDS[key[1]]}" for key in _PUBLISHED_BACKGROUNDS}
        return self.bench.table(
            {name: self.backgrounds.get(key) for key, name in names.items()},
            {name: {"LRE03": _PUBLISHED_BACKGROUNDS[key]} for key, name in names.items()},
        )

    @cached_property
    def findings(self) -> pd.DataFrame:
        """A row for each test of each finding, with its evidence and verdict."""

        def system(winner: str, loser: str) -> Outcome:
            test = f"{SYSTEMS[winner]} against {SYSTEMS[loser]}"
            return self.bench.beats(test, self.systems.get(winner), self.systems.get(loser))

        def background(name: str, winner: str, loser: str) -> Outcome:
            test = f"{SYSTEMS[name]}: {BACKGROUNDS[winner]} against {BACKGROUNDS[loser]}"
            pair = self.backgrounds.get((name, winner)), self.backgrounds.get((name, loser))
            return self.bench.beats(test, *pair)

        return findings_table(
            {
                "The MLM helps the uni-gram system": [background("gmm_unigram", "mlm", "ubm")],
                "The MLM does not help GMM-UBM": [background("gmm_ubm", "ubm", "mlm")],
                "MLM-Adapt is the worst background for both": [
                    background(name, winner, "mlm_adapt")
                    for name in ("gmm_ubm", "gmm_unigram")
                    for winner in ("ubm", "mlm")
                ],
                "The uni-gram beats the bi-gram and GMM-UBM": [
                    system("gmm_unigram", loser) for loser in ("gmm_bigram", "gmm_ubm")
                ],
                "Fusion beats every single system": [
                    system("fused", loser) for loser in SYSTEMS if loser != "fused"
                ],
            }
        )


def paper_b_page(results: PaperBResults) -> str:
    """One self-contained HTML page."""
    run = {
        label: results.systems[name] for name, label in SYSTEMS.items() if name in results.systems
    }
    return render(
        "paper.html",
        title="GMM tokenizers",
        lead="The experiments of the study of GMM tokenizers with discriminative n-gram models "
        "and the Multi-Language Model (MLM), run on this corpus.",
        notes=results.notes,
        resamples=results.bench.resamples,
        findings=results.findings,
        rules=(),
        tables={
            "Systems and their fusion": side_by_side(results.system_table),
            "Background models": side_by_side(results.background_table),
        },
        figures={f"DET curves for {name}.": panel for name, panel in det_panels(run).items()},
    )
