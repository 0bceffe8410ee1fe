import io
import re
from html.parser import HTMLParser
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from spoken_lid.reporting import breakdowns, figures
from spoken_lid.reporting.papers import rankings
from spoken_lid.reporting.papers.findings import Bench
from spoken_lid.reporting.papers.paper_a import PaperAResults, paper_a_page
from spoken_lid.reporting.papers.paper_b import PaperBResults, paper_b_page
from spoken_lid.reporting.report import RunSummary, render_report, write_report

QUICK = Bench(resamples=100)
AWKWARD = ("<b>", r"$\x$", "_x", "日本語")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.texts = {}
        self.feed(html)

    def handle_data(self, data):
        self.texts.setdefault(self.lasttag, []).append(data.strip())


def ranking(classes, noise, seed=0):
    sides = [
        side for size in range(1, classes // 2 + 1) for side in combinations(range(classes), size)
    ]
    codes = np.array([np.where(np.isin(range(classes), side), 1, -1) for side in sides])
    merit = (codes > 0).sum(axis=1) + np.random.default_rng(seed).normal(0, noise, len(codes))
    return codes[np.argsort(merit)]


def verdicts(results):
    return results.findings.drop_duplicates("finding")["finding_verdict"].tolist()


@pytest.mark.filterwarnings("error")
def test_labels_stay_text_in_a_page_that_needs_nothing_else(make_trials, tmp_path):
    trials = make_trials(1, languages=AWKWARD, gender="female", dialect="<u>", test_set="$a$")
    trials["path"] += "<script>"
    partitions = pd.DataFrame({"rank": [1], "positive": "<b>", "negative": "_x", "da": np.nan})
    run = RunSummary(
        "<script>",
        dict.fromkeys(AWKWARD, trials),
        notes=["<script>"],
        partitions={"<script>": partitions},
        parameters={"a": {"b": "<script>"}},
        timings={"<script>": 1.25},
    )
    write_report(run, tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    texts = Page(html).texts
    assert "<script" not in html and "<u>" not in html
    assert not re.search(r'(?:href|src)="(?!#|data:)', html)
    for label in AWKWARD:
        assert texts["text"].count(label) == 1  # the legend
        assert all(any(label in cell for cell in texts[tag]) for tag in ("td", "th"))
    assert "<b> against _x" in texts["li"] and "a.b" in texts["td"]
    assert {"Language", "Dialect", "Gender", "Amount of speech"} <= set(texts["th"])


@pytest.mark.filterwarnings("ignore:Glyph")
def test_figures_also_draw_outside_the_report(make_trials):
    trials = make_trials(languages=AWKWARD, test_set=r"$\x$")
    for figure in (
        figures.det_figure({r"$\x$": trials}),
        figures.reliability_figure(trials),
    ):
        figure.savefig(picture := io.BytesIO(), format="png", dpi=30)
        assert picture.getvalue().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"truth": "xx"}, "Out of set"),
        ({"speech_seconds": 0.0}, "(no answer)"),
        ({"truth": "de", "speaker": "one"}, "from\n1 speaker."),
    ],
)
def test_odd_test_sets_still_get_a_report(make_trials, columns, expected):
    page = render_report(RunSummary("", {"s": make_trials(**columns)}), resamples=10)
    assert expected in page.html


def test_breakdowns_count_the_errors():
    trials = pd.DataFrame(
        {
            "path": ["/c/de/1.wav", "/c/de/2.wav", "/c/en/3.wav", "/c/en/4.wav", "/c/xx/5.wav"],
            "truth": ["de", "de", "en", "en", "xx"],
            "gender": ["male", "female", "female", "", ""],
            "score:de": [1.0, 0, 3, 0, 9],
            "score:en": [0.0, 1, 0, 0, 0],
        }
    )
    decided = breakdowns.decisions(trials)
    assert breakdowns.confusion_matrix(decided).to_numpy().tolist() == [[1, 1, 0], [1, 0, 1]]
    groups = breakdowns.errors_by_group(decided)
    assert groups["Language"]["rate"].to_dict() == {"en": 1, "de": 0.5}
    assert groups["Gender"]["errors"].to_dict() == {"female": 2, "male": 0}
    assert breakdowns.confident_mistakes(decided)["path"].tolist() == ["/c/en/3.wav", "/c/de/2.wav"]


@pytest.mark.parametrize("others", [0, 40])
def test_confusions_begin_with_the_commonest_pairs_by_name(make_trials, others):
    languages = ["nb", "nn", "ur", "hi", *(f"class {number}" for number in range(others))]
    trials = make_trials(20, languages=languages, count=5 * len(languages))
    trials.loc[[5], "score:nb"] = trials.loc[[10, 11, 12], "score:hi"] = 50.0
    html = render_report(RunSummary("", {"s": trials}), resamples=0).html
    cells = Page(html[html.index("Most confused pairs") :]).texts["td"]
    assert [cell for cell in cells if cell][:8] == [
        *("Urdu (ur)", "Hindi (hi)", "3 / 5", "60.0"),
        *("Norwegian Nynorsk (nn)", "Norwegian Bokmål (nb)", "1 / 5", "20.0"),
    ]
    assert ("Confusion matrix" in html) == (not others)


def test_partitions_in_words():
    sides = {"positive": ["b | c | d | e", "a | b", "a"], "negative": ["a", "c | d | e", "b"]}
    words = breakdowns.partitions_in_words(pd.DataFrame(sides))
    assert words == ["a against the rest", "a and b against the rest", "a against b"]


def test_overlap_ignores_which_side_is_positive():
    first, second = ranking(7, 1.0), ranking(7, 1.0, seed=1)
    naive = [len({*map(tuple, first[:m])} & {*map(tuple, second[:m])}) / m for m in range(1, 64)]
    np.testing.assert_allclose(rankings.overlap(first, -second), naive)
    assert rankings.family_ends(15)[:3] == [15, 120, 575]
    assert rankings.family_ends(8)[-1] == 2**7 - 1


def test_paper_a_judges_each_finding(make_trials):
    poor, fair, good = (make_trials(skill) for skill in (0.5, 1.5, 2.5))
    results = PaperAResults(
        strategies={"svd": poor, "ovr": fair, "ovo": good, "dar": fair},
        fusion={"ppr1": fair, "ppr2": good, "sdc": good},
        rankings={name: ranking(9, 0.1, seed) for seed, name in enumerate(["ppr1", "ppr2", "sdc"])},
        curves={
            ("ppr1", 9): poor,
            ("ppr1", 36): good,
            ("ppr2", 9): good,
            ("ppr2_on_ppr1", 9): poor,
        },
        bench=QUICK,
    )
    assert verdicts(results) == [
        "held",
        "held",
        "failed",
        "held",
        "held",
        "failed",
        "within the noise",
    ]
    assert list(results.figures) == [3, 4, 5, 6]
    cells = Page(paper_a_page(results)).texts["td"]
    ours = results.strategy_table.query("source == 'ours' and system == 'DAR'")["pooled_eer"].item()
    assert {"1.93", "1.38", f"{100 * ours:.2f}"} <= set(cells)


def test_paper_a_without_brno_or_any_order(make_trials):
    poor, good = (make_trials(skill, duration=["30", "3"] * 75) for skill in (0.5, 2.5))
    results = PaperAResults(
        strategies={"dar": good},
        fusion={"ppr1": poor, "sdc": good},
        rankings={"ppr1": ranking(9, 100), "sdc": ranking(9, 100, seed=1)},
        curves={("sdc_on_ppr1", 9): good},
        bench=QUICK,
    )
    assert verdicts(results) == ["failed", "failed", *["not tested"] * 4, "held"]
    assert results.fusion_table.query("system == 'PPR1 + SDC'")["source"].tolist() == ["ours"] * 2
    assert "from other data" in paper_a_page(results)


def test_paper_a_on_two_classes(make_trials):
    trials = make_trials(languages=("de", "en"))
    ranked = dict.fromkeys(["ppr1", "sdc"], np.array([[1, -1]]))
    results = PaperAResults({"dar": trials}, {"ppr1": trials}, ranked, {}, bench=QUICK)
    assert "needs four classes or more" in paper_a_page(results)


def test_paper_b_judges_each_finding(make_trials):
    poor, fair, good = (make_trials(skill) for skill in (0.5, 1.5, 2.5))
    results = PaperBResults(
        systems={"gmm_ubm": poor, "gmm_unigram": fair, "gmm_bigram": fair, "fused": good},
        backgrounds={
            ("gmm_unigram", "ubm"): poor,
            ("gmm_unigram", "mlm"): good,
            ("gmm_ubm", "ubm"): poor,
            ("gmm_ubm", "mlm"): fair,
        },
        bench=QUICK,
    )
    assert verdicts(results) == ["held", "failed", "not tested", "within the noise", "held"]
    assert {"0.71", "0.0098", "6.56"} <= set(Page(paper_b_page(results)).texts["td"])
