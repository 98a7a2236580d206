"""The other host, where logs and artifacts wait behind short-lived addresses."""

from drci.fake.server import Reply, Request
from drci.fake.world import World

SIGNATURE_LIFE = 60


class Storage:
    def __init__(self, world: World, url: str) -> None:
        self.url = url
        self._world = world
        self._files: dict[str, tuple[bytes, float]] = {}

    def redirect(self, content: bytes) -> Reply:
        signature = f"signed{self._world.next_id()}"
        self._files[signature] = content, self._world.time() + SIGNATURE_LIFE
        return Reply(302, headers={"Location": f"{self.url}/storage?sig={signature}"})

    def answer(self, request: Request) -> Reply:
        """An address works once, so that nothing piles up here."""
        if "Authorization" in request.headers:
            raise AssertionError("a token reached the log host")
        content, expires = self._files.pop(request.query.get("sig", ""), (b"", 0))
        if self._world.time() > expires:
            return Reply(403, b"<Error><Code>AuthenticationFailed</Code></Error>")
        return Reply(200, content, {"Content-Type": "text/plain"})
