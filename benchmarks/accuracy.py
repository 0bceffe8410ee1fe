"""Every system and baseline on the test rows of main15 and rare8."""

import pandas as pd

from benchmarks.timing import Bench
from spoken_lid.reporting.results import format_results

CLASSIC = "ppr_vsm,sdc_vsm,ppr_lm,gmm_ubm,gmm_svm,gmm_unigram,gmm_bigram,ivector"
BY_DIALECT = {"corpus": "rare8", "corpus.target": "dialect"}
RUNS = [
    ("bottleneck_vsm", {}),
    ("bottleneck_vsm", BY_DIALECT),
    (CLASSIC, {}),
    (CLASSIC, BY_DIALECT),
    ("gmm_ubm,gmm_svm,gmm_unigram,gmm_bigram", {}),
    ("ppr_vsm,brno_vsm,sdc_vsm", {}),
    ("ppr_vsm,brno_vsm,sdc_vsm", {"fusion.method": "polynomial"}),
    *(("ppr_vsm", {"ensemble.strategy": name}) for name in ("ovr", "ovo", "svd", "pca", "lda")),
    ("ppr_vsm", {"detectors.kind": "hamming"}),
    ("brno_vsm", {"env": "paper"}),
    ("encoder_vsm", {"encoder.model": "openai/whisper-base"}),
    ("encoder_vsm", BY_DIALECT | {"encoder.model": "openai/whisper-base"}),
    ("encoder_vsm", {"encoder.model": "openai/whisper-small"}),
    ("encoder_vsm", {"encoder.model": "facebook/w2v-bert-2.0"}),
    (
        "encoder_vsm",
        BY_DIALECT | {"encoder.model": "facebook/w2v-bert-2.0", "augment.copies": "crop"},
    ),
]


def run(bench: Bench) -> list[dict]:
    for systems, changes in RUNS:
        model = bench.model(systems, **changes)
        results = pd.read_parquet(
            model.parents[1] / "08_reporting" / model.stem / "results.parquet"
        )
        print(f"\n{systems} {changes or ''}\n{format_results(results)}", flush=True)
    return []
