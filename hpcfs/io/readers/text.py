"""From a file, compressed or not and in any encoding, to UTF-8."""

import bz2
import codecs
import io
import lzma
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import IO, Any

import numpy as np
from charset_normalizer import from_bytes
from isal import igzip, isal_zlib

from hpcfs.core.errors import InputError
from hpcfs.io.readers.request import Request

Content = bytes | mmap

LARGEST_DOCUMENT = 1 << 26
"""In bytes. It also bounds one line of any file."""
SAMPLE_BYTES = 1 << 18
UTF8 = "utf-8"

_CHINESE = re.compile(rb"[\x81-\xfe][\xa1-\xfe]")
"""Without such pairs, as in the lone °C of a header, GBK is no candidate."""
_PLAINLY_CHINESE = re.compile(rb"[\xa1-\xfe]{4}")
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": igzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}
_READ_ERRORS: Any = (OSError, EOFError, isal_zlib.error, lzma.LZMAError)
_ZEROED = bytes(512)
"""A disk block that was never written."""


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """Yield a file's decompressed bytes, and refuse it by name if they cannot be read."""
    try:
        with path.open("rb") as file:
            opener = _lookup(_OPENERS, file.peek(8))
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
    return _lookup(_MARKS, data[:4])


def choose_encoding(contents: Iterable[Content], source: object, request: Request) -> str:
    """Return the encoding of a source's files, for those that have no byte-order mark."""
    if request.given.encoding:
        return _codec_name(request.given.encoding)
    lines = _telling_lines(contents)
    trained = _codec_name(request.inherited.encoding) if request.inherited.encoding else None
    if not lines:  # the bytes of ISO 2022 are all ASCII
        return trained if trained and trained.startswith("iso2022") else UTF8
    sample = b"\n".join(lines)
    usual = ["gb18030", "cp1252"] if _CHINESE.search(sample) else ["cp1252"]
    # Other encodings are almost never valid UTF-8 by chance. If most lines are, then the
    # rest are damaged, and strict decoding will name the first of them.
    mostly_utf8 = 2 * sum(line.decode(errors="ignore").encode() == line for line in lines)
    guess = UTF8 if mostly_utf8 > len(lines) else _likeliest(sample, usual)
    if trained and guess and guess != trained and _may_be_either(sample, guess, trained):
        raise InputError(
            f"{source} looks like {guess} text, and the training data was {trained}; "
            "name its encoding with `encoding=`"
        )
    if trained and guess != UTF8:
        guess = _likeliest(sample, [trained])
    if guess is None:
        cause = (
            f"{trained} text, as the training data was" if trained else "text in a usual encoding"
        )
        raise InputError(f"{source} is not {cause}; name it with `encoding=`")
    return guess


def _likeliest(sample: bytes, encodings: list[str]) -> str | None:
    among = ["utf_8", *encodings]
    best = from_bytes(sample, cp_isolation=among, threshold=9, preemptive_behaviour=False).best()
    return None if best is None else _codec_name(best.encoding)


def _may_be_either(sample: bytes, guess: str, trained: str) -> bool:
    """Tell whether neither the bytes nor the training data can overrule the other."""
    if guess == UTF8:  # a few two-byte characters, such as 女 in GBK, are valid in both
        ours, theirs = (sample.decode(name, "replace") for name in (UTF8, trained))
        return len(ours) == len(theirs) and "\ufffd" not in theirs
    if guess == "gb18030":
        return trained == "cp1252" and bool(_PLAINLY_CHINESE.search(sample))
    return trained == "gb18030" and not _CHINESE.search(sample)


def learnt(encoding: str) -> dict[str, str]:
    """Return what to store of an encoding. UTF-8 is always recognised."""
    return {} if encoding == UTF8 else {"encoding": encoding}


def encoding_notes(encoding: str, request: Request) -> tuple[str, ...]:
    if encoding == UTF8 or request.given.encoding:
        return ()
    why = "as in the training data" if request.inherited.encoding else "judged from the bytes"
    return (f"Encoding: {encoding}, {why}; `encoding=` overrides it.",)


def decode(data: Content, encoding: str, path: object) -> str:
    """Decode a whole file, strictly."""
    encoding = marked_encoding(data) or encoding
    try:
        return str(data, encoding)
    except UnicodeError as error:
        raise _undecodable(error, encoding, path, 1) from None


def read_utf8(path: Path, request: Request) -> tuple[bytes, str]:
    """Return a whole file as UTF-8, and the encoding that was chosen for it."""
    data, encoding = map_utf8(path, request)
    return bytes(data), encoding


def map_utf8(path: Path, request: Request) -> tuple[Content, str]:
    """Do as `read_utf8`, without copying a file that needs no change."""
    with opened(path) as file:
        is_stored = isinstance(file, io.BufferedReader) and file.peek(1)
        data: Content = mmap(file.fileno(), 0, access=ACCESS_READ) if is_stored else file.read()
    is_ascii = _is_ascii(data)
    encoding = choose_encoding([] if is_ascii else [data], path, request)
    if not (encoding == UTF8 and is_ascii):
        content = decode(data, encoding, path)
        if (marked_encoding(data) or encoding) != UTF8:
            data = content.encode(errors="replace")
    if data.find(b"\0") >= 0:
        data = _without_nul(bytes(data), path)
    return data, encoding


def line_runs(path: Path, encoding: str, size: int) -> Iterator[tuple[int, bytes]]:
    """Yield about `size` bytes of whole lines at a time, each with its first line's number.

    A file in UTF-8 is passed on unchecked, for its parser to validate.
    """
    line, held_bytes = 1, 0
    held: list[bytes] = []
    with opened(path) as file:
        chunk = file.read(max(size, 4))
        encoding = marked_encoding(chunk) or encoding
        decoder = None if encoding == UTF8 else codecs.getincrementaldecoder(encoding)()
        while chunk:
            following = file.read(size)
            if decoder:
                try:
                    chunk = decoder.decode(chunk, not following).encode(errors="replace")
                except UnicodeError as error:
                    raise _undecodable(error, encoding, path, line) from None
            end = chunk.rfind(b"\n") + 1 if following else len(chunk)
            if held_bytes + (end or len(chunk)) > LARGEST_DOCUMENT + size:
                raise too_large(f"{path}, line {line}")
            if end or not following:
                run = b"".join([*held, chunk[:end]])
                yield line, run
                line, held, held_bytes = line + _count_lines(run), [], 0
            held.append(chunk[end:])
            held_bytes += len(chunk) - end
            chunk = following


def too_large(where: object) -> InputError:
    limit = LARGEST_DOCUMENT >> 20
    return InputError(f"{where}: one document or row may have at most {limit} MiB; split it")


def not_in(encoding: str, where: str) -> InputError:
    return InputError(
        f"{where}: the bytes are not {encoding.removesuffix('-sig')} text; "
        "repair the file, or name its encoding with `encoding=`"
    )


def _without_nul(data: bytes, path: Path) -> bytes:
    """Turn the NULs that pad fixed-width exports into spaces, and refuse any others."""
    if data.count(b"\0") > len(data) / 4:
        raise InputError(
            f"{path} is not text in a usual encoding; for UTF-16 without a byte-order mark, "
            "give `encoding=utf-16-le`"
        )
    if (start := data.find(_ZEROED)) >= 0:
        line = _count_lines(data[:start]) + 1
        raise InputError(f"{path}, line {line}: the file is damaged by zeros; copy it again")
    return data.replace(b"\0", b" ")


def _is_ascii(data: Content) -> bool:
    return bool(np.frombuffer(data, np.uint8).max(initial=0) < 128)


def _count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10))  # bytes.count is slower


def _undecodable(error: UnicodeError, encoding: str, path: object, first_line: int) -> InputError:
    before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
    line = first_line + before.decode(encoding, "replace").count("\n")
    return not_in(encoding, f"{path}, line {line}")


def _telling_lines(contents: Iterable[Content]) -> list[bytes]:
    """Pool the lines that tell encodings apart, which are those that are not ASCII."""
    lines: list[bytes] = []
    room = SAMPLE_BYTES
    for data in contents:
        if _is_ascii(data) or marked_encoding(data):
            continue
        start = 0
        while start < len(data) and room > 0:
            end = data.find(b"\n", start + 4096) + 1 or len(data)
            if not (run := data[start:end]).isascii():
                telling = [line for line in run.splitlines() if not line.isascii()]
                lines += telling
                room -= sum(map(len, telling))
            start = end
        if room <= 0:
            break
    return lines


def _codec_name(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError, TypeError):
        raise InputError(f"`encoding={name}`: no such encoding; try utf-8, gbk or cp1252") from None
    return codecs.lookup(name).name


def _lookup(by_prefix: dict[bytes, Any], data: bytes) -> Any:
    return next((value for prefix, value in by_prefix.items() if data.startswith(prefix)), None)
