"""The command's memory does not grow with the number of files."""

import shutil
import subprocess
import sys

import pytest
import soundfile
from audio.files import RATE, VOICE

_PEAK = """import sys
from spoken_lid.commands.main import main
main(sys.argv[1:], standalone_mode=False)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_compressed_files_are_freed_as_they_are_identified(model, tmp_path):
    soundfile.write(tmp_path / "0.ogg", VOICE[: 4 * RATE], RATE, "OPUS")

    def peak_megabytes():
        command = [sys.executable, "-c", _PEAK, "identify", model, tmp_path, "--workers", "1"]
        return int(subprocess.check_output(command).split()[-1]) / 1000

    peak_megabytes()  # Numba may have to compile, which takes memory too
    for_one = peak_megabytes()
    for number in range(1, 400):
        shutil.copy(tmp_path / "0.ogg", tmp_path / f"{number}.ogg")
    assert peak_megabytes() < for_one + 150
