"""Save a tiny model of every system, with its answers, as the record of a released format.

Run ``python freeze.py formatN`` with the release that writes format N, and commit the folder.
``python freeze.py ready`` records the answers of the shipped models, after they are rebuilt.
The speech is synthetic, and the networks in Brno's layout have random weights.
"""

import json
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

import spoken_lid
from spoken_lid.audio import read_samples
from spoken_lid.demo import synthesise_corpus
from spoken_lid.parameters.demo import DemoSettings

PROBES = Path(__file__).parent / "probes"
GMM_SYSTEMS = ["gmm_ubm", "gmm_svm", "gmm_unigram", "gmm_bigram"]
TINY = {
    "workers": 1,
    "audio.detect_speech": False,
    "augment.copies": "crop",
    "corpus.folds": 3,
    "recognizers.count": 2,
    "recognizers.units": 12,
    "recognizers.iterations": 2,
    "sdc.n": 5,
    "sdc.k": 2,
    "encoder.model": "openai/whisper-tiny",
    "encoder.precision": "float32",
    "encoder.layer": 2,
    **{f"{system}.components": 16 for system in GMM_SYSTEMS},
    "gmm_ubm.eigenchannels": 2,
    "gmm_svm.eigenchannels": 2,
}


def models(work):
    """Each model's systems and parameters. Together they hold every stored type."""
    brno = {"brno.models": str(write_brno_folder(work / "brno" / "random"))}
    return {
        "ppr_vsm": ("ppr_vsm", {}),
        "brno_vsm": ("brno_vsm", brno | {"detectors.kind": "hamming"}),
        "sdc_vsm": ("sdc_vsm", {"detectors.kind": "mixture", "sdc.warp": False}),
        "ppr_lm": ("ppr_lm", {"recognizers.warp": False}),
        "gmm_ubm": ("gmm_ubm", {}),
        "gmm_svm": ("gmm_svm", {}),
        "gmm_unigram": ("gmm_unigram", {"gmm_unigram.components": 1100, "gmm_features.sdc_k": 1}),
        "gmm_bigram": ("gmm_bigram", {"gmm_bigram.keep": 0.5}),
        "encoder_vsm": ("encoder_vsm", {}),
        "encoder_alone": ("encoder_vsm", {"encoder.decoder": False, "encoder.precision": "auto"}),
        "ivector": ("ivector", {"ivector.components": 16, "ivector.rank": 8}),
        "bottleneck_vsm": ("bottleneck_vsm", {"bottleneck.dimensions": 12}),
        "imported": ("ppr_vsm", {"recognizers.strings": [str(work / "corpus" / "phones.ctm")]}),
        "fusion": (
            ["ppr_vsm", "sdc_vsm", "gmm_unigram"],
            {
                "fusion.method": "polynomial",
                "detectors.kind": "codeword",
                "bag.weighting": "tfllr",
                "sdc.temper": False,
                "gmm_unigram.gender_dependent": True,
            },
        ),
    }


def write_brno_folder(folder, phones=6, hidden=16, bands=15, kept=4):
    random, outputs = np.random.default_rng(0), 3 * (phones + 1)
    for name in ("dicts", "weights", "norms", "windows"):
        (folder / name).mkdir(parents=True)
    (folder / "config").write_text(
        "[posteriors]\nsystem=LCRC\n[decoder]\ntype=phndec\nnum_states_per_phn=3\n"
        "[offlinenorm]\nsent_mean_norm=true\n"
    )
    (folder / "dicts" / "phonemes").write_text("\n".join("abcdefgh"[:phones]))

    def write(path, *arrays):
        path.write_text("".join(f"vec {len(x)} {' '.join(map(str, x))}\n" for x in arrays))

    for name, inputs in {
        "band0": bands * kept,
        "band1": bands * kept,
        "merger": 2 * outputs,
    }.items():
        sizes = hidden * inputs, outputs * hidden, hidden, outputs
        write(folder / "weights" / f"{name}.weights", *(random.normal(size=n) for n in sizes))
        write(folder / "norms" / f"{name}.norms", np.zeros(inputs), np.full(inputs, 0.1))
    for side, window in enumerate([np.hamming(31)[:16], np.hamming(31)[15:]]):
        (folder / "windows" / f"band{side}.window").write_text(" ".join(map(str, window)))
    return folder.parent


def write_probes(corpus):
    """Three short recordings and their phone strings, which every format's set shares."""
    PROBES.mkdir()
    rows = pd.read_csv(corpus).query("split == 'train'").groupby("dialect", dropna=False).head(1)
    rows = pd.concat([rows, pd.read_csv(corpus).groupby("language").head(1)]).drop_duplicates(
        "path"
    )
    lines = corpus.with_name("phones.ctm").read_text().splitlines()
    strings = []
    for number, (path, seconds) in enumerate(zip(rows["path"], [5, 3, 1.5], strict=False)):
        samples = read_samples(corpus.parent / path, sample_rate=8000, end=seconds)
        soundfile.write(PROBES / f"probe{number}.flac", samples, 8000)
        own = [line.split() for line in lines if line.split()[0] == Path(path).stem]
        strings += [f"probe{number} {' '.join(x[1:])}\n" for x in own if float(x[2]) < seconds]
    (PROBES / "phones.ctm").write_text("".join(strings))


def hearing_everything(path):
    """The model with no speech detection, which is the package's and may improve."""
    model = spoken_lid.Recognizer.load(path).model
    audio = model.audio.model_copy(update={"detect_speech": False})
    return spoken_lid.Recognizer(replace(model, audio=audio))


def answers(path):
    """What a model says of each probe."""
    recognizer = hearing_everything(path)
    if Path(path).stem == "imported":
        recognizer.use_phone_strings([str(PROBES / "phones.ctm")])
    probes = sorted(PROBES.glob("*.flac"))
    results = {probe.name: recognizer.identify(probe, closed_set=True) for probe in probes}
    fields = "scores", "probabilities", "out_of_set", "dialect", "speech_seconds"
    return {name: {key: getattr(each, key) for key in fields} for name, each in results.items()}


def freeze(out, work):
    settings = DemoSettings(
        classes=3,
        train_speakers=6,
        dev_speakers=0,
        calibration_speakers=0,
        test_speakers=2,
        recording_seconds=8,
        longest_trial_seconds=3,
        min_snr_db=25,
    )
    corpus = synthesise_corpus(work / "corpus", settings)
    if not PROBES.exists():
        write_probes(corpus)
    out.mkdir(exist_ok=True)
    transcribed = corpus.with_name("transcribed.csv")
    pd.read_csv(corpus).query("split == 'train'").to_csv(transcribed, index=False)
    expected = {}
    for name, (systems, changes) in models(work).items():
        parameters = TINY | changes | {"data_dir": str(work), "experiment": name}
        source = transcribed if name == "imported" else corpus
        spoken_lid.train(source, systems, parameters).save(out / f"{name}.model")
        expected[name] = answers(out / f"{name}.model")
    rows = pd.read_csv(corpus).query("split == 'train'")
    rows = rows[rows["language"] == rows["language"].iloc[0]].head(5)
    rows[["path"]].assign(language="newspeak").to_csv(corpus.with_name("new.csv"), index=False)
    parameters = {"workers": 1, "data_dir": str(work), "experiment": "grown"}
    grown = spoken_lid.train(corpus.with_name("new.csv"), None, parameters, from_model="ready-fast")
    grown.save(out / "grown.model")
    expected["grown"] = answers(out / "grown.model")
    (out / "answers.json").write_text(json.dumps(expected, indent=1) + "\n")
    run = work / "experiments" / "ppr_vsm"
    shutil.copy(run / "06_models" / "ppr_vsm" / "partitions.csv", out)
    shutil.copy(run / "08_reporting" / "ppr_vsm" / "results.parquet", out)
    trials = pd.read_parquet(run / "07_model_output" / "ppr_vsm" / "trials.parquet")
    trials.replace(f"{work}/", "", regex=True).to_parquet(out / "trials.parquet")


def freeze_ready_models():
    shipped = {name: answers(name) for name in ("ready-fast", "ready", "ready-best")}
    (Path(__file__).parent / "ready.json").write_text(json.dumps(shipped) + "\n")


if __name__ == "__main__" and sys.argv[1] == "ready":
    freeze_ready_models()
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        freeze(Path(__file__).parent / sys.argv[1], Path(folder))
