"""Short ways to speak HTTP in tests."""

import json
import uuid

import httpx

DIRECT = {"trust_env": False, "verify": False}  # plain HTTP needs no authorities, which load slowly
X = {"x": {"type": "float", "low": -10, "high": 10}}


def unique_name():
    return f"study-{uuid.uuid4().hex[:12]}"


def refuse_constant(name):
    raise AssertionError(f"{name} is not strict JSON")


class Api:
    def __init__(self, url, token):
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(base_url=f"{url}/v1", headers=headers, timeout=60, **DIRECT)

    def call(self, method, path, body=None, expect=(200, 201, 204), **options):
        """The answer; for an expected refusal, its detail."""
        if body is not None:
            options["content"] = json.dumps(body)
        response = self.http.request(method, path, **options)
        expected = expect if isinstance(expect, tuple) else (expect,)
        assert response.status_code in expected, response.text
        if response.is_error:
            assert response.headers["content-type"] == "application/problem+json"
            return response.json()["detail"]
        return response.content and json.loads(response.content, parse_constant=refuse_constant)

    def study(self, space=X, **fields):
        body = {"name": unique_name(), "space": space, "algorithm": "random", "seed": 0} | fields
        return StudyApi(self, self.call("POST", "/studies", body, expect=201)["name"])


class StudyApi:
    def __init__(self, api, name):
        self.api, self.name = api, name

    def call(self, method, path="", body=None, **options):
        return self.api.call(method, f"/studies/{self.name}{path}", body, **options)

    def info(self):
        return self.call("GET")

    def suggest(self, **ask):
        return self.call("POST", "/suggest", ask)

    def ask(self, **ask):
        [trial] = self.suggest(**ask)["trials"]
        return trial

    def report(self, trial, expect=200, **report):
        return self.call("POST", f"/trials/{trial['number']}/report", report, expect=expect)

    def report_all(self, trials, reports, expect=200):
        reports = [{"number": t["number"]} | said for t, said in zip(trials, reports, strict=True)]
        return self.call("POST", "/reports", {"reports": reports}, expect=expect)

    def add(self, *trials, expect=200):
        return self.call("POST", "/trials", {"trials": trials}, expect=expect)

    def trials(self, **query):
        return self.call("GET", "/trials", params={"limit": 10_000} | query)["trials"]

    def best(self):
        return self.call("GET", "/best")

    def run(self, objective, rounds=10_000, count=1):
        """Work until the study is done. An objective that returns None fails its trial."""
        for _ in range(rounds):
            trials = self.suggest(count=count)["trials"]
            if not trials:
                break
            values = (objective(**trial["params"]) for trial in trials)
            self.report_all(
                trials, ({"failed": "no value"} if x is None else {"value": x} for x in values)
            )
        return self.trials()
