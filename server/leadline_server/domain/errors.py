"""Refusals. Each message names the field at fault and the fix."""


class Refusal(Exception):
    status = 400


class Unauthorized(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class Invalid(Refusal):
    status = 422


class Unavailable(Refusal):
    """The request was fine, and may work later."""

    status = 503


class CannotStart(Exception):
    """The server's settings or its database do not allow it to run."""
