import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import spoken_lid
from spoken_lid.core.source import code_digest

KEYS = """
from spoken_lid.core.source import code_digest
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd
from spoken_lid.systems.sdc.front_end import SdcFrontEnd
from mine import Mine
import pathlib, sys

def keys():
    return [code_digest(object.__new__(each)) for each in (EncoderFrontEnd, SdcFrontEnd, Mine)]

for name in sys.argv[1:]:
    before = keys()
    with pathlib.Path(name).open("a") as file:
        file.write("EDITED = True\\n")
    print("".join(letter for letter, a, b in zip("ESM", before, keys()) if a != b) or "-")
"""
MINE = """
from spoken_lid.stages import FrontEnd

class Mine(FrontEnd):
    def transform(self, batch):
        import helper
"""


def test_an_edit_changes_the_keys_of_just_the_stages_that_import_it(tmp_path):
    shutil.copytree(Path(spoken_lid.__file__).parent, tmp_path / "spoken_lid")
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "helper.py").touch()
    changed = {  # the Encoder's, the SDC system's, and Mine
        "spoken_lid/reporting/report.py": "-",
        "spoken_lid/scoring/calibration.py": "-",
        "spoken_lid/systems/encoder/ridge.py": "-",
        "spoken_lid/systems/encoder/families/whisper/family.py": "E",
        "spoken_lid/features/deltas.py": "S",
        "spoken_lid/audio/augmentation.py": "ESM",
        "mine.py": "M",
        "helper.py": "M",
    }
    printed = subprocess.check_output([sys.executable, "-c", KEYS, *changed], cwd=tmp_path)
    assert dict(zip(changed, printed.decode().split(), strict=True)) == changed


def test_a_class_from_a_notebook_is_known_by_its_code_and_its_helpers():
    cells = {"__name__": "notebook"}
    exec("def scale(): return 1", cells)
    exec(MINE.replace("import helper", "return scale()"), cells)
    stage = cells["Mine"]()
    before = code_digest(stage)
    assert code_digest(stage) == before
    exec("def scale(): return 2", cells)
    assert code_digest(stage) != before


def test_a_module_that_was_edited_but_not_reloaded_keeps_its_results_apart(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    file = tmp_path / "edited_stage.py"
    file.write_text(MINE)
    module = importlib.import_module("edited_stage")
    file.write_text(MINE + "        return 2\n")
    old_code_under_new_source = code_digest(module.Mine())
    assert code_digest(importlib.reload(module).Mine()) != old_code_under_new_source
    os.utime(file, (0, 0))  # as a later program finds it
    assert code_digest(module.Mine()) != old_code_under_new_source


def test_a_comment_changes_no_key(put, monkeypatch):
    file = put("commented_stage.py", MINE)
    monkeypatch.syspath_prepend(file.parent)
    stage, keys = importlib.import_module("commented_stage").Mine(), []
    for date, text in enumerate([MINE, f"# A remark.\n{MINE}", MINE + "        return 2\n"]):
        file.write_text(text)
        os.utime(file, (date, date))
        keys.append(code_digest(stage))
    assert keys[0] == keys[1] != keys[2]
