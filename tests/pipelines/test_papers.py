import pandas as pd
import pytest
from ldc_trees import write_ldc_trees
from support import trials

from spoken_lid.project.training import run_pipeline


@pytest.fixture(scope="module")
def discs(tmp_path_factory, small):
    folders = write_ldc_trees(tmp_path_factory.mktemp("discs"))
    return (
        small
        | {"augment.copies": "crop"}
        | {f"ldc.{name}": str(folder) for name, folder in folders.items()}
    )


def findings(folder, name):
    return pd.read_csv(folder / "08_reporting" / name / "findings.csv")


def test_the_papers_protocol_reports_each_test_set_and_writes_nist_files(discs):
    folder = run_pipeline("ppr_vsm", discs, "callfriend,paper")
    scored = trials(folder, "ppr_vsm")
    assert set(scored["test_set"]) == {"lre96 (uncalibrated)", "lre03", "lre05"}
    lines = (folder / "07_model_output/ppr_vsm/nist/lre03.txt").read_text().splitlines()
    assert {line.split()[1] for line in lines} == {"30", "10", "3"}
    assert len({line.split()[2] for line in lines}) == (scored["test_set"] == "lre03").sum()


def test_paper_a_tests_every_finding_on_the_discs(discs, shared):
    brno = {"brno.models": str(shared / "phnrec/models/PHN_CZ_SPDAT_LCRC_N1500")}
    folder = run_pipeline("paper_a", discs | brno | {"papers.code_sizes": "4+7"}, "callfriend")
    verdicts = findings(folder, "paper_a")
    assert verdicts["finding"].nunique() >= 4
    assert (verdicts["verdict"] != "not tested").mean() > 0.7
    page = (folder / "08_reporting/paper_a.html").read_text("utf-8")
    assert page.count("<svg") == 5


def test_paper_b_tests_every_finding_on_the_discs(discs):
    folder = run_pipeline("paper_b", discs, "callfriend")
    verdicts = findings(folder, "paper_b")
    assert verdicts["finding"].nunique() == 5
    assert "not tested" not in set(verdicts["verdict"])
