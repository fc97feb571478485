import json
import re
import shlex
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
from playwright.sync_api import expect

import leadline

from .support.api import DIRECT, unique_name
from .test_analysis import UNIT, sampled

VIEWS = ("Overview", "Parameters", "Trials", "Activity", "Settings")
PLANE = dict.fromkeys("xy", UNIT)
MARKUP = "<img src=x onerror=alert(1)> '$(x)'"
expect.set_options(timeout=20_000)


def column(page, index):
    return page.locator(f"table.trials tbody td:nth-child({index})").all_inner_texts()


def tour(page):
    """Opens each view at a phone's width, where nothing may spill over."""
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("li").first).not_to_have_text("Working it out…")
    for view in VIEWS:
        page.get_by_role("link", name=view).click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_signing_in_and_out_of_an_empty_server(page, tmp_path):
    with leadline.local(tmp_path / "a.db") as client:
        page.goto(client.url)
        for token, shown in (("wrong", "not accepted"), (client.token, "No studies yet")):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(page.get_by_text(shown)).to_be_visible()
        [cookie] = page.context.cookies()
        assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Strict")
        [key] = page.evaluate("Object.values(localStorage)")
        assert client.token not in key + cookie["value"]

        def status(**headers):
            return httpx.get(f"{client.url}/v1/studies", headers=headers, **DIRECT).status_code

        # Another origin can make a browser send the cookie, but not the header.
        sent = f"{cookie['name']}={cookie['value']}"
        assert status(Cookie=sent) == status(**{"Leadline-Session": key}) == 401
        assert status(Cookie=sent, **{"Leadline-Session": key}) == 200
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        assert status(Cookie=sent, **{"Leadline-Session": key}) == 401


def test_a_live_study_updates_itself_with_only_what_changed(page, visit, one_api):
    study = one_api.study(PLANE, budget=30)
    study.run(lambda x, y: x + y, rounds=3)
    visit(f"studies/{study.name}?view=trials")
    assert "token" not in page.url
    expect(page.get_by_text("3 of 3 trials")).to_be_visible()
    with page.expect_response(re.compile("/table")) as fetched:
        study.add({"params": {"x": 0, "y": 0}, "value": -1})
    assert fetched.value.json()["columns"]["number"] == [3]
    expect(page.get_by_text("4 of 4 trials")).to_be_visible()


def test_brushing_sorting_filtering_and_downloading(page, visit, one_api):
    study = sampled(one_api, PLANE, lambda x, y: None if y > 0.8 else 5 * x + y, 40)
    visit(f"studies/{study.name}?view=trials")
    page.get_by_role("button", name="value", exact=True).press("Enter")
    values = [float(text) for text in column(page, 3) if text]
    assert values == sorted(values)

    box = page.locator(".chart").bounding_box()
    page.mouse.move(box["x"] + 34, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + 34, box["y"] + box["height"] / 2, steps=5)
    page.mouse.up()
    expect(page.get_by_text("40 of 40")).to_be_hidden()
    brushed = column(page, 5)
    assert 5 < len(brushed) < 35
    assert min(map(float, brushed)) > 0.5
    page.reload()
    expect(page.locator("table.trials")).to_be_visible()
    assert column(page, 5) == brushed

    page.get_by_role("button", name="Clear brushes").click()
    page.get_by_role("searchbox").fill("lost x < 0.5")
    wanted = [t for t in study.trials() if t["state"] == "failed" and t["params"]["x"] < 0.5]
    assert sorted(map(int, column(page, 1))) == [trial["number"] for trial in wanted]
    page.get_by_role("searchbox").fill("nope<3")
    expect(page.get_by_text("There is no column nope.")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 41


def test_markup_stays_text_and_the_answer_copies_exactly(page, visit, one_api):
    space = {
        MARKUP: {"type": "categorical", "choices": [MARKUP, "plain"]},
        "f": UNIT | {"step": 0.5},
    }
    study = one_api.study(space, algorithm="grid", noise_free=True)
    for trial in study.suggest(count=6, worker=MARKUP)["trials"]:
        study.report(trial, value=1, step=1)
        value = (trial["params"][MARKUP] == "plain") - trial["params"]["f"]
        study.report(
            trial, **{"failed": MARKUP} if value == 1 else {"value": value, "metrics": {MARKUP: 1}}
        )
    visit(f"studies/{study.name}")
    copied = {}
    for kind in ("JSON", "flags"):
        page.get_by_role("button", name=f"Copy {kind}").click()
        copied[kind] = page.evaluate("navigator.clipboard.readText()")
    assert repr(json.loads(copied["JSON"])) == repr({MARKUP: MARKUP, "f": 1.0})
    assert shlex.split(copied["flags"]) == [f"--{MARKUP}={MARKUP}", "--f=1.0"]
    page.get_by_role("link", name="Parameters").click()
    page.get_by_role("img", name="over two parameters").locator("canvas").last.hover(
        position={"x": 250, "y": 100}
    )
    expect(page.locator(".tip")).to_contain_text(MARKUP)
    page.get_by_role("link", name="Overview").click()
    tour(page)
    expect(page.locator("main img")).to_have_count(0)


def test_an_empty_and_an_all_failed_study(page, visit, one_api):
    study = one_api.study(PLANE)
    visit(f"studies/{study.name}")
    expect(page.get_by_text("No trial has a result yet.")).to_be_visible()
    tour(page)
    study.run(lambda x, y: None, rounds=5)
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_text("Every trial has failed")).to_be_visible()
    tour(page)


def test_a_conditional_study_of_100_parameters(page, visit, one_api):
    space = {"on": {"type": "categorical", "choices": [True, False]}}
    space |= {f"p{i}": UNIT | ({"when": {"on": [True]}} if i % 2 else {}) for i in range(99)}
    study = sampled(one_api, space, lambda p40, **_: p40, 60)
    visit(f"studies/{study.name}?view=parameters")
    expect(page.locator(".tiles h3").first).to_have_text("p40")
    page.get_by_role("button", name="Show all 100").click()
    expect(page.locator(".tiles canvas")).to_have_count(100)
    page.get_by_role("link", name="Overview").click()
    tour(page)


def test_a_convex_study_shows_its_paths(page, visit, one_api):
    study = one_api.study(PLANE, algorithm={"name": "convex", "paired": True}, budget=60)
    study.run(lambda x, y: x - 0.5, count=10)
    visit(f"studies/{study.name}")
    expect(page.get_by_role("img", name="The estimate of y").locator("canvas")).to_be_visible()
    tour(page)


class Proxy(BaseHTTPRequestHandler):
    """Serves the real server under /tuning/."""

    def relay(self):
        assert self.path.startswith("/tuning/")
        url = self.server.real_url + self.path.removeprefix("/tuning")
        answer = httpx.request(
            self.command, url, headers=dict(self.headers) | {"Accept-Encoding": ""}, **DIRECT
        )
        self.send_response(answer.status_code)
        for header in answer.headers.multi_items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(answer.content)

    do_GET = do_POST = relay

    def log_message(self, *_):
        pass


def test_searching_comparing_and_opening_behind_a_proxy(page, one_client, one_api):
    prefix = unique_name()
    for name in "ab":
        one_api.study(PLANE, name=prefix + name).run(lambda x, y: x + y, rounds=6)
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        proxy.real_url = one_client.url
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        page.goto(f"http://127.0.0.1:{proxy.server_port}/tuning/#token={one_client.token}")
        page.get_by_role("searchbox").fill(prefix)
        expect(page.locator("tbody .spark")).to_have_count(2)
        for name in "ab":
            page.get_by_label(f"Compare {prefix}{name}").click()
        page.reload()
        expect(page.get_by_role("img", name="each chosen study").locator("canvas")).to_be_visible()
        page.get_by_role("link", name=f"{prefix}a").click()
        expect(page.get_by_role("button", name="Copy JSON")).to_be_visible()
        assert page.url.endswith(f"/tuning/studies/{prefix}a")
        page.goto("about:blank")
        proxy.shutdown()
