"""Takes drift and outliers out of results, before they are fitted."""

import numpy as np

from ..encoding import Array

LEVEL_BLOCK = 8  # pairs that share one unknown level, which absorbs drift


def blocks_of(stages: Array) -> Array:
    """Numbers runs of consecutive pairs from 1. No run crosses from one stage to the next."""
    starts = np.diff(stages, prepend=-1) != 0
    place = np.arange(len(stages)) - np.flatnonzero(starts)[np.cumsum(starts) - 1]
    return np.cumsum(place % LEVEL_BLOCK == 0)


def about_means(rows: Array, blocks: Array, weights: Array | float = 1) -> Array:
    _, starts, sizes = np.unique(blocks, return_index=True, return_counts=True)
    weights = weights * np.ones((len(rows), 1), rows.dtype)
    means = np.add.reduceat(rows * weights, starts) / np.add.reduceat(weights, starts)
    return rows - np.repeat(means, sizes, axis=0)


def about_medians(values: Array, blocks: Array) -> Array:
    """Unlike a block's mean, its median does not spread an outlier over the block."""
    _, starts, sizes = np.unique(blocks, return_index=True, return_counts=True)
    medians = values[np.lexsort((values, blocks))][starts + sizes // 2]
    return 2 * (values / 2 - np.repeat(medians, sizes) / 2).clip(-8e307, 8e307)


def without_outliers(values: Array, unit: float) -> Array:
    """A diverged run is cut down to size. Rare events, such as conversions, are left alone."""
    with np.errstate(over="ignore"):
        scaled = np.clip(values / unit, -1e9, 1e9)
    middling, large = np.quantile(np.abs(scaled), [0.5, 0.99], method="lower")
    limit = max(3 * large, 40 * middling, 20) if large else np.inf
    return scaled.clip(-limit, limit)
