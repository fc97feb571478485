"""Noisy convex functions on [-1, 1]ᵈ, each with an offset, a scale and an optimum of its own."""

import numpy as np
from scipy import optimize, stats
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from .driver import Function, Task

NOISE = 0.3
SHAPES: dict[str, Function] = {  # the smooth ones are z² near zero
    "quadratic": np.square,
    "log-cosh": lambda z: 2 * (np.logaddexp(3 * z, -3 * z) - np.log(2)) / 9,
    "Huber": lambda z: np.where(np.abs(z) < 0.25, z * z, 0.5 * np.abs(z) - 0.0625),
    "cone": np.abs,
    "exponential": lambda z: (np.exp(2 * z) - 1 - 2 * z) / 2,
    "lopsided kink": lambda z: np.abs(z) + z / 2,
}
DATA_SETS = {
    "breast cancer": datasets.load_breast_cancer,
    "wine": datasets.load_wine,
    "iris": datasets.load_iris,
    "digits": datasets.load_digits,
}


def shaped(shape: str, d: int, condition: float, seed: int, rescaled: bool = False) -> Task:
    """The shape along each axis of a random rotation, with curvatures from 1 to `condition`."""
    rng = np.random.default_rng([d, seed])
    curvatures = np.geomspace(1, condition, d)
    rotation, optimum = stats.ortho_group.rvs(d, random_state=rng), rng.uniform(-0.6, 0.6, d)
    units, offset = (10 ** rng.uniform(-4, 4), rng.uniform(-1000, 1000)) if rescaled else (1, 0)

    def excess(points: np.ndarray) -> np.ndarray:
        return SHAPES[shape]((points - optimum) @ rotation) @ curvatures

    def expected(points: np.ndarray) -> np.ndarray:
        return units * (offset + excess(points))

    def observe(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return expected(points) + units * NOISE * rng.standard_normal(len(points))

    return Task(
        optimum,
        excess,
        observe,
        expected=expected,
        limit=NOISE**2 * np.sum(1 / curvatures) / (4 * 0.5**2),
    )


def logistic(data_set: str, d: int) -> Task:
    """A measurement is the penalised loss on 32 random rows. The weights lie within ±3."""
    rows, labels = DATA_SETS[data_set](return_X_y=True)
    signed = (
        3 * PCA(d, whiten=True).fit_transform(scale(rows)) * np.where(labels == 1, 1, -1)[:, None]
    )

    def penalty(points: np.ndarray) -> np.ndarray:
        return 0.2 * np.sum(points**2, axis=-1)

    def loss(points: np.ndarray) -> np.ndarray:
        return np.logaddexp(0, -points @ signed.T).mean(axis=-1) + penalty(points)

    def observe(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        batches = signed[rng.integers(len(signed), size=(len(points), 32))]
        margins = np.einsum("nbd,nd->nb", batches, points)
        return np.logaddexp(0, -margins).mean(axis=1) + penalty(points)

    best = optimize.minimize(loss, np.zeros(d), bounds=[(-1, 1)] * d, tol=1e-14)
    return Task(best.x, lambda points: loss(points) - best.fun, observe, expected=loss)
