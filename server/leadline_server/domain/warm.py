"""What a warm start keeps of an earlier study."""

from .fields import Model, Params
from .space import Space

MOST_RESULTS = 300


class Source(Model):
    name: str
    space: Space
    params: list[Params]
    values: list[float]  # lower is better
    ruled_out: list[int] = []  # the rows whose metrics break the new study's constraints
