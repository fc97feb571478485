"""A better answer where the objective is lopsided, from ridges fitted to every pair.

A quadratic holds only for the late, narrow pairs, and even those bias it. Ridges can follow the
early, wide pairs too, which show how the objective leans.
"""

from dataclasses import replace

import numpy as np

from .bowl import Bowl
from .box import Box
from .pairs import Pairs
from .plan import Plan
from .ridge_fit import RidgeFit
from .ridges import Ridges

FEWEST_PAIRS = 1.5  # for each term
MOST_PAIRS, MOST_PARAMETERS = 6000, 12  # beyond which the fit is slow, and gains little
LEEWAY = 0.7  # of the late probes' reach
TRUST = 0.7  # the two answers err in different ways, so one between them beats both


class Refinement:
    def __init__(self, box: Box) -> None:
        self._box = box
        self._fit: RidgeFit | None = None

    def of(self, plan: Plan, pairs: Pairs, bowl: Bowl) -> Plan:
        """Moves the estimate towards the ridges' lowest point, if they fit the late pairs."""
        estimate, count, d = plan.estimate, len(pairs.odd), self._box.size
        # A quadratic finds the middle of a symmetric bowl better. Scouts need three parameters.
        if not (plan.lopsided or (plan.bent and d < 3)) or d > MOST_PARAMETERS:
            return plan
        if not FEWEST_PAIRS * (model := Ridges(d)).terms <= count <= MOST_PAIRS:
            return plan
        # One fit serves until the study has grown by a few percent.
        pairs = pairs.rows(slice(count - count % (1 << max(count.bit_length() - 5, 0))))
        if not (self._fit and all(map(np.array_equal, self._fit.pairs, pairs))):
            self._fit = RidgeFit(model, pairs)
        if not bowl.refitted(self._fit.left_over(bowl.pairs)).flat:
            return plan
        # Ridges that few pairs hold in place can sink where no probe has been.
        leeway = np.outer([-1, 1], LEEWAY * bowl.reach * self._box.fine)
        bounds = np.clip(estimate + leeway, plan.low, plan.high)
        return replace(plan, estimate=estimate + TRUST * (self._fit.lowest(bounds) - estimate))
