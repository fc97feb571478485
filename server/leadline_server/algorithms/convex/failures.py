"""Keeps the probes out of the part of the box in which trials fail."""

import math
from dataclasses import replace

import numpy as np

from ..encoding import Array
from ..history import History
from .box import Box
from .plan import Plan


def avoiding_failures(plan: Plan, history: History, box: Box, cliff: float) -> Plan:
    lost = np.isnan(values := history.ended["value"]) | (values > cliff)
    return _without_bystanders(_drawn_in(plan, history, box, lost), history, box, lost)


def _drawn_in(plan: Plan, history: History, box: Box, lost: Array) -> Plan:
    """Draws in each bound beyond which trials have clearly failed more."""
    late = history.ended["number"] >= plan.bounded_at
    lost = lost[late]
    if lost.sum() < 3 or lost.all():
        return plan
    points = box.of(history.ended["point"][late])
    failed, fine = points[lost].mean(axis=0), points[~lost].mean(axis=0)
    doubt = points.std(axis=0) * math.sqrt(1 / lost.sum() + 1 / (~lost).sum())
    clear = np.abs(failed - fine) > (2.5 + math.sqrt(math.log(box.size))) * doubt
    if not clear.any():
        return plan
    edge = 0.75 * failed + 0.25 * fine
    low, high = (_sparing(box, edge, points, lost, side) for side in (-1, 1))
    low = np.where(clear & (failed < fine), np.maximum(low, plan.low), plan.low)
    high = np.where(clear & (failed > fine), np.minimum(high, plan.high), plan.high)
    low, high = np.where(low < high, [low, high], [plan.low, plan.high])
    return replace(
        plan,
        low=low,
        high=high,
        estimate=plan.estimate.clip(low, high),
        bounded_at=history.next_number,
    )


def _sparing(box: Box, edge: Array, points: Array, lost: Array, side: int) -> Array:
    """A bound at the edge, or further out if a value there is short of every failure."""
    outward = side * points
    safe = outward.max(axis=0, where=outward < outward[lost].min(axis=0), initial=-np.inf)
    return box.clear_of_rounding(side * np.maximum(side * edge, safe), side)


def _without_bystanders(plan: Plan, history: History, box: Box, lost: Array) -> Plan:
    """Lets a bound out again once another parameter explains all its failures, or none is left.

    Parameters that moved together share the blame at first, and failures can be voided.
    """
    edges = np.concatenate([-plan.low, plan.high])
    if edges.min() == 1 or lost.all():
        return plan
    points = box.of(history.ended["point"])
    outward = np.hstack([-points, points])
    explained = outward[lost] > outward[~lost].max(axis=0)  # beyond every trial that worked
    counts = explained.sum(axis=0)
    for side in np.flatnonzero(edges < 1):
        beyond = outward[lost, side] > edges[side]
        others = explained[beyond].all(axis=0) & (counts > counts[side])
        edges[side] = 1 if others.any() or not beyond.any() else edges[side]
    return replace(plan, low=-edges[: box.size], high=edges[box.size :])
