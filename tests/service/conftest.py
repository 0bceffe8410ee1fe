import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import httpx
import pytest
import soundfile
from fastapi.testclient import TestClient
from spoken_clips import clips_by_language

from spoken_lid import Recognizer
from spoken_lid.service.app import create_app
from spoken_lid.service.limits import Limits
from spoken_lid.service.state import Service


@pytest.fixture(scope="session")
def clips(corpus):
    """The path of a 10 s test clip of each language."""
    return {language: paths[0] for language, paths in clips_by_language(corpus).items()}


@pytest.fixture(scope="session")
def clip(clips):
    return next(iter(clips.values()))


@pytest.fixture(scope="session")
def raw(clip):
    """That clip as s16le at 8 kHz."""
    return soundfile.read(clip, dtype="int16")[0].tobytes()


@pytest.fixture
def local(model):
    """A client of a new service in this process, with a token and limits if they are given."""

    def local(token=None, **limits):
        service = Service(Recognizer.load(model), Limits(**limits), token)
        return TestClient(create_app(service), "http://localhost", headers={"host": "localhost"})

    return local


@pytest.fixture(scope="module")
def serve(model):
    """Start `spoken-lid serve` on a free port, and get a client with the `process` as well."""
    with ExitStack() as stack:
        yield lambda *options, **keywords: stack.enter_context(served(model, options, keywords))


@contextmanager
def served(model, options, keywords):
    arguments = [sys.executable, "-m", "spoken_lid", "serve", model, "--port", 0, *options]
    with subprocess.Popen(
        list(map(str, arguments)), stderr=subprocess.PIPE, text=True, **keywords
    ) as process:
        try:
            said = ""
            while not (found := re.search(r"http://127\.0\.0\.1:\d+", said)):
                said += (line := process.stderr.readline())
                assert line, said
            with httpx.Client(base_url=found[0], timeout=120, trust_env=False) as client:
                client.process = process
                yield client
        finally:
            process.terminate()
        assert process.stderr.read() == ""  # no request may end in a traceback
