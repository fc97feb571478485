"""The `convex` algorithm: mirrored probes around an estimate that Newton steps move."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from scipy.linalg import hadamard

from ...domain.algorithm import ConvexOptions
from ..encoding import Array, Encoding
from ..games import as_rate
from ..history import History, Memo
from ..interface import Estimate, Recommendation, Setting, Suggestion
from . import plan as plans
from . import scouts
from .answer import Baseline, answer
from .bias import haste_within
from .box import Box
from .failures import avoiding_failures
from .limiter import Limiter
from .pairs import PairLog, Pairs
from .plan import Plan
from .refinement import Refinement

log = logging.getLogger("leadline")
# The least share of coordinates probed at a smaller size, which shows each one's own curvature.
SHORT, SHORT_SIZE = 0.2, 0.3
HALVED = 0.15  # the least share of pairs at half size, or twice that in haste
RESTING_SIZE, AT_REST = 0.001, "at the estimate"  # a wider pair would miss a sharp tip
SIDESTEP = 0.1  # the chance each way that an integer is probed a level off, which shows its curve
WANDER = 0.35  # of a paired study's centres, whose differences show curvature in no other way


class Convex:
    """A trial's memo names its pair and its stage; a stage's first trial also holds the plan."""

    def __init__(self, encoding: Encoding, setting: Setting, options: ConvexOptions) -> None:
        self._setting, self._box = setting, Box(encoding)
        self._live, self._paired = options.goal == "regret", options.paired
        self._results_a_pair = 1 if self._paired else 2
        self._limiter = Limiter(self._box, options.max_step, options.paired)
        self._hadamard = hadamard(1 << (self._box.size - 1).bit_length(), np.int8)
        self._log, self._refinement = PairLog(self._box), Refinement(self._box)
        self._plans: dict[int, Plan] = {}

    def suggest(self, history: History, count: int) -> list[Suggestion]:
        memo = history.memo
        state = memo.get("state", {}) if self._plan_of(history, memo.get("stage")) else {}
        last = history.latest if history.latest is not None else self._setting.baseline
        if self._paired:
            return list(self._matches(history, count, last, state.get("arm")))
        owed = [self._mirror(memo, np.array(state["mirror"]), last)] if "mirror" in state else []
        first, last = history.next_number + len(owed), owed[0].point if owed else last
        count -= len(owed)
        return owed + list(islice(self._mirrored(history, first, count, last), count))

    def _mirrored(
        self, history: History, first: int, count: int, last: Array | None
    ) -> Iterator[Suggestion]:
        """Each probe, and then its mirror, which a later request may have to hand out."""
        for probe, minus in self._pairs(history, first, (count + 1) // 2):
            point, memo = self._limiter.within_reach(probe.point, last), probe.memo or {}
            yield replace(probe, point=point, memo=memo | {"state": {"mirror": minus.tolist()}})
            yield (mirror := self._mirror(memo, minus, point))
            last = mirror.point

    def _matches(
        self, history: History, count: int, last: Array | None, last_arm: list[float] | None
    ) -> Iterator[Suggestion]:
        """A whole pair in each trial. Each arm keeps to the largest steps too."""
        reach, arm = self._limiter.within_reach, np.array(last_arm) if last_arm else None
        for probe, minus in self._pairs(history, history.next_number, count):
            arm = reach(reach(probe.point, last), arm)
            last = reach(reach(minus, last), arm)
            memo = (probe.memo or {}) | {"state": {"arm": arm.tolist()}}
            yield replace(probe, point=arm, memo=memo, versus=last)

    def _pairs(
        self, history: History, first: int, count: int
    ) -> Iterator[tuple[Suggestion, Array]]:
        """Probes and their mirror images, from trial `first` on."""
        stage, plan, note = self._current(history, first)
        probes = self._probes(history, plan, count, first)
        for index, (plus, minus, resting) in enumerate(zip(*probes, strict=True)):
            number = first + index * self._results_a_pair
            memo: Memo = {"pair": number, "stage": stage} | ({"resting": True} if resting else {})
            if number == stage:
                memo |= {"plan": plan.memo(), "space": self._box.encoding.fingerprint}
            reason = note + (AT_REST if resting else "a probe around the estimate")
            yield Suggestion(plus, reason, memo=memo), minus

    def _compares_widths(self, history: History) -> bool:
        """Whether scouts and ridges may learn from how wide pairs differ from narrow ones."""
        # A paired study's value is carried from afar, which takes wide probes.
        return not (self._live or self._paired or history.noise.coarse)

    def _haste(self, history: History) -> float:
        # A live system's probes are narrow anyway. Wins and losses are too noisy for bias to tell.
        if self._live or history.noise.coarse:
            return 0
        trials = max(self._setting.budget or 0, len(history.ended))
        return haste_within(trials / self._results_a_pair)

    def _scouted(self, history: History, plan: Plan) -> bool:
        return self._compares_widths(history) and not self._limiter.pace(plan)

    def recommend(self, history: History) -> Recommendation:
        advice = self._advice(history)
        if history.noise.games and not self._paired:
            advice = as_rate(advice, history)
        diverged = history.results["value"] > self._log.cliff(history)
        if diverged[history.rows_at(self._setting.baseline)].any():  # beyond what was fitted
            advice = replace(advice, gain=None)
        return replace(advice, trial=history.trial_at(advice.point), diverged=int(diverged.sum()))

    def _advice(self, history: History) -> Recommendation:
        plan = self._plan_of(history, history.memo.get("stage")) or self._first_plan(history)
        pairs = self._log.pairs(history)
        if pairs.probes < plans.enough_pairs(self._box.size):
            point = self._box.points(plan.estimate[None])[0]
            sound = (values := history.results["value"])[values <= self._log.cliff(history)]
            return Recommendation(point, Estimate(float(np.median(sound))))
        behind = self._plans_behind(history, pairs)
        bowl = plans.fit(pairs, behind, plan, self._box, self._haste(history))
        # Away from quadratics H is rough, and part of a step from the mean estimate is surer.
        timidity = 1.5 if bowl.proven_bias or bowl.bent else 1
        moved = plans.moved(plan, bowl, self._limiter.farthest(plan.estimate), timidity)
        since_edit = np.isin(pairs.stage, list(behind))
        fresh = pairs.rows(since_edit)
        if self._compares_widths(history):
            moved = self._refinement.of(moved, fresh, bowl)
        moved = plans.on_levels(moved, bowl, self._box)
        advice = answer(self._box, pairs, since_edit, bowl, moved, self._baseline(history))
        unchecked = fresh.probes < plans.enough_pairs(self._box.size)
        if unchecked and self._changed_parameters(history, pairs):
            return replace(advice, bounds=None, gain=None)
        return advice

    def _baseline(self, history: History) -> Baseline | None:
        point = self._setting.baseline
        if point is None or not self._box.shares_fixed_values(point):
            return None
        values = history.results["value"][history.rows_at(point)]
        return Baseline(point, float(values[0]) if len(values) else np.nan)

    def path(self, history: History) -> list[tuple[int, Array]]:
        """The estimate at the start of each stage."""
        stages = np.unique(
            [history.memo.get("stage", -1), *self._log.pairs(history).stage]
        ).tolist()
        known = [(stage, self._plan_of(history, stage)) for stage in stages if stage >= 0]
        return [(stage, self._box.points(plan.estimate[None])[0]) for stage, plan in known if plan]

    def _mirror(self, first: Memo, point: Array, last: Array | None) -> Suggestion:
        memo = {k: v for k, v in first.items() if k in ("pair", "stage", "resting")}
        point = self._limiter.within_reach(point, last)
        reason = AT_REST if "resting" in memo else f"the mirror of trial {first['pair']}"
        return Suggestion(point, reason, memo=memo)

    def _probes(
        self, history: History, plan: Plan, count: int, number: int
    ) -> tuple[Array, Array, Array]:
        box, rng = self._box, self._setting.rng(number)
        pairs = (number // self._results_a_pair + np.arange(count)).tolist()
        signs = np.array([self._signs(pair) for pair in pairs])
        lottery, wander = rng.random((2, count, box.size))
        resting, halved = rng.random((2, count, 1))
        sides = np.zeros(signs.shape)
        if pace := self._limiter.pace(plan):
            sides, resting = self._walk(pairs, pace)
        resting = resting < (plan.rest if self._live or not self._paired else 0)
        # Two sizes, since only their contrast shows a bias. Once there is one, the smaller leads.
        least = HALVED * (1 + self._haste(history))
        share_halved = min(1 if self._live else 0.93, least + 1.3 * (1 - plan.scale))
        size = min(1, 2 * plan.scale) * np.where(halved < share_halved, 0.5, 1)
        if self._scouted(history, plan):
            size[scouts.scouting(np.array(pairs), box.size)] = scouts.SIZE * plan.scale
        shrunk, widest = np.where(resting, RESTING_SIZE, 1), self._limiter.widest(plan.estimate)
        farthest = self._limiter.farthest(plan.estimate) if pace else widest
        wanted = plan.radius(size)
        radius, reach = shrunk * np.minimum(wanted, widest), shrunk * np.minimum(wanted, farthest)
        centres = np.clip(plan.estimate, plan.low + reach, plan.high - reach)
        centres += sides * (reach - radius)
        aside = np.sign(wander - 0.5) * (rng.random(wander.shape) < 2 * SIDESTEP) * ~resting
        spacing = box.spacing(plan.estimate)
        centres += aside * spacing * (radius < spacing)
        if self._paired:
            centres += WANDER * radius * np.sign(wander - 0.5)
            radius *= 1 - WANDER
        short = SHORT + 0.27 * (1 - plan.scale)
        offsets = radius * signs * np.where(lottery < short, SHORT_SIZE, 1)
        plus, minus = box.straddle(centres, offsets, plan.low, plan.high)
        if self._live and not self._paired and resting.any():
            plus[resting[:, 0]] = minus[resting[:, 0]] = box.points(plan.estimate[None])
        return plus, minus, resting[:, 0]

    def _walk(self, pairs: list[int], pace: int) -> tuple[Array, Array]:
        """A lap goes to one side and then the other. Its pairs share one draw for a rest."""
        laps = [divmod(pair // pace, 2) for pair in pairs]
        sides = np.array([(-1) ** leg * self._signs(lap) for lap, leg in laps])
        return sides, np.array([self._setting.rng(lap, 7).random(1) for lap, _ in laps])

    def _signs(self, pair: int) -> Array:
        """Rows of a shuffled Hadamard matrix, so that a few pairs tell the slopes apart."""
        order, size = len(self._hadamard), self._box.size
        rng = self._setting.rng(pair // order, 5)
        return self._hadamard[pair % order, rng.permutation(order)[:size]] * rng.choice(
            [-1, 1], size
        )

    def _current(self, history: History, number: int) -> tuple[int, Plan, str]:
        """The stage that trial `number` belongs to, its plan, and a note for the reason."""
        stage: Any = history.memo.get("stage")
        plan = self._plan_of(history, stage)
        if plan is not None and len(history.ended) < plan.until:
            return stage, plan, ""
        plan = plan or self._first_plan(history)
        try:
            return number, self._next_plan(history, plan), ""
        except Exception as error:
            # The usual fallback, a random point, could harm a live system.
            log.exception("The fit failed, so the estimate stays")
            plan = replace(plan, until=int((1 + plans.GROWTH) * len(history.ended)) + 2)
            return number, plan, f"the fit failed ({type(error).__name__}); "

    def _next_plan(self, history: History, plan: Plan) -> Plan:
        pairs, d = self._log.pairs(history), self._box.size
        behind = self._plans_behind(history, pairs)
        fresh = pairs.of_stages(behind)
        coming = max(d // 2 + 2, int(plans.GROWTH * len(fresh.odd)))
        plan = replace(plan, until=len(history.ended) + coming * self._results_a_pair)
        plan = avoiding_failures(plan, history, self._box, self._log.cliff(history))
        if (probes := pairs.probes) < plans.fewest_pairs(d):
            return plan
        bowl = plans.fit(pairs, behind, plan, self._box, self._haste(history))
        farthest = self._limiter.farthest(plan.estimate)
        before, plan = plan.estimate, plans.moved(plan, bowl, farthest)
        horizon = max((self._setting.budget or 0) / self._results_a_pair, len(pairs.odd) + coming)
        horizon = horizon if self._setting.budget else 3 * horizon
        scale = plans.unbiased_scale(plan, bowl, probes * min(12, horizon / len(pairs.odd)))
        if self._scouted(history, plan):
            narrowing = scouts.narrowing(bowl, self._box, len(pairs.odd), horizon)
            return plans.capped(plan, scale, narrowing)
        if not self._live:
            return plans.capped(plan, scale, narrowing=1)
        plan = replace(plan, scale=min(scale, plans.LIVE_SCALE))
        ahead = min(horizon - len(pairs.odd), 20 * len(pairs.odd))
        plan = plans.frugal(plan, before, bowl, farthest, ahead, coming)
        if self._changed_parameters(history, pairs):
            plan = plans.checking(plan, fresh.probes, ahead)
        tested = bowl.judgeable and probes >= plans.enough_pairs(d)
        return plan if tested else replace(plan, rest=plans.REST)

    def _changed_parameters(self, history: History, pairs: Pairs) -> bool:
        """Whether an edit has changed how many parameters vary."""
        memos = (history.memos[stage] for stage in np.unique(pairs.stage).tolist())
        return any(len(memo["plan"]["estimate"]) != self._box.size for memo in memos)

    def _plans_behind(self, history: History, pairs: Pairs) -> dict[int, Plan]:
        """By stage, since the space was last edited."""
        stages = np.unique(pairs.stage).tolist()
        return {stage: plan for stage in stages if (plan := self._plan_of(history, stage))}

    def _first_plan(self, history: History) -> Plan:
        """After an edit of the space, the search goes on from where it was."""
        start = self._setting.baseline if history.latest is None else history.latest
        inside = np.zeros(self._box.size) if start is None else self._box.of(start)
        if len((pairs := self._log.pairs(history)).odd):
            inside = (pairs.plus[-1] + pairs.minus[-1]) / 2
        return plans.first_plan(inside, self._live)

    def _plan_of(self, history: History, stage: int | None) -> Plan | None:
        if stage is not None and stage not in self._plans:
            memo = history.memos[stage]
            if memo["space"] == self._box.encoding.fingerprint:
                self._plans[stage] = Plan.from_memo(memo["plan"])
        return None if stage is None else self._plans.get(stage)
