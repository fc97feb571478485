"""Turns a study's choice of algorithm into the algorithm."""

from ..domain.algorithm import GreedyOptions, GridOptions, Options, RandomOptions
from .encoding import Encoding
from .greedy.tuner import Greedy
from .interface import Algorithm, Setting
from .uninformed import Grid, Random


def build(options: Options, encoding: Encoding, setting: Setting) -> Algorithm:
    match options:
        case GreedyOptions():
            return Greedy(encoding, setting)
        case RandomOptions():
            return Random(encoding, setting)
        case GridOptions():
            return Grid(encoding, setting, options.points)
