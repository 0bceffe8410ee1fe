"""Reading text files, and writing any file name as text."""

import codecs
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import webencodings

from spoken_lid.core.files import AnyPath
from spoken_lid.errors import CorpusError

MAX_TEXT_BYTES = 2**30

_SURROGATE = re.compile("[\ud800-\udfff]")
# Control characters, line separators, and the marks that reverse the text after them.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_ESCAPED_BYTE = re.compile(r"\\x([89a-f][0-9a-f])")


def read_text(path: AnyPath, *, errors: str = "strict") -> str:
    """The text of a UTF-8 or UTF-16 file, with its line ends as ``\\n``."""
    with _reading(path):
        text, _ = webencodings.decode(Path(path).read_bytes(), "utf-8", errors)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def stream_lines(path: AnyPath) -> Iterator[str]:
    """The lines of `read_text` without their ends, read as they are needed."""
    with _reading(path), Path(path).open("rb") as file:
        is_utf16 = file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            with io.TextIOWrapper(file, "utf-16" if is_utf16 else "utf-8-sig") as text:
                yield from (line.removesuffix("\n") for line in text)
        except UnicodeDecodeError:
            read_text(path)  # fails too, and knows in which line
            raise


@contextmanager
def _reading(path: AnyPath) -> Iterator[None]:
    try:
        if Path(path).stat().st_size > MAX_TEXT_BYTES:
            raise CorpusError(f"{path} is over the limit of 1 GiB for a text file; split it")
        yield
    except OSError as error:
        raise CorpusError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CorpusError(
            f"{path}, line {line}: this is not UTF-8 text; save the file as UTF-8 "
            "(in a spreadsheet, as 'CSV UTF-8')"
        ) from error


def read_lines(path: AnyPath, *, comment: str = "#") -> Iterator[tuple[int, str]]:
    """The number and stripped text of each line that is not blank or a comment."""
    for number, line in enumerate(stream_lines(path), 1):
        if (text := line.lstrip("\ufeff").strip()) and not text.startswith(comment):
            yield number, text


def escape_name(name: AnyPath) -> str:
    """A file name that a table can hold: each byte that is not UTF-8 is written like ``\\xe9``."""
    text = os.fspath(name)
    return text if text.isascii() else _SURROGATE.sub(lambda m: f"\\x{ord(m[0]) % 256:02x}", text)


def printable(text: AnyPath) -> str:
    """Text that stays in its own line and column on a terminal: a tab is written as ``\\t``."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], escape_name(text))


def unescape_name(name: AnyPath) -> str:
    """The inverse of `escape_name`, unless a file really has the name as it is written."""
    text = os.fspath(name)
    if "\\x" not in text or os.path.lexists(text):
        return text
    return _ESCAPED_BYTE.sub(lambda match: chr(0xDC00 + int(match[1], 16)), text)
