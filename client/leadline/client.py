"""The way in: a server, and its studies."""

import contextlib
import json
import os
import warnings
from collections.abc import Mapping
from typing import Any, Literal, Self
from urllib.parse import quote

from .errors import ConflictError, InvalidInputError, NotFoundError, StudyMismatchWarning
from .space import given
from .study import Study
from .wire import encoded

EDITABLE = ["space", "assumed", "constraints", "stopping", "budget", "time_limit", "target"]
EDITABLE += ["min_gain", "max_failures", "heartbeat_timeout", "trial_timeout", "max_attempts"]
EDITABLE += ["max_steps", "attributes"]


class Client:
    """Safe to share between threads, to fork and to pickle.

    `url` and `token` default to LEADLINE_URL and LEADLINE_TOKEN, and then to the server that this
    account last started. `timeout` bounds one request, and `patience` all the retries of a call.
    `ca`, or LEADLINE_CA, is the PEM file of a private certificate authority.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 120,
        patience: float | None = None,
        ca: str | os.PathLike[str] | None = None,
    ) -> None:
        from .connection import Connection  # httpx takes longer to import than all the rest

        self.connection = Connection(url, token, timeout, patience, ca)

    @property
    def url(self) -> str:
        return self.connection.url

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def study(
        self,
        name: str,
        space: Mapping[str, Mapping[str, Any]] | None = None,
        *,
        direction: Literal["minimize", "maximize"] | None = None,
        algorithm: str | Mapping[str, Any] | None = None,
        budget: int | None = None,
        seed: int | None = None,
        update: bool = False,
        **options: Any,
    ) -> Study:
        """Create a study, or join the one of this name. With no space, it must exist already.

        `options` are the other fields of `POST /v1/studies`, such as `baseline`. `update=True`
        applies the space and budget given here to a study that has others.
        """
        asked = given(direction=direction, algorithm=algorithm, budget=budget, seed=seed, **options)
        path = f"/studies/{quote(name, safe='')}"
        if not name.strip("."):
            raise InvalidInputError("name: use letters, digits, '.', '_' and '-'")
        if space is None:
            info = self.connection.call("GET", path)
        else:
            asked["space"] = dict(space)
            try:
                info = self.connection.call("POST", "/studies", {"name": name} | asked)
            except ConflictError:
                info = self._existing(path) if update else None
                if info is None or _aims(info) != _aims(asked):
                    raise
                info["space"] = None  # it differs, if only as 1 does from true
        study = Study(self.connection, info["name"], info["id"])
        differing = _differences(asked, info)
        if update and (
            changes := {field: asked[field] for field in EDITABLE if field in differing}
        ):
            if "max_steps" in changes:  # or else the server would bring in its default rule
                changes = given(stopping=asked.get("stopping")) | changes
            differing = _differences(asked, info := study.call("PATCH", body=changes))
        for field, value in differing.items():
            fix = "pass update=True to change it" if field in EDITABLE else "it cannot be changed"
            message = f"{name} has {field} {info[field]}, not {value}; {fix}"
            warnings.warn(message, StudyMismatchWarning, stacklevel=2)
        study.expect_results(info)
        return study

    def _existing(self, path: str) -> Any:
        with contextlib.suppress(NotFoundError):
            return self.connection.call("GET", path)

    def studies(self) -> list[dict[str, Any]]:
        """Every study, as the HTTP API gives it."""
        studies: list[dict[str, Any]] = []
        query: dict[str, Any] = {"limit": 1000}
        while True:
            page = self.connection.call("GET", "/studies", query=query)
            studies += page["studies"]
            if page["next"] is None:
                return studies
            query["after"] = page["next"]

    def create_token(self, name: str, role: str = "worker", prefix: str = "") -> str:
        """The token itself, which cannot be read again."""
        body = {"name": name, "role": role, "prefix": prefix}
        return str(self.connection.call("POST", "/tokens", body)["token"])

    def tokens(self) -> list[dict[str, Any]]:
        return list(self.connection.call("GET", "/tokens")["tokens"])

    def revoke_token(self, name: str) -> None:
        self.connection.call("DELETE", f"/tokens/{quote(name, safe='')}")

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _aims(study: dict[str, Any]) -> list[Any]:
    return list((study.get("objectives") or {None: study.get("direction", "minimize")}).items())


def _differences(asked: dict[str, Any], info: dict[str, Any]) -> dict[str, Any]:
    asked = json.loads(encoded(asked))
    if "space" in asked:
        asked["space"] = {name: _no_defaults(p) for name, p in asked["space"].items()}
    for field in asked.keys() & {"algorithm", "stopping"}:
        choice = asked[field]
        choice = ("forecast" if choice else "off") if isinstance(choice, bool) else choice
        choice = choice if isinstance(choice, dict) else {"name": choice}
        asked[field] = info[field] | choice if choice.get("name") == info[field]["name"] else choice
    for field in asked.keys() - info.keys():
        raise InvalidInputError(f"{field}: unknown field; check its spelling, or remove it")
    return {field: value for field, value in asked.items() if value != info[field]}


def _no_defaults(parameter: dict[str, Any]) -> dict[str, Any]:
    defaults = {"log": False, "when": {}, "step": 1 if parameter["type"] == "int" else None}
    return {k: v for k, v in parameter.items() if k not in defaults or v != defaults[k]}
