"""Gives each reply a deadline. A time-out on each read does not, since a trickle of bytes keeps renewing it."""

import time
from collections.abc import Iterator

import httpx

BASE_SECONDS, BYTES_A_SECOND, LONGEST_SECONDS = 10.0, 50_000, 300


def enforce(reply: httpx.Response) -> None:
    """An httpx hook, which runs before the body is read."""
    if isinstance(reply.stream, httpx.SyncByteStream):
        reply.stream = _Body(reply.stream)


class _Body(httpx.SyncByteStream):
    def __init__(self, stream: httpx.SyncByteStream) -> None:
        self._stream = stream

    def __iter__(self) -> Iterator[bytes]:
        """A large body earns more time as it comes. What its reader spends between chunks does not count."""
        waited, size, asked_at = 0.0, 0, time.monotonic()
        for chunk in self._stream:
            waited, size = waited + time.monotonic() - asked_at, size + len(chunk)
            if waited > min(BASE_SECONDS + size / BYTES_A_SECOND, LONGEST_SECONDS):
                raise httpx.ReadTimeout(f"only {size:,} bytes came in {waited:.0f} seconds")
            yield chunk
            asked_at = time.monotonic()

    def close(self) -> None:
        self._stream.close()
