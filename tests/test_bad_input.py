import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from .support.api import X, unique_name


def of(kind, **fields):
    return {"space": {"p": {"type": kind} | fields}}


def unit(**fields):
    return {"type": "int", "low": 0, "high": 1} | fields


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"name": "a b"}, "name: use only letters"),
        ({"name": ".."}, "name: use only letters"),
        ({"name": "a\n"}, "name: use only letters"),
        ({"budgt": 5}, "budgt: unknown field"),
        ({"budget": 0}, "budget: should be greater than or equal to 1"),
        ({"budget": True}, "budget: should be a valid integer"),
        ({"seed": 2**70}, "seed:"),
        ({"direction": "max"}, "direction: should be 'minimize' or 'maximize'"),
        ({"algorithm": "tpe"}, "algorithm.name: should be one of greedy"),
        ({"algorithm": {"name": "grid", "points": 1}}, "algorithm.points:"),
        ({"baseline": {"x": 11}}, "baseline.x: 11 is not a number from"),
        ({"space": {}}, "space:"),
        ({"space": {"p": [0, 1]}}, "space.p: should be a JSON object"),
        ({"space": {"a\0": unit()}}, "control characters"),
        ({"space": {f"p{i}": unit() for i in range(501)}}, "at most 500"),
        (of("uniform"), "space.p.type: should be one of float, int"),
        (of("float", low=0), "space.p.high: missing"),
        (of("float", low=2, high=1), "space.p: low (2.0) is above high"),
        (of("float", low="0", high=1), "space.p.low: should be a valid number"),
        (of("float", low=0, high=math.inf), "space.p.high: should be a finite number"),
        (of("float", low=0, high=1, log=True), "raise low or drop log"),
        (of("float", low=0, high=1, step=0), "space.p.step:"),
        (of("float", low=0, high=1, step=1e-300), "step is too fine"),
        (of("int", low=0, high=2**53 + 1), "space.p.high:"),
        (of("int", low=0.5, high=2), "space.p.low: should be a valid integer"),
        (of("categorical", choices=[]), "space.p.choices:"),
        (of("categorical", choices=["a", "a"]), 'has "a" twice'),
        (of("categorical", choices=[math.nan]), "space.p.choices.0: JSON has no NaN"),
        ({"space": {"p": unit(when={"q": [1]})}}, "p.when.q: no such parameter"),
        ({"space": {"p": unit(when={"q": [5]}), "q": unit()}}, "p.when.q: 5 is not"),
        ({"space": {"p": unit(when={"x": [5]})} | X}, "p.when.x: a parent needs"),
        ({"space": {"p": unit(when={"q": [1]}), "q": unit(when={"p": [1]})}}, "cycle"),
    ],
)
def test_a_bad_study_is_refused_by_field(one_api, change, said):
    name = unique_name()
    body = {"name": name, "space": X} | change
    assert said in one_api.call("POST", "/studies", body, expect=422)
    one_api.call("GET", f"/studies/{name}", expect=404)


@pytest.mark.parametrize(
    ("path", "body", "status", "said"),
    [
        ("/trials/0/report", {}, 422, 'give a "value"'),
        ("/trials/0/report", {"value": None}, 422, 'give a "value"'),
        ("/trials/0/report", {"value": "good"}, 422, "value:"),
        ("/trials/0/report", {"value": True}, 422, "value:"),
        ("/trials/0/report", {"value": 10**400}, 422, "value:"),
        ("/trials/0/report", {"value": 1, "failed": "x"}, 422, "only one of"),
        ("/trials/0/report", {"value": 1, "sem": -1}, 422, "sem:"),
        ("/trials/0/report", {"value": 1, "step": 2**40}, 422, "step:"),
        ("/trials/0/report", {"value": 1, "metrics": {"m": "x"}}, 422, "metrics.m:"),
        ("/trials/0/report", {"value": 1, "attempt": 2}, 409, "attempt:"),
        ("/trials/7/report", {"value": 1}, 404, "no trial 7"),
        (f"/trials/{10**30}/report", {"value": 1}, 404, "no trial"),
        ("/trials/first/report", {"value": 1}, 422, "number:"),
        ("/suggest", {"count": 0}, 422, "count:"),
        ("/suggest", {"count": 1001}, 422, "count:"),
        ("/suggest", {"key": "\0"}, 422, "key:"),
        ("/suggest", [], 422, "body:"),
        ("/trials", {"trials": [{"params": {}}]}, 422, "trials.0.params.x: missing"),
        ("/trials", {"trials": [{"params": {"x": 1, "y": 1}}]}, 422, '"y" is not a parameter'),
        ("/trials", {"trials": [{"params": {"x": math.nan}}]}, 422, "trials.0.params.x:"),
        ("%00/suggest", {}, 404, "no study"),
        ("/nowhere", {}, 404, "/docs"),
    ],
)
def test_a_bad_call_is_refused_and_changes_nothing(api, path, body, status, said):
    study = api.study()
    study.ask()
    before = study.info()
    assert said in study.call("POST", path, body, expect=status)
    assert study.info() == before


@pytest.mark.parametrize("content", [b"{", b"\xff", b'{"key": "\\ud800"}', b"[" * 100_000], ids=len)
def test_a_body_that_is_not_json_is_refused(one_api, content):
    assert "not valid JSON" in one_api.study().call("POST", "/suggest", content=content, expect=400)


def test_a_huge_body_is_refused(one_api):
    chunks = (b" " * 2**20 for _ in range(17))
    assert "larger than" in one_api.call("POST", "/studies", content=chunks, expect=413)


@pytest.mark.parametrize("query", [{"limit": 0}, {"after": "x"}, {"since": 10**30}, {"limt": 5}])
def test_a_bad_query_is_refused(one_api, query):
    assert next(iter(query)) in one_api.study().call("GET", "/trials", params=query, expect=422)


FIELDS = st.sampled_from(
    "name space type low high step log choices when x value sem metrics failed pruned attempt"
    " trials params key count budget paused algorithm baseline".split()
)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | FIELDS
JSON = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(FIELDS, inner))


@given(st.dictionaries(FIELDS, JSON, max_size=3))
def test_no_body_is_a_server_error(api, body):
    study = api.study()
    study.ask()
    handled = (200, 201, 409, 422)
    api.call("POST", "/studies", {"name": unique_name(), "space": X} | body, expect=handled)
    study.call("PATCH", body=body, expect=handled)
    for path in ("/suggest", "/trials", "/trials/0/report"):
        study.call("POST", path, body, expect=handled)
