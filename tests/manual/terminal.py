"""A reader's terminal, in which the steps of a page are really run."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import contextmanager

from manual.steps import Command, File, Script, comparable

_OUTPUT_OPTION = re.compile(r"--(?:out|report|sort-into) (\S+)")


class Terminal:
    def __init__(self, folder, environment):
        self.folder = folder
        self._environment = dict(environment)
        self._outputs = {}
        self._server = self._port = None

    def follow(self, steps):
        """Each step must succeed, print what the page shows and write the files that it names."""
        try:
            for step in steps:
                self._take(step)
        finally:
            self._stop_server()

    def output(self, part):
        """What the one command or script that contains ``part`` printed."""
        (printed,) = [printed for typed, printed in self._outputs.items() if part in typed]
        return printed

    def _take(self, step):
        match step:
            case File(name, text):
                (self.folder / name).write_text(self._at_our_server(text), "utf-8")
            case Script(source):
                self._outputs[source] = self._run(sys.executable, "-c", source)
            case Command(line) if exported := re.match(r"export (\w+)=", line):
                value = self._shell(f"{line}; printenv {exported[1]}")
                self._environment[exported[1]] = value.strip()
            case Command(line) if line.startswith("spoken-lid serve"):
                self._start_server(line)
            case Command(line, shown):
                printed = self._outputs[line] = self._shell(self._at_our_server(line))
                assert not shown or comparable(printed) == comparable(shown), f"{line}\n{printed}"
                for name in _OUTPUT_OPTION.findall(line):
                    assert (self.folder / name).exists(), f"{line} did not write {name}"

    def _shell(self, line):
        return self._run("bash", "-e", "-o", "pipefail", "-c", line)

    def _run(self, *arguments):
        with self._start(arguments, stdout=subprocess.PIPE) as process:
            printed, errors = process.communicate()
        assert process.returncode == 0, f"{arguments[-1]}\n{printed}\n{errors}"
        return printed

    def _start(self, arguments, **options):
        with _one_core():
            return subprocess.Popen(
                arguments,
                cwd=self.folder,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                **options,
            )

    def _start_server(self, line):
        """On loopback, and on a free port, as the manual's 8000 may be someone else's."""
        self._stop_server()
        self._server, said = self._start([*shlex.split(line), "--host=127.0.0.1", "--port=0"]), ""
        while not (address := re.search(r"Serving on http://\S+:(\d+)", said)):
            said += (more := self._server.stderr.readline())
            assert more, f"{line}\n{said}"
        self._port = address[1]

    def _at_our_server(self, text):
        address = re.compile(r"(127\.0\.0\.1|SERVER):8000")
        assert self._server or not address.search(text), f"no server has been started for {text}"
        return address.sub(f"127.0.0.1:{self._port}", text)

    def _stop_server(self):
        server, self._server = self._server, None
        if server:
            server.terminate()
            errors = server.communicate()[1]
            assert (server.returncode, errors) == (0, "")


@contextmanager
def _one_core():
    """Commands start a worker for each core, and on files this small that is most of their cost."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
