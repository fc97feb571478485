"""Where to probe during one stage. Stages grow, so fits get rarer as they get dearer."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..encoding import Array
from ..history import Memo
from .bias import Suspicion
from .bowl import Bowl
from .box import Box
from .pairs import Pairs
from .regression import MOST_COUPLED

GROWTH = 0.15
# The earliest share of the probing was done far from the optimum. Only a quadratic holds that far.
FORGOTTEN = 0.35
# Near a bound, probes centre further in rather than shrink. Only a quadratic carries back exactly.
LEAST_REACH = {False: 0.5, True: 0.15}
FIRST_LIVE_SCALE, LIVE_SCALE = 0.15, 0.5
FAR_WIDER = 2.5
EASING = 1.05  # of the ceiling in a stage: probes may have misled only while far from the optimum
REST = 0.05  # the share of pairs at the estimate, which measure its value
CHECKING_REST = 0.7  # the largest such share while a live study checks what an edit did
SMALLEST_SCALE = 1e-4
BENT_STEP = 0.15  # off a quadratic, wide probes can give far too low an H, and so a wild step
MEAN_SQUARE = 0.9  # of a probe's coordinates, as a share of its scale's


@dataclass(frozen=True)
class Plan:
    estimate: Array
    low: Array  # the part of the box in which trials have not been failing
    high: Array
    scale: float  # of the probes, as a share of the room there is
    rest: float
    until: int  # the number of results at which the next plan is due
    bounded_at: int = 0  # the trial at which `low` or `high` last moved
    stride: float = 0.0  # how far the estimate last moved
    shape: Array | float = 1.0  # the bowl's relative width along each axis
    bias: float = 0.0  # as last fitted, in the objective's units
    bent: bool = False  # whether the objective has shown that it is not a quadratic
    damping: float = 1.0
    caution: float = 1.0  # falls while the estimate keeps moving one way
    slope: Array | None = None  # where the last fit was made, and its gradient there
    ceiling: float = 1.0  # on the scale, once scouts have shown that wide probes mislead

    def memo(self) -> Memo:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    @classmethod
    def from_memo(cls, memo: Memo) -> "Plan":
        return cls(**{k: np.array(v) if isinstance(v, list) else v for k, v in memo.items()})  # type: ignore[arg-type]

    @property
    def lopsided(self) -> bool:
        """Whether there is any sign that wide probes bias the slope."""
        return self.bias > 0 or self.ceiling < 1

    @property
    def off_quadratic(self) -> bool:
        return self.bent or self.lopsided

    def radius(self, size: float | Array) -> Array:
        """Of a probe along each axis. Wide ones fill the box; narrow ones follow the bowl."""
        room = np.minimum(self.estimate - self.low, self.high - self.estimate)
        reach = np.maximum(room, LEAST_REACH[self.bent] * (self.high - self.low) / 2)
        return np.minimum(reach, size * reach**self.scale * self.shape ** (1 - self.scale))


def first_plan(start: Array, live: bool) -> Plan:
    corner = np.ones(len(start))
    return Plan(
        start.clip(-1, 1), -corner, corner, FIRST_LIVE_SCALE if live else 1.0, REST, until=0
    )


def fewest_pairs(d: int) -> int:
    return 3 * d // 2 + 3


def enough_pairs(d: int) -> int:
    """For intervals."""
    return 3 * d + 6


def fit(pairs: Pairs, plans: dict[int, Plan], plan: Plan, box: Box, haste: float) -> Bowl:
    """`plans` are those since the last edit, which may have changed the objective."""
    recent = _recent(pairs, plans, plan)
    bowl, since_edit = _bowl(recent, plans, plan, box, haste), recent.of_stages(plans)
    if len(since_edit.odd) == len(recent.odd) or since_edit.probes < enough_pairs(box.size):
        return bowl
    fresh = _bowl(since_edit, plans, plan, box, haste)
    # Unless it is live, a study probes widely again after an edit, which may bias the new slope.
    wider = fresh.reach.mean() > max(1.5 * bowl.reach.mean(), FIRST_LIVE_SCALE)
    return fresh if fresh.quieter_than(bowl) or (fresh.slopes_unlike(bowl) and not wider) else bowl


def _bowl(recent: Pairs, plans: dict[int, Plan], plan: Plan, box: Box, haste: float) -> Bowl:
    """Newton steps start from the mean of the past estimates, so errors in H hardly matter."""
    stages, counts = np.unique(recent.stage[~recent.resting], return_counts=True)
    estimates = [plans.get(stage, plan).estimate for stage in stages.tolist()]
    origin = np.average(estimates, axis=0, weights=counts)
    biased = [
        old.estimate
        for old in plans.values()
        if old.scale > FAR_WIDER * plan.scale and old.slope is not None
    ]
    shift = origin - np.mean(biased or [origin], axis=0)
    return Bowl(recent, origin, box.curved(plan.low, plan.high), Suspicion(plan.bias, shift, haste))


def _recent(pairs: Pairs, plans: dict[int, Plan], plan: Plan) -> Pairs:
    """The latest pairs, which still tell of the objective near the estimate."""
    effort, fewest = np.cumsum(~pairs.resting), fewest_pairs(len(plan.estimate))

    def spent_wider(times: float) -> int:
        stages = [stage for stage, old in plans.items() if old.scale > times * plan.scale]
        return int(effort[pairs.stage <= max(stages, default=-1)].max(initial=0))

    outgrown = min(spent_wider(1.5 if plan.off_quadratic else FAR_WIDER), 0.7 * effort[-1])
    # A diagonal H cannot carry a slope from one centre to another, so old pairs mislead.
    share = FORGOTTEN * plan.off_quadratic if len(plan.estimate) <= MOST_COUPLED else 0.6
    forget = min(max(share * effort[-1], outgrown), effort[-1] - 3 * fewest)
    if plan.ceiling < 1:  # a few wide pairs would outweigh all the narrow ones
        forget = max(forget, min(spent_wider(FAR_WIDER), effort[-1] - 1.5 * fewest))
    return pairs.rows(slice(np.searchsorted(effort, forget, side="right"), None))


@np.errstate(over="ignore")
def moved(plan: Plan, bowl: Bowl, widest: Array, timidity: float = 1) -> Plan:
    """The plan with a new estimate, no further from the last than the probes can vouch for."""
    slope, damping = np.nan_to_num(bowl.unit * bowl.theta[: bowl.d]), 1.0  # JSON has no infinity
    earlier = None if plan.slope is None else (plan.slope[1] / bowl.unit).clip(-1e100, 1e100)
    if plan.slope is not None and not bowl.full:
        # A diagonal H overshoots where parameters are coupled, and the gradient then turns round.
        step, turn = bowl.origin - plan.slope[0], bowl.theta[: bowl.d] - earlier
        expected = step @ bowl.curvature() @ step
        damping = max(1.0, 0.8 * plan.damping, step @ turn / (2 * expected) if expected else 0)
    trust = (2 * np.minimum(plan.radius(plan.scale), widest)).clip(0, BENT_STEP if bowl.bent else 2)
    trust = np.maximum(trust, 1.5 * plan.stride)
    low, high = (np.clip(plan.estimate + side * trust, plan.low, plan.high) for side in (-1, 1))
    estimate = bowl.lowest(low, high, timidity * damping, plan.caution)
    onward = earlier is not None and _aligned(bowl.theta[: bowl.d], earlier)
    # On a bound, the probes centre far from the estimate, so any misfit matters.
    pressed = bool(np.any((estimate <= plan.low) | (estimate >= plan.high)))
    widths = np.sqrt(np.linalg.inv(bowl.curvature()).diagonal())
    return replace(
        plan,
        estimate=estimate,
        stride=float(np.abs(estimate - plan.estimate).max()),
        shape=np.sqrt(plan.shape * (widths / np.median(widths)).clip(0.2, 5)),
        caution=max(0.03, 0.7 * plan.caution) if onward else min(1, 2 * plan.caution),
        bent=plan.bent or bowl.bent or (pressed and bowl.strained),
        bias=float(np.nan_to_num(bowl.unit * bowl.proven_bias)),
        damping=damping,
        slope=np.array([bowl.origin, slope]),
    )


def on_levels(plan: Plan, bowl: Bowl, box: Box) -> Plan:
    """The plan with its integers rounded, and the parameters coupled to them set to suit."""
    # Off a quadratic, the couplings are too rough to go by.
    if plan.off_quadratic or not box.discrete.any():
        return plan
    rounding = (box.of(box.points(plan.estimate[None])[0]) - plan.estimate) * box.discrete
    free = ~box.discrete & (plan.low < plan.estimate) & (plan.estimate < plan.high)
    step = bowl.following(rounding, free)
    return replace(plan, estimate=np.clip(plan.estimate + step, plan.low, plan.high))


def _aligned(a: Array, b: Array) -> bool:
    return bool(a @ b > 0.7 * np.linalg.norm(a) * np.linalg.norm(b))


def unbiased_scale(plan: Plan, bowl: Bowl, horizon: float) -> float:
    """The scale at which the slope's bias and its noise will balance, after `horizon` pairs."""
    square = np.mean(plan.radius(plan.scale) ** 2) / plan.scale**2
    balanced = (bowl.noise**2 / (horizon * max(bowl.bias, 1e-30) ** 2 * square**3)) ** (1 / 6)
    # Somewhat wider, since the fit takes out much of the bias.
    return float(
        np.clip(1.3 * balanced, max(0.7 * plan.scale, SMALLEST_SCALE), min(1, 1.3 * plan.scale))
    )


def capped(plan: Plan, scale: float, narrowing: float) -> Plan:
    """The plan at that scale, as far as the scouts allow."""
    ceiling = narrowing * plan.scale if narrowing < 1 else min(1, EASING * plan.ceiling)
    ceiling = max(ceiling, SMALLEST_SCALE)
    return replace(plan, scale=min(scale, ceiling), ceiling=ceiling)


def frugal(plan: Plan, before: Array, bowl: Bowl, widest: Array, ahead: float, coming: int) -> Plan:
    """The plan for a live system, where a probe must earn its cost over the pairs `ahead`."""
    curvature, move = bowl.curvature(0.5), plan.estimate - before
    leap = (plan.estimate - bowl.origin) * (0 if bowl.full and not bowl.bent else 0.5)
    error = max(
        bowl.expected_error(plan.estimate), *(step @ curvature @ step / 10 for step in (move, leap))
    )

    def squares(scale: float) -> Array:
        return MEAN_SQUARE * np.minimum(plan.radius(scale), widest) ** 2

    # Probes just wide enough for the curvature to stand clear of the noise.
    affordable = max(0.75 * bowl.noise * math.sqrt(bowl.d), error) / 2
    scale = plan.scale * min(
        1, math.sqrt(2 * affordable / (curvature.diagonal() @ squares(plan.scale)))
    )
    scale = max(scale, 0.5 * plan.scale, SMALLEST_SCALE)
    cost = curvature.diagonal() @ squares(scale) / 2
    # m more probes leave an error of 1 / (1 / error + m / crudeness).
    crudeness = bowl.noise**2 * np.linalg.inv(curvature).diagonal() @ (1 / squares(scale)) / 2
    worthwhile = 1.15 * math.sqrt(ahead * crudeness / cost) - crudeness / error
    share = max(worthwhile / coming, 0.2 * max(error, bowl.unexplored_gain(plan.estimate)) / cost)
    return replace(plan, scale=scale, rest=float(np.clip(1 - share, REST, 0.995)))


def checking(plan: Plan, done: int, ahead: float) -> Plan:
    """A live plan that probes enough to notice if an edit has moved the optimum."""
    wanted = min(3 * enough_pairs(len(plan.estimate)), ahead / 10)
    return replace(plan, rest=min(plan.rest, CHECKING_REST)) if done + 1 < wanted else plan
