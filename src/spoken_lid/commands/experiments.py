"""Commands that run the pipelines, and compare their runs."""

import re
from pathlib import Path
from typing import Any

import click

from spoken_lid.commands import options
from spoken_lid.commands.identify import load_recognizer
from spoken_lid.commands.model_argument import is_model
from spoken_lid.errors import ParameterError


@click.command()
@click.argument("corpus")
@click.option("--out", required=True, metavar="MODEL", help="The model file to write.")
@click.option(
    "--from",
    "base",
    metavar="MODEL",
    help="Add the corpus to this model: a file, or a ready one such as ready.",
)
@click.option("--language", metavar="NAME", help="All of CORPUS is in this language.")
@options.system
@options.params
@options.env
def train(
    corpus: str,
    out: str,
    base: str | None,
    language: str | None,
    systems: list[str] | None,
    params: dict[str, Any],
    env: str | None,
) -> None:
    """Train a recognizer.

    CORPUS is a folder with a subfolder for each language, a manifest, or another known layout.
    The system is encoder_vsm, the most accurate, unless --system names another.
    With --from, CORPUS may also be the folder of a single language: give --language, or name the
    folder for it.
    The report and the cache go to ./spoken-lid-work, or to the parameter data_dir.
    """
    from spoken_lid.project import training

    if base is not None:
        params["grow.model"] = base
    if language is not None:
        params["corpus.language"] = language
    with training.training(corpus, systems or [], params, env, out) as finished:
        click.echo(f"{finished}\nCopied to: {out}")


@click.command()
@options.system
@options.params
@options.env
def demo(systems: list[str] | None, params: dict[str, Any], env: str | None) -> None:
    """Train and evaluate on synthetic speech."""
    from spoken_lid.project import training

    with training.training(None, systems or ["ppr_vsm"], params, env) as finished:
        click.echo(finished)


@click.command()
@click.option(
    "--pipeline", default="ppr_vsm", show_default=True, help="A system, fusion, paper_a or paper_b."
)
@options.params
@options.env
def run(pipeline: str, params: dict[str, Any], env: str | None) -> None:
    """Run a pipeline, as `kedro run` does in a checkout."""
    from spoken_lid.project import training

    with training.running(pipeline, params, env) as finished:
        click.echo(finished)


@click.command()
@click.argument("setting", metavar="KEY=VALUE,VALUE...")
@click.argument("corpus", required=False)
@options.system
@options.params
@options.env
def sweep(
    setting: str,
    corpus: str | None,
    systems: list[str] | None,
    params: dict[str, Any],
    env: str | None,
) -> None:
    """Train once for each value of a parameter, and compare.

    The system is ppr_vsm unless one is named. Without a CORPUS, this uses the demo.
    """
    from spoken_lid.parameters.root import Parameters
    from spoken_lid.project import training
    from spoken_lid.reporting.compare import compare_folders

    key, _, listed = (part.strip() for part in setting.partition("="))
    values = {
        text.strip(): options.parse_value(key, text) for text in listed.split(",") if text.strip()
    }
    if not values:
        raise ParameterError(f"{setting!r} lists no values; write it as ensemble.strategy=ovr,dar")
    for value in values.values():
        Parameters().changed(params | {key: value})
    results = []
    for text, value in values.items():
        # An environment's name for the experiment would put every value in one folder.
        own = {"experiment": None} | params | {key: value}
        if params.get("experiment"):
            own["experiment"] = f"{params['experiment']}-" + re.sub(r"[^\w.+]+", "-", text)
        with training.training(corpus, systems or ["ppr_vsm"], own, env) as finished:
            click.echo(finished)
            results.append(finished.folder / "07_model_output" / finished.name)
    click.echo(f"\n{compare_folders(results)}")


@click.command()
@click.argument("experiments", nargs=-1)
@click.option(
    "--metric", default="cavg", show_default=True, help="Such as cavg, accuracy or pooled_eer."
)
def compare(experiments: tuple[str, ...], metric: str) -> None:
    """Rank experiments, and test whether they really differ.

    Each of EXPERIMENTS is a name or a folder, perhaps followed by /SYSTEM. With none, this compares
    all of those in ./data and ./spoken-lid-work.

    Or give models and then a labelled corpus, as in `compare ready my.model recordings/`, to see
    each language's share of right answers from each model.
    """
    if experiments and _is_model_comparison(experiments):
        from spoken_lid.reporting.compare_models import compare_models

        *models, corpus = experiments
        click.echo(compare_models({name: load_recognizer(name) for name in models}, corpus))
        return
    from spoken_lid.project.training import WORK_DIR
    from spoken_lid.reporting.compare import compare_folders

    roots = [Path(folder, "experiments") for folder in ("data", WORK_DIR)]
    everything = [folder for root in roots for folder in sorted(root.glob("*"))]
    results = []
    for name in experiments or map(str, everything):
        places = [root / name for root in (Path(), *roots)]
        patterns = [(place, "*") for place in places] + [(p.parent, p.name) for p in places]
        found = (
            sorted(p.glob(f"07_model_output/{system}/trials.parquet"))
            for p, system in patterns
            if system
        )
        files = next(filter(None, found), [])
        if experiments and not files:
            known = ", ".join(folder.name for folder in everything) or "none here"
            raise ParameterError(f"no finished experiment {name} (there are: {known})")
        results += [file.parent for file in files]
    click.echo(compare_folders(results, metric))


def _is_model_comparison(arguments: tuple[str, ...]) -> bool:
    """An experiment may be called "ready" too, so a model's name alone does not settle it."""
    *models, last = arguments
    if Path(last).is_file() and is_model(last):
        raise ParameterError("give a labelled corpus after the models, to compare them on")
    is_corpus = Path(last).exists() and not Path(last, "07_model_output").exists()
    return bool(models) and all(map(is_model, models)) and (is_corpus or len(models) > 1)
