"""A log as a person saved it."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

from drci.logs.stream import RUN
from drci.model.errors import DrciError

_ARCHIVES = (b"PK\x03\x04", b"\x1f\x8b")
_UTF_16 = (b"\xff\xfe", b"\xfe\xff")
_JOB_AND_STEP = re.compile(rb"[^\t]{1,300}+\t[^\t]{1,300}+\t(?=(?:\xef\xbb\xbf)?\d{4}-\d\d-\d\dT)")


def chunks(file: BinaryIO, name: str = "the log") -> Iterator[bytes]:
    """Its bytes, without the two columns that `gh run view --log` puts before each line."""
    first = file.readline(RUN)
    if first.startswith(_ARCHIVES):
        raise DrciError(f"{name} is compressed; unpack it, and name the logs in it")
    if first.startswith(_UTF_16):
        raise DrciError(f"{name} is UTF-16; save it as UTF-8")
    if not _JOB_AND_STEP.match(first):
        return chain([first], iter(partial(file.read, RUN), b""))
    lines = chain([first], iter(partial(file.readline, RUN), b""))
    return (line[columns.end() :] if (columns := _JOB_AND_STEP.match(line)) else line for line in lines)
