"""Values as they travel to the server."""

import json
from typing import Any

from .errors import InvalidInputError


def _plain(value: Any) -> Any:
    """numpy's and torch's numbers as Python's own, without importing either."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{value!r} is not a JSON value; use a number, a string or a list of them")


def encoded(body: Any) -> bytes:
    if isinstance(body, bytes):
        return body
    try:
        return json.dumps(body, default=_plain, ensure_ascii=False).encode(errors="replace")
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInputError(str(error)) from None
