"""A scikit-learn search: `pip install "leadline[sklearn]"`."""

import math
import uuid
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import check_random_state

from ..client import Client
from ..errors import InvalidInputError
from ..space import Float, Int, Parameter
from ..trial import Trial
from .common import Choices, default_client


class LeadlineSearchCV(BaseSearchCV):  # type: ignore[misc]
    """Like RandomizedSearchCV, but each candidate is chosen from the scores so far.

    `space` maps names to Leadline's parameters, to lists, or to scipy's uniform, loguniform or
    randint. Each `fit` is a new study of `n_trials`, whose name is `study_name_`.
    """

    def __init__(
        self,
        estimator: Any,
        space: Mapping[str, Any],
        *,
        n_trials: int = 30,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: Any = "2*n_jobs",
        random_state: Any = None,
        error_score: Any = math.nan,
        return_train_score: bool = False,
        client: Client | None = None,
    ) -> None:
        super().__init__(
            estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.space, self.n_trials = space, n_trials
        self.random_state, self.client = random_state, client

    def __getstate__(self) -> dict[str, Any]:
        """A fitted search gets saved and shared, and its client may hold a token."""
        return dict(super().__getstate__()) | (
            {"client": None} if hasattr(self, "cv_results_") else {}
        )

    def _run_search(self, evaluate_candidates: Callable[..., Any]) -> None:
        if not isinstance(self.space, Mapping):
            raise InvalidInputError("space: give one dict; `when` makes a parameter conditional")
        lists = {name: Choices(list(x)) for name, x in self.space.items() if _is_list(x)}
        space = {
            n: lists[n].parameter if n in lists else _parameter(n, x) for n, x in self.space.items()
        }
        self.study_name_ = f"{type(self.estimator).__name__}-{uuid.uuid4().hex[:8]}"
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        study = (self.client or default_client()).study(
            self.study_name_,
            space,
            direction="maximize",
            budget=int(self.n_trials),
            seed=seed,
            noise_free=True,
        )
        failures = []
        for _, trial in zip(range(self.n_trials), study, strict=False):
            params = {n: lists[n].chosen(x) if n in lists else x for n, x in trial.params.items()}
            with trial:
                failures.append(self._evaluate(evaluate_candidates, trial, params))
        if all(failures):
            raise failures[-1]  # type: ignore[misc]

    def _evaluate(
        self, evaluate: Callable[..., Any], trial: Trial, params: dict[str, Any]
    ) -> ValueError | None:
        try:
            results = evaluate([params])
        except ValueError as error:
            # scikit-learn raises this when all of a call's fits fail, and a call is one candidate.
            if self.error_score == "raise" or "fits failed" not in str(error):
                raise
            warnings.warn(f"{params} failed:{error}", FitFailedWarning, stacklevel=2)
            trial.fail(error)
            return error
        column = "mean_test_score" if "mean_test_score" in results else f"mean_test_{self.refit}"
        if column not in results:
            raise InvalidInputError("refit: with several scores, name the one to tune for")
        trial.tell(results[column][-1])
        return None


def _is_list(given: Any) -> bool:
    return hasattr(given, "__len__") and not isinstance(given, Mapping | str)


def _parameter(name: str, given: Any) -> Parameter:
    kind = getattr(getattr(given, "dist", None), "name", None)
    if kind == "randint":
        return Int(*map(int, given.support()))
    if kind in ("uniform", "loguniform", "reciprocal"):
        return Float(*map(float, given.support()), log=kind != "uniform")
    if not isinstance(given, Mapping):
        raise InvalidInputError(
            f"space.{name}: give a list, leadline.Float or Int, or scipy's uniform,"
            " loguniform or randint"
        )
    return dict(given)
