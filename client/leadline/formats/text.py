"""Text and names, as they come from users' files."""

import hashlib
import json
import math
import re
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from ..errors import InvalidInputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
LONGEST_NAME = 190  # leaves room for a suffix


def read_text(path: Path) -> str:
    # By our order: the library's own ranking takes a few Greek letters for Windows-1252.
    readings = from_bytes(path.read_bytes(), threshold=math.inf, cp_isolation=ENCODINGS)
    found = min(readings, key=lambda reading: ENCODINGS.index(reading.encoding), default=None)
    if found is None:
        raise InvalidInputError(f"{path}: this is not a text file; save it as UTF-8")
    return str(found)


def study_name(wanted: str) -> str:
    """The nearest name that a study may have."""
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", wanted)[:LONGEST_NAME]
    if name == wanted and name.strip("."):
        return name
    return name.strip("-") if name.strip(".-") else "study"


def fingerprint(*parts: Any) -> str:
    return hashlib.blake2s(json.dumps(parts, sort_keys=True).encode(), digest_size=12).hexdigest()


def strict_json(value: Any) -> Any:
    """With NaN and the infinities as strings."""
    if isinstance(value, dict):
        return {str(name): strict_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict_json(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
