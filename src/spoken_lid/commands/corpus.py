"""Commands that look into a corpus."""

from typing import Any

import click

from spoken_lid.commands import options


@click.command()
@click.argument("corpus")
@click.option("--quick", is_flag=True, help="Read only the files' headers, and measure no speech.")
@options.params
def check(corpus: str, quick: bool, params: dict[str, Any]) -> None:
    """List a corpus's speech, speakers and problems.

    The exit status is 1 if training would refuse it.
    """
    from joblib import parallel_config

    from spoken_lid.core.parallel import available_cores
    from spoken_lid.corpora import check_corpus, read_corpus
    from spoken_lid.corpora.preparation import check_speech
    from spoken_lid.parameters.root import Parameters

    parameters = Parameters().changed(params)
    manifest = read_corpus(corpus, parameters.corpus)
    with parallel_config("threading", n_jobs=parameters.workers or available_cores()):
        report = check_corpus(manifest, parameters.corpus)
        if not quick:
            report, _ = check_speech(manifest, report, parameters.corpus, parameters.audio)
    click.echo(report)
    if not report.ok:
        raise SystemExit(1)
