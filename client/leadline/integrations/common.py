"""What the integrations share: a server to use, and choices that JSON cannot carry."""

import atexit
import os
import tempfile
from collections.abc import Sequence
from functools import cache
from typing import Any

from ..client import Client
from ..formats.inference import distinct
from ..in_process import local
from ..space import Categorical, Ordinal, Parameter


def default_client() -> Client:
    """The server at LEADLINE_URL, or else a private one that ends with this process."""
    return Client() if os.getenv("LEADLINE_URL") else _private(os.getpid())


@cache
def _private(process: int) -> Client:
    folder = tempfile.TemporaryDirectory(prefix="leadline-")
    atexit.register(folder.cleanup)
    client = local(f"{folder.name}/leadline.db")
    atexit.register(client.close)
    return client


class Choices:
    """Any Python objects. Unless all are plain, the study knows each by its place and its text."""

    def __init__(self, options: Sequence[Any]) -> None:
        self._options = [
            x.item() if hasattr(x, "item") and getattr(x, "ndim", 1) == 0 else x for x in options
        ]
        plain = all(
            x is None or type(x) in (str, bool) or (type(x) in (int, float) and abs(x) < 2**53)
            for x in self._options
        )
        labels = [f"{i}: {_text(x)}" for i, x in enumerate(self._options)]
        self._labels = self._options if plain else labels
        numeric = all(type(x) in (int, float) for x in self._labels)
        known = distinct(self._labels)
        self.parameter: Parameter = Ordinal(sorted(known)) if numeric else Categorical(known)

    def chosen(self, label: Any) -> Any:
        return label if self._labels is self._options else self._options[self._labels.index(label)]


def _text(option: Any) -> str:
    """The same in every process, which an address is not."""
    text = getattr(option, "__name__", None) or repr(option)
    return type(option).__name__ if " at 0x" in text else text[:100]
