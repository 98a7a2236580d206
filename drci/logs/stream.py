"""A stream of bytes to runs of whole, clean lines."""

import re
from collections.abc import Iterable, Iterator

BLOCK = 4 << 20  # also the longest line that is read whole
RUN = 1 << 15  # short enough to stay in the processor's cache while it is cleaned and searched

# These run on every line, where RE2's Python `sub` is too slow. Each is bounded, so it is linear too.
_STAMP = re.compile(rb"(?s)\n20.{8}+T.{16}+Z ?+")
_ESCAPE = re.compile(
    rb"\x1b(?:\[3[23]m[.sx]\x1b\[0m(?:\x1b\[3[23]m[.sx]\x1b\[0m)++"  # a row of pytest's progress dots, at one stroke
    rb"|\[[0-?]{0,64}+[@-~]|\][^\x07\x1b\n]{0,2048}+(?:\x07|\x1b\\)|\([A-Z])"
)
_BOM = b"\xef\xbb\xbf"


class Runs:
    """Each run starts with a newline and holds whole lines. How the stream was chunked makes no difference."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = chunks
        self.lines_cut = 0

    def __iter__(self) -> Iterator[bytes]:
        pending, searched, cut = bytearray(b"\n"), RUN, False
        for chunk in self._chunks:
            for start in range(0, len(chunk), RUN):
                pending += chunk[start : start + RUN]
                while (end := pending.find(b"\n", searched)) >= 0:
                    self.lines_cut += cut or end > BLOCK
                    kept = min(end, BLOCK)
                    yield _clean(pending[: kept - pending.endswith(b"\r", 0, kept)])
                    del pending[:end]
                    searched, cut = RUN, False
                cut |= len(pending) > BLOCK
                del pending[BLOCK:]
                searched = max(RUN, len(pending))
        self.lines_cut += cut
        yield _clean(pending)


def _clean(lines: bytearray) -> bytes:
    if b"\r" in lines:
        lines = lines.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    text = b"\n".join(_STAMP.split(lines.replace(_BOM, b"") if _BOM[:1] in lines else lines))
    return b"".join(_ESCAPE.split(text)) if b"\x1b" in text else text
