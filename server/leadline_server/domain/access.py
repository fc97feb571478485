"""Tokens, and what their holders may do."""

from datetime import datetime
from typing import Annotated, Literal, NamedTuple, get_args

from pydantic import Field

from . import limits
from .definition import StudyName
from .errors import Forbidden
from .fields import Model

Role = Literal["read-only", "worker", "administrator"]  # each may do all that the one before may


class NewToken(Model):
    name: StudyName
    role: Role = "worker"
    prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]*$", max_length=limits.NAME_LENGTH)] = (
        Field(default="", description="Limits the token to studies whose names start with this.")
    )


class Token(NewToken):
    created_at: datetime


class IssuedToken(Token):
    token: str = Field(description="Shown only this once.")


class Tokens(Model):
    tokens: list[Token]


class Caller(NamedTuple):
    digest: str  # of its token
    role: Role = "administrator"
    prefix: str = ""

    def check_role(self, needed: Role) -> None:
        if get_args(Role).index(self.role) < get_args(Role).index(needed):
            raise Forbidden(f"Authorization: this token is {self.role}; use one that is {needed}")

    def check_reach(self, study: str) -> None:
        """An empty name stands for the whole server."""
        if not study.startswith(self.prefix):
            raise Forbidden(
                f"Authorization: this token reaches only studies whose names start with"
                f" {self.prefix}; use such a name, or another token"
            )
