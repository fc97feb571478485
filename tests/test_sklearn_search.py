import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import leadline
from leadline.integrations.sklearn import LeadlineSearchCV

ROWS, LABELS = load_wine(return_X_y=True)
SPACE = {"C": leadline.Float(1e-3, 1e3, log=True), "gamma": stats.loguniform(1e-4, 10)}


def test_it_works_in_a_pipeline_and_under_clone(one_client):
    search = LeadlineSearchCV(SVC(), SPACE, n_trials=10, cv=3, random_state=0, client=one_client)
    pipeline = make_pipeline(StandardScaler(), search).fit(ROWS, LABELS)
    assert search.best_score_ > 0.95
    assert len(search.cv_results_["params"]) == 10
    assert one_client.study(search.study_name_).best().params == search.best_params_
    assert one_client.token.encode() not in pickle.dumps(pipeline)
    again = clone(pipeline).fit(ROWS, LABELS)
    assert again[-1].cv_results_["params"] == search.cv_results_["params"]
    assert (pickle.loads(pickle.dumps(again)).predict(ROWS) == pipeline.predict(ROWS)).all()
    assert cross_val_score(pipeline, ROWS, LABELS, cv=2).min() > 0.9


def test_it_tunes_a_pipelines_steps_for_one_of_several_scores(connected):
    pipeline = Pipeline([("scale", "passthrough"), ("svc", SVC())])
    space = {"scale": ["passthrough", StandardScaler()], "svc__C": np.logspace(0, 1, 2)}
    search = LeadlineSearchCV(
        pipeline, space, scoring=["accuracy", "f1_macro"], refit="f1_macro", cv=3
    )
    search.fit(ROWS, LABELS)
    assert isinstance(search.best_params_["scale"], StandardScaler)
    assert len(search.cv_results_["params"]) == 4


def test_a_candidate_that_cannot_be_fitted_fails_alone(connected):
    search = LeadlineSearchCV(SVC(), {"C": [-1.0, 1.0]}, n_trials=2, cv=2)
    with pytest.warns(FitFailedWarning):
        assert search.fit(ROWS, LABELS).best_params_ == {"C": 1.0}
    with pytest.warns(FitFailedWarning), pytest.raises(ValueError, match="fits failed"):
        search.set_params(space={"C": [-1.0]}).fit(ROWS, LABELS)
