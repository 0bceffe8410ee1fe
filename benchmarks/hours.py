"""A synthetic corpus of CallFriend's size, and a tenth of it: ppr_vsm, and other front ends."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import joblib
import pandas as pd

from benchmarks.timing import Bench, kedro_run, timed_process
from spoken_lid.core.cache import Cache
from spoken_lid.parameters.demo import DemoSettings
from spoken_lid.pipelines.corpus.nodes import synthesise_demo

CORPUS = DemoSettings(recording_seconds=1800, train_speakers=20, dev_speakers=20)
FRONT_ENDS = {"sdc_vsm": "sdc_moments", "gmm_ubm": "gmm_ubm_background"}
STAGES = {
    "speech detection": ["find_speech"],
    "front end": ["train_front_end", "extract_records"],
    "vectors": ["train_vectorizer", "make_vectors"],
    "ensemble selection": ["choose_cost", "select_partitions"],
    "ensemble training": ["train_ensemble"],
    "detectors": ["train_scorers"],
}


def run(bench: Bench) -> Iterator[dict]:
    with joblib.parallel_config("loky", n_jobs=-1):
        whole = synthesise_demo(CORPUS, Cache(bench.folder / "synthesised"))
    tenth = whole[whole["speaker"].str.contains("-00[01]$|-calibration-|-test-")]
    for hours, manifest in {30: tenth, 300: whole}.items():
        corpus, work = bench.folder / f"{hours}_hours.csv", bench.cold_folder()
        manifest.drop(columns="channel").to_csv(corpus, index=False)
        yield from _ppr_vsm(corpus, work, hours)
        for system, front_end in FRONT_ENDS.items():
            for made in work.glob("cache/records"), work.glob("cache/vectors"):
                for folder in list(made):
                    shutil.rmtree(folder)
            shutil.rmtree(work / "experiments")
            command = *kedro_run(system, corpus, work), f"--to-outputs={front_end}.records"
            yield timed_process(*command).row(f"The front end of {system}, {hours} h")
        shutil.rmtree(work)


def _ppr_vsm(corpus: Path, work: Path, hours: int) -> Iterator[dict]:
    whole = timed_process(*kedro_run("ppr_vsm", corpus, work))
    (experiment,) = work.glob("experiments/*")
    sessions = pd.read_parquet(experiment / "03_primary/sessions.parquet").query("copy == ''")
    results = pd.read_parquet(experiment / "08_reporting/ppr_vsm/results.parquet")
    speech = sessions.query("split != 'calibration'")["speech_seconds"].sum() / 3600
    yield whole.row(
        f"ppr_vsm from nothing, {hours} h",
        check=f"{speech:.0f} h of speech, {sum(sessions['split'] == 'train'):,} training sessions, "
        f"{results['accuracy'].min():.1%} right or more",
    )
    timings = json.loads((experiment / "07_model_output/ppr_vsm/timings.json").read_bytes())
    by_step = {node.rpartition(".")[2]: seconds for node, seconds in timings.items()}
    for stage, steps in STAGES.items():
        yield {"work": f"  {stage}", "ours_seconds": sum(by_step[step] for step in steps)}
