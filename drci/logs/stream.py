"""A stream of bytes to blocks of whole, clean lines."""

import re
from collections.abc import Iterable, Iterator

BLOCK = 4 << 20  # also the longest line that is read whole

# These run on every line, where RE2's Python `sub` is too slow. Each is bounded, so it is linear too.
_STAMP = re.compile(rb"(?s)\n20.{8}+T.{16}+Z ?")
_ESCAPE = re.compile(
    rb"\x1b(?:\[32m\.\x1b\[0m(?:\x1b\[32m\.\x1b\[0m)++"  # a row of green dots, at one stroke
    rb"|\[[0-?]{0,64}+[@-~]|\][^\x07\x1b\n]{0,2048}+(?:\x07|\x1b\\)|\([A-Z])"
)
_BOM = b"\xef\xbb\xbf"


class Blocks:
    """Each block starts with a newline and holds whole lines. How the stream was chunked makes no difference."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = chunks
        self.lines_cut = 0

    def __iter__(self) -> Iterator[bytes]:
        pending = bytearray(b"\n")
        dropping = False
        for piece in self._pieces():
            if dropping:
                end = piece.find(b"\n")
                dropping = end < 0
                piece = b"" if dropping else piece[end:]
            pending += piece
            while len(pending) > BLOCK:
                end = pending.rfind(b"\n", 1, BLOCK + 1)
                yield _clean(bytes(pending[: end if end > 0 else BLOCK]).removesuffix(b"\r"))
                if end < 0:
                    self.lines_cut += 1
                    end = pending.find(b"\n", BLOCK)
                    dropping = end < 0
                del pending[: len(pending) if dropping else end]
        yield _clean(bytes(pending))

    def _pieces(self) -> Iterator[bytes]:
        for chunk in self._chunks:
            for start in range(0, len(chunk), BLOCK):
                yield chunk[start : start + BLOCK]


def _clean(block: bytes) -> bytes:
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    block = _STAMP.sub(b"\n", block.replace(_BOM, b"") if _BOM[:1] in block else block)
    return _ESCAPE.sub(b"", block) if b"\x1b" in block else block
