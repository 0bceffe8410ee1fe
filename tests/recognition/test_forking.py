import os
import subprocess
import sys

import pytest

PROGRAM = """
import os, signal, sys
from spoken_lid import Recognizer

recognizer = Recognizer.load("ready-fast")
answer = recognizer.identify(sys.argv[1], workers=2)
assert answer.language
for identifies in (False, True):
    if not (child := os.fork()):
        signal.alarm(30)
        sys.exit(identifies and recognizer.identify(sys.argv[1], workers=2) != answer)
    assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_identifies_and_exits_after_a_threaded_encoder(clip):
    subprocess.run([sys.executable, "-c", PROGRAM, clip], check=True)
