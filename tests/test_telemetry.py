"""The libraries that would report their use do not, in a fresh process with nothing set."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import {package}
from pathlib import Path
import onnx.parser, onnxruntime
from huggingface_hub import constants
from kedro_telemetry.plugin import _check_for_telemetry_consent

text = '<ir_version: 8, opset_import: ["": 17]> g (float x) => (float y) {{ y = Relu(x) }}'
onnxruntime.InferenceSession(onnx.parser.parse_model(text).SerializeToString())
assert constants.HF_HUB_DISABLE_TELEMETRY
assert _check_for_telemetry_consent(Path.home()) is False
"""


@pytest.mark.parametrize("package", ["spoken_lid", "benchmarks"])
def test_no_library_reports_or_writes_a_device_id(package, tmp_path):
    bare = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    command = [sys.executable, "-c", SCRIPT.format(package=package)]
    subprocess.run(
        command, env=bare | {"HOME": str(tmp_path)}, cwd=Path(__file__).parents[1], check=True
    )
    assert not list(tmp_path.rglob("*"))
