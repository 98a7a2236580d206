"""Who is asking, what they may do, and how much quota they have left."""

import base64
import json
import math
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from drci.fake.repo import FakeRepo
from drci.fake.server import Refusal
from drci.fake.world import World

APP_ID = "4711"
APP_LOGIN = "drci[bot]"
HOUR = 3600
LONGEST_JWT = 600


@dataclass(frozen=True)
class Identity:
    kind: Literal["user", "workflow", "installation", "app"]
    login: str
    owner: str = ""  # of an installation
    expires: float = math.inf

    @property
    def account(self) -> str:
        """Whose quota it draws on."""
        return f"{self.kind} {self.owner or self.login}"

    def sees(self, repo: FakeRepo) -> bool:
        if self.kind == "user":
            return not repo.private or self.login in repo.writers
        return not repo.private or self.owner in ("", repo.owner)


class Access:
    def __init__(self, world: World, quota: int | None) -> None:
        self.quota = quota  # requests an hour for each account; None for no limit
        self.tokens: dict[str, Identity] = {}
        self.installations: dict[str, int] = {}  # by owner
        self.permissions: dict[str, str] = {}  # those lowered to "read" or "none"
        self._world, self._used, self._reset_at = world, Counter[str](), 0
        self._used_by_others = 0

    def issue(self, identity: Identity) -> str:
        token = f"{'ghp' if identity.kind == 'user' else 'ghs'}_fake{self._world.next_id()}"
        self.tokens[token] = identity
        return token

    def identify(self, authorization: str) -> Identity:
        token = authorization.removeprefix("Bearer ")
        if (known := self.tokens.get(token)) and known.expires > self._world.time():
            return known
        if self._is_app(token):
            return Identity("app", APP_LOGIN)
        raise Refusal(401, "Bad credentials" if token else "Requires authentication")

    def require(self, who: Identity, permission: str, level: str) -> None:
        if self.permissions.get(permission, "write") not in (level, "write"):
            holder = "personal access token" if who.kind == "user" else "integration"
            needed = {"X-Accepted-GitHub-Permissions": f"{permission}={level}"}
            raise Refusal(403, f"Resource not accessible by {holder}", needed)

    def remaining(self, who: Identity) -> float:
        self._roll_over()
        if self.quota is None or who.kind == "app":
            return math.inf
        return max(0, self.quota - self._used_by_others - self._used[who.account])

    def charge(self, who: Identity) -> None:
        self._used[who.account] += 1

    def leave(self, requests: int) -> None:
        self._roll_over()
        self._used.clear()
        self._used_by_others = (self.quota or 0) - requests

    def headers(self, who: Identity) -> dict[str, str]:
        if (remaining := self.remaining(who)) == math.inf:
            return {}
        values = {"limit": self.quota, "remaining": remaining, "reset": self._reset_at, "resource": "core"}
        return {f"x-ratelimit-{name}": str(value) for name, value in values.items()}

    def _roll_over(self) -> None:
        if self._world.time() >= self._reset_at:
            self._used.clear()
            self._used_by_others, self._reset_at = 0, int(self._world.time()) + HOUR

    def _is_app(self, token: str) -> bool:
        """Checks a JWT's claims. Its signature is taken on trust: the standard library has no RSA."""
        try:
            claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
            now = self._world.time()
            return bool(claims["iss"] == APP_ID and claims["iat"] <= now < claims["exp"] <= now + LONGEST_JWT)
        except (ValueError, LookupError):
            return False
