import re
from pathlib import Path

import click
import nbformat
import pytest
from nbclient import NotebookClient
from support import results, train_model

from spoken_lid import Recognizer
from spoken_lid.commands.main import main
from spoken_lid.parameters.root import Parameters, flatten
from spoken_lid.project.training import kedro_run_command
from spoken_lid.systems.registry import SYSTEMS
from tools import api_reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("name", ["waveform_to_decision", "your_own_languages"])
def test_the_notebooks_run_to_the_right_answer(name, tmp_path):
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    printed = "".join(
        out.get("text", "") for cell in notebook.cells for out in cell.get("outputs", [])
    )
    assert re.search(r"Spoken: (\w+) +Identified: \1", printed)


def test_the_example_front_end_becomes_a_system(corpus, small, monkeypatch):
    names = {}
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text("utf-8"), re.S)[
            1
        ],
        names,
    )
    monkeypatch.setitem(SYSTEMS, "correlation_vsm", names["correlation_vsm"])
    model = train_model(corpus, ["correlation_vsm"], small)
    assert results(model.parents[1], "correlation_vsm")["cavg"].item() < 0.4
    assert Recognizer.load(model).model.systems[0].name == "correlation_vsm"


def test_the_api_reference_is_current():
    assert (ROOT / "docs/api.md").read_text("utf-8") == api_reference.api_page(), "run make docs"


def test_the_api_reference_has_what_the_user_pages_import():
    text = "".join(page.read_text("utf-8") for page in PAGES if page.name != "architecture.md")
    imports = re.findall(r"^from (spoken_lid(?!\.parameters)\S*) import (.*)", text, re.M)
    imported = {f"{module}.{name}" for module, names in imports for name in names.split(", ")}
    reference = (ROOT / "docs/api.md").read_text("utf-8")
    assert len(imported) > 10
    assert [name for name in imported if not re.search(rf"{name}\b", reference)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings_that_exist(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in readme] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_options_in_the_text_exist(page):
    text = page.read_text("utf-8")
    assert set(re.findall(r"`spoken-lid ([a-z]+)", text)) <= main.commands.keys()
    options = {
        name
        for command in (*main.commands.values(), kedro_run_command())
        for parameter in command.get_params(click.Context(command))
        for name in parameter.opts
    }
    assert set(re.findall(r"`(--[a-z-]+)", text)) <= options


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_parameters_exist(page):
    text = page.read_text("utf-8")
    known = flatten(Parameters().model_dump())
    blocks = "|".join({key.split(".")[0] for key in known if "." in key})
    for key in re.findall(rf"(?<![\w./-])((?:{blocks})\.\w+)=", text):
        assert key in known, key
