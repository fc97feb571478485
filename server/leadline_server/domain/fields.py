"""The base of every model, and the field types that they share."""

import json
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_core import to_json

from . import limits

Params = dict[str, Any]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


def spelling(value: Any) -> str:
    """A value's identity. Python's own equality would take 1, 1.0 and true for one value."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def brief(value: Any, width: int = 120) -> str:
    """A user's value, short enough for a message."""
    text = json.dumps(value, ensure_ascii=False, default=repr)
    return text if len(text) <= width else text[:width] + "..."


def whole(value: Any) -> Any:
    """Take 1e3 for 1000, as people write it."""
    exact = isinstance(value, float) and value.is_integer() and abs(value) < limits.EXACT_INTEGER
    return int(value) if exact else value


def named(choice: Any) -> Any:
    """A bare name stands for that choice with its default options."""
    return {"name": choice} if isinstance(choice, str) else choice


def _deeper_than(value: Any, depth: int) -> bool:
    if not isinstance(value, list | dict):
        return False
    items = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_deeper_than(item, depth - 1) for item in items)


def storable(depth: int, length: int) -> AfterValidator:
    """For a JSON value of the user's own."""

    def check(value: Any) -> Any:
        text = to_json(value).decode()
        # The text rules out either fault far sooner than a walk does.
        if text.count("[") + text.count("{") > depth and _deeper_than(value, depth):
            raise ValueError(f"nest this at most {depth} levels deep")
        if ("NaN" in text or "Infinity" in text) and to_json(
            value, inf_nan_mode="null"
        ).decode() != text:
            raise ValueError('JSON has no NaN or infinity; use a string such as "inf"')
        if len(text) > length:
            raise ValueError(f"shorten this to {length} characters")
        return value

    return AfterValidator(check)


def _printable(text: str) -> str:
    if any(character < " " or character == "\x7f" for character in text):
        raise ValueError("remove the control characters")
    return text


Label = Annotated[
    str, Field(min_length=1, max_length=limits.NAME_LENGTH), AfterValidator(_printable)
]
Finite = Annotated[float, Field(allow_inf_nan=False)]
Count = Annotated[int, Field(ge=0, le=limits.COUNT), BeforeValidator(whole)]
PositiveCount = Annotated[int, Field(ge=1, le=limits.COUNT), BeforeValidator(whole)]
Attributes = Annotated[dict[str, Any], storable(4 * limits.NESTING, limits.ATTRIBUTES_LENGTH)]
