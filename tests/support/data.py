"""Other people's files, which are not in the repository. Their tests skip without them."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("YARDSTICK_DATA") or Path(__file__).parents[3] / "shared" / "data")


def each_file(folder, pattern):
    paths = sorted((DATA / folder).glob(pattern))
    return pytest.mark.parametrize("path", paths, ids=[path.name for path in paths])
