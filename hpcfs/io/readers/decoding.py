"""From a file, compressed or not and in any encoding, to UTF-8."""

import bz2
import codecs
import io
import lzma
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import IO, Any

import numpy as np
from isal import igzip, isal_zlib

from hpcfs.core.errors import InputError, JobError
from hpcfs.io.readers.request import Request

Content = bytes | mmap

LARGEST_DOCUMENT = 1 << 26
"""In bytes. It also bounds one line of any file."""
SAMPLE_BYTES = 1 << 18
UTF8 = "utf-8"

_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": igzip.open, b"\xfd7zXZ": lzma.open}
_OPENERS |= {b"BZh%d" % level: bz2.open for level in range(1, 10)}
_READ_ERRORS: Any = (OSError, EOFError, isal_zlib.error, lzma.LZMAError)
_TELLING_CONFIDENCE = 0.02
"""Below this, chardet has seen too little to contradict the training data."""


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """Yield a file's decompressed bytes, and refuse it by name if they cannot be read."""
    try:
        with path.open("rb") as file:
            opener = _by_prefix(_OPENERS, file.peek(8))
            yield opener(file) if opener else file
    except _READ_ERRORS as error:
        if cause := getattr(error, "strerror", None):
            raise InputError(f"cannot read {path}: {cause}") from None
        raise InputError(f"{path} is cut short or damaged ({error}); copy it again") from None


def is_compressed(path: Path) -> bool:
    with opened(path) as file:
        return not isinstance(file, io.BufferedReader)


def head_of(path: Path, size: int = SAMPLE_BYTES) -> bytes:
    """Return about the first `size` bytes, ending with a whole line if there is one."""
    with opened(path) as file:
        head = file.read(size)
    return head if len(head) < size else head[: head.rfind(b"\n") + 1 or size]


def marked_encoding(data: Content) -> str | None:
    """Return the encoding that a byte-order mark declares."""
    return _by_prefix(_MARKS, data[:4])


def choose_encoding(contents: Iterable[Content], source: object, request: Request) -> str:
    """Return the encoding of a source's files, for those that have no byte-order mark."""
    if request.given.encoding:
        return _codec(request.given.encoding)
    lines = [line for data in contents for line in _lines_beyond_ascii(data)]
    trained = request.inherited.encoding and _codec(request.inherited.encoding)
    if not lines:  # the bytes of ISO 2022 are all ASCII
        return trained if trained and trained.startswith("iso2022") else UTF8
    sample, found, is_telling = b"\n".join(lines), UTF8, False
    # If most lines are UTF-8, the rest are damaged, and strict decoding will name the first.
    if 2 * sum(line.decode(errors="ignore").encode() == line for line in lines) <= len(lines):
        import chardet

        era = chardet.EncodingEra.MODERN_WEB
        guess = chardet.detect(sample, encoding_era=era, prefer_superset=True)
        found = _codec(guess["encoding"] or UTF8)
        is_telling = guess["confidence"] > _TELLING_CONFIDENCE
    if not trained:
        return found
    own, theirs = (sample.decode(name, "replace") for name in (found, trained))
    # A few characters of two bytes, such as 女 in GBK, are valid UTF-8 as well.
    if own != theirs and (len(own) == len(theirs) if found == UTF8 else is_telling):
        raise InputError(
            f"{source} looks like {found} text, and the training data was {trained}; "
            f"give `encoding={found}` or `encoding={trained}`"
        )
    return UTF8 if found == UTF8 else trained


def about_encoding(encoding: str, request: Request) -> tuple[tuple[str, ...], dict[str, Any]]:
    """Return the notes on an encoding, and the option to store. UTF-8 is always recognised."""
    if encoding == UTF8 or request.given.encoding:
        return (), {} if encoding == UTF8 else {"encoding": encoding}
    why = "as in the training data" if request.inherited.encoding else "judged from the bytes"
    return (f"Encoding: {encoding}, {why}; `encoding=` overrides it.",), {"encoding": encoding}


def decode(data: Content, encoding: str, path: object) -> str:
    """Decode a whole file, strictly."""
    encoding = marked_encoding(data) or encoding
    try:
        return str(data, encoding)
    except UnicodeError as error:
        before = data[: getattr(error, "start", 0)].decode(encoding, "replace")
        raise not_in(encoding, f"{path}, line {before.count(chr(10)) + 1}") from None


def read_utf8(path: Path, request: Request) -> tuple[Content, str]:
    """Return a whole file as UTF-8, not copied if it is so already, and the encoding it had."""
    with opened(path) as file:
        is_stored = isinstance(file, io.BufferedReader) and file.peek(1)
        data: Content = mmap(file.fileno(), 0, access=ACCESS_READ) if is_stored else file.read()
    is_ascii = np.frombuffer(data, np.uint8).max(initial=0) < 128
    encoding = choose_encoding([] if is_ascii else [data], path, request)
    if not (encoding == UTF8 and is_ascii):
        content = decode(data, encoding, path)
        if (marked_encoding(data) or encoding) != UTF8:
            data = content.encode(errors="replace")
    if data.find(b"\0") < 0:
        return data, encoding
    if count(data, "\0") > len(data) / 4:
        raise InputError(f"{path} is not {encoding} text; for UTF-16, give `encoding=utf-16-le`")
    if (start := data.find(bytes(512))) >= 0:  # a disk block that was never written
        line = count(data[:start], "\n") + 1
        raise InputError(f"{path}, line {line}: the file is damaged by zeros; copy it again")
    return bytes(data).replace(b"\0", b" "), encoding  # as fixed-width exports are padded


def line_runs(path: Path, encoding: str, size: int) -> Iterator[tuple[int, bytes]]:
    """Yield about `size` bytes of whole lines at a time, each with its first line's number.

    A file in UTF-8 is passed on unchecked, for its parser to validate.
    """
    line, encoding = 1, marked_encoding(head_of(path, 8)) or encoding
    with opened(path) as file:
        stream: Any = file if encoding == UTF8 else io.TextIOWrapper(file, encoding, newline="\n")
        try:
            while run := stream.read(size):
                rest = stream.readline(LARGEST_DOCUMENT)
                run = run + rest if encoding == UTF8 else (run + rest).encode(errors="replace")
                if len(rest) == LARGEST_DOCUMENT:
                    raise too_large(f"{path}, line {line + count(run[:-1], chr(10))}")
                yield line, run
                line += count(run, "\n")
        except UnicodeError:
            raise not_in(encoding, f"{path}, line {line} or after") from None


def count(data: Content, character: str) -> int:
    """Count an ASCII character, several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def too_large(where: object) -> InputError:
    limit = LARGEST_DOCUMENT >> 20
    return InputError(f"{where}: one document or row may have at most {limit} MiB; split it")


def not_in(encoding: str, where: str) -> InputError:
    return InputError(
        f"{where}: the bytes are not {encoding.removesuffix('-sig')} text; "
        "repair the file, or name its encoding with `encoding=`"
    )


def _lines_beyond_ascii(data: Content) -> list[bytes]:
    """Return a sample of the lines that tell encodings apart."""
    if not data or marked_encoding(data):
        return []
    start = data.rfind(b"\n", 0, int((np.frombuffer(data, np.uint8) >= 128).argmax())) + 1
    end = data.find(b"\n", start + 4 * SAMPLE_BYTES) + 1 or len(data)
    return [line for line in data[start:end].splitlines() if not line.isascii()]


def _codec(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError, TypeError):
        raise InputError(f"`encoding={name}`: no such encoding; try utf-8, gbk or cp1252") from None
    return codecs.lookup(name).name


def _by_prefix(table: dict[bytes, Any], data: bytes) -> Any:
    return next((value for prefix, value in table.items() if data.startswith(prefix)), None)


@contextmanager
def refusing(path: Path, kind: str) -> Iterator[None]:
    """Refuse the file if its library fails on it, as each does in many ways on damaged ones."""
    try:
        yield
    except (InputError, JobError, KeyboardInterrupt, SystemExit):
        raise
    except MemoryError:
        raise InputError(f"{path} is damaged, or declares more than fits in memory") from None
    except BaseException as error:  # A panic in a Rust library is not an Exception.
        cause = str(error).partition("\n")[0][:200].rstrip(".") or type(error).__name__
        raise InputError(f"{path} is damaged, or is not {kind} ({cause}); save it again") from None
