"""Turns a study's choice of algorithm into the algorithm."""

from ..domain.algorithm import (
    ConvexOptions,
    GreedyOptions,
    GridOptions,
    MlpOptions,
    OnePointOptions,
    Options,
    RandomOptions,
)
from .convex.one_point import OnePoint
from .convex.tuner import Convex
from .encoding import Encoding
from .greedy.mlp import GreedyMlp
from .greedy.tuner import Greedy
from .interface import Algorithm, Setting
from .uninformed import Grid, Random


def build(options: Options, encoding: Encoding, setting: Setting) -> Algorithm:
    match options:
        case GreedyOptions():
            return Greedy(encoding, setting)
        case MlpOptions():
            return GreedyMlp(encoding, setting, options)
        case ConvexOptions():
            return Convex(encoding, setting, options)
        case OnePointOptions():
            return OnePoint(encoding, setting, options)
        case RandomOptions():
            return Random(encoding, setting)
        case GridOptions():
            return Grid(encoding, setting, options.points)
