"""What a page of the manual tells its reader to do, read from its code blocks."""

import re
from dataclasses import dataclass

_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.S | re.M)
_FILE_NAME = re.compile(r"[Ss]ave\s+this\s+as\s+`([^`]+)`:\s*\Z")
_COMMENT = re.compile(r"(^|\s+)#( .*)?$", re.M)


@dataclass(frozen=True)
class Command:
    line: str
    shown: str = ""
    """The output that the page shows for it, if any."""


@dataclass(frozen=True)
class Script:
    """Python. Blocks that follow one another are one script, so they may share names."""

    source: str


@dataclass(frozen=True)
class File:
    """A block that comes after the words "save this as `NAME`:"."""

    name: str
    text: str


def read_steps(markdown):
    """The page's steps in order. Code that is not a step is an error, so none goes untested."""
    if indented := re.search(r"\n\n {4}(\S.*)", _BLOCK.sub("", markdown)):
        raise ValueError(f"put this in a fenced block, so that it is run: {indented[1]}")
    steps = []
    for block in _BLOCK.finditer(markdown):
        language, text = block.groups()
        if name := _FILE_NAME.search(markdown, 0, block.start()):
            steps.append(File(name[1], text))
        elif language == "python":
            earlier = steps.pop().source if steps and isinstance(steps[-1], Script) else ""
            steps.append(Script(earlier + text))
        elif language == "sh":
            steps += [Command(line) for line in _lines(text)]
        elif language == "console" and text.startswith("$ "):
            for typed in re.split(r"^\$ ", text, flags=re.M)[1:]:
                line, _, shown = typed.partition("\n")
                steps.append(Command(*_lines(line), shown))
        else:
            raise ValueError(f"a block that is not sh, console, python or a file to save: {text}")
    return steps


def _lines(shell):
    joined = re.sub(r"\\\n\s*", "", _COMMENT.sub("", shell))
    return [line.strip() for line in joined.splitlines() if line.strip()]


def comparable(output):
    """The words of each line, without decimals and shares, which depend on the recording."""
    return [re.sub(r"\d+\.\d+|\d+%", "#", line).split() for line in output.splitlines()]
