"""A YAML 1.2 or JSON file that remembers which line each field is on."""

import json
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode

from ..errors import InvalidInputError
from .text import read_text

MOST_BYTES = 2**20
MOST_VALUES = 200_000  # counting each use of an alias
DEEPEST = 40


class _Constructor(SafeConstructor):
    """Dates stay text, since YAML 1.2 has none."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[str, int] = {}
        if path.stat().st_size > MOST_BYTES:
            raise InvalidInputError(f"{path}: larger than a study file may be ({MOST_BYTES} bytes)")
        text, yaml = read_text(path), YAML(typ="safe", pure=True)
        yaml.Constructor = _Constructor
        try:
            as_json = json.loads(text) if path.suffix.lower() == ".json" else None
            text = text.replace("\t", " ") if as_json is not None else text
            self._note_lines(yaml.compose(text), "", 0)
            loaded = yaml.load(text)
        except json.JSONDecodeError as error:
            raise InvalidInputError(f"{path}:{error.lineno}: {error.msg}") from None
        except YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
            problem = problem.partition(" with value ")[0]
            raise InvalidInputError(f"{path}:{mark.line + 1 if mark else 1}: {problem}") from None
        except RecursionError:
            raise InvalidInputError(f"{path}: nest it at most {DEEPEST} levels deep") from None
        self.data: Any = as_json or loaded
        if not isinstance(self.data, dict):
            raise InvalidInputError(f"{path}:1: write fields, such as `space:` and `budget:`")

    def fault(self, field: str, problem: str) -> InvalidInputError:
        return self.located(f"{field}: {problem}")

    def located(self, message: str) -> InvalidInputError:
        """For a message that starts with a field's path, as the server's do."""
        parts = re.split(r"; (?=\S+: )", message)
        return InvalidInputError("\n".join(f"{self.path}{self._line(p)}: {p}" for p in parts))

    def _line(self, message: str) -> str:
        field = message.partition(": ")[0]
        while field and field not in self._lines:
            field = field.rpartition(".")[0]
        return f":{self._lines[field]}" if field else ""

    def _note_lines(self, node: Any, field: str, depth: int) -> None:
        if depth > DEEPEST:
            raise RecursionError
        if len(self._lines) > MOST_VALUES:
            raise InvalidInputError(f"{self.path}: it expands to over {MOST_VALUES} values")
        children = node.value if isinstance(node, MappingNode | SequenceNode) else ()
        for index, child in enumerate(children):
            key, value = child if isinstance(node, MappingNode) else (child, child)
            name = f"{field}.{key.value if isinstance(node, MappingNode) else index}".lstrip(".")
            self._lines[name if name not in self._lines else f" {len(self._lines)}"] = (
                key.start_mark.line + 1
            )
            self._note_lines(value, name, depth + 1)
