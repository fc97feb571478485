from playwright.sync_api import expect

import leadline

from .support.api import X, unique_name
from .test_dashboard import MARKUP, tour


def test_a_study_is_edited_paused_and_a_result_voided(page, visit, one_client):
    space = X | {"kind": leadline.Categorical([1.0, 1, MARKUP]), "old": leadline.Int(1, 3)}
    study = one_client.study(unique_name(), space, budget=9, max_steps=5)
    study.optimize(lambda trial: trial.params["x"], 3, progress=False)
    visit(f"studies/{study.name}?view=settings")

    def field(parameter, label):
        return page.get_by_role("group", name=parameter, exact=True).get_by_label(label, exact=True)

    def save(said="Saved."):
        page.get_by_role("button", name="Save changes").click()
        expect(page.locator("form").get_by_role("status")).to_contain_text(said)

    field("x", "high").fill("ten")
    save("x, high: cannot read ten")
    field("x", "high").fill("20")
    field("kind", "choices").press("End")
    field("kind", "choices").press_sequentially(', "new"')
    page.get_by_role("group", name="old").get_by_role("button", name="Drop").click()
    page.get_by_role("button", name="Add a parameter").click()
    for label, text in {"Name": "y", "low": "0", "high": ".5", "earlier trials had": "0.1"}.items():
        field("New parameter", label).fill(text)
    page.get_by_label("Budget, in").fill("")
    page.get_by_label("Constraints").fill("x + y <= 15")
    page.get_by_label("Rule").select_option("median")
    for view in ("Trials", "Settings"):  # a look elsewhere loses nothing
        page.get_by_role("link", name=view).click()
    save()
    page.get_by_label("Constraints").fill("x + y <= 14")
    study.update(constraints=["x + y <= 15", "x >= -9"])
    save("changed elsewhere")
    page.get_by_label("Constraints").fill("x + y <= 15")
    study.update(constraints=["x + y <= 15"])
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    info = study.info()
    assert repr(info["space"]["kind"]["choices"]) == repr([1.0, 1, MARKUP, "new"])
    assert [*info["space"]] == ["x", "kind", "y"]
    assert info["space"]["x"]["high"] == 20
    assert (info["budget"], info["paused"], info["assumed"]) == (None, True, {"y": 0.1})
    assert (info["constraints"], info["stopping"]["name"]) == (["x + y <= 15"], "median")

    page.get_by_role("link", name="Trials").click()
    page.get_by_role("button", name="Void trial 1").click()
    page.get_by_role("button", name="Void trial 2").click()
    page.get_by_role("button", name="Restore trial 2").click()
    expect(page.get_by_role("button", name="Void trial 2")).to_be_visible()
    assert [trial["state"] for trial in study.trials()] == ["complete", "void", "complete"]


def test_settings_follow_the_study_and_read_choices_with_brackets(page, visit, one_client):
    space = {"size": leadline.Categorical([8]), "shape": leadline.Categorical([[1, 2]])}
    study = one_client.study(unique_name(), space, budget=70)
    visit(f"studies/{study.name}?view=settings")
    expect(page.get_by_label("Budget, in")).to_have_value("70")
    study.update(budget=99)
    expect(page.get_by_label("Budget, in")).to_have_value("99")
    page.get_by_role("group", name="size").get_by_label("choices").fill("[16, 32]")
    page.get_by_label("max_steps").fill("5")
    expect(page.get_by_label("Rule")).to_have_value("forecast")
    page.get_by_label("Rule").select_option("off")
    page.get_by_label("Constraints").fill("sise <= 20")
    page.get_by_role("button", name="Save changes").click()
    expect(page.get_by_text("must report them as metrics: sise")).to_be_visible()
    info = study.info()
    assert [each["choices"] for each in info["space"].values()] == [[16, 32], [[1, 2]]]
    assert (info["max_steps"], info["stopping"]) == (5, {"name": "off"})


def test_the_front_is_shown(page, visit, one_client):
    objectives = {MARKUP: "maximize", "cost": "minimize", "size": "minimize"}
    study = one_client.study(unique_name(), X, objectives=objectives, constraints=["cost <= 50"])
    study.add({"params": {"x": x}, "values": [x, x * x, 1]} for x in range(-9, 10))
    visit(f"studies/{study.name}")
    expect(page.locator("table.front tbody tr")).to_have_count(8)
    page.get_by_label("across").select_option("size")
    page.get_by_label("Log axes").check()
    study.update(space={"x": leadline.Float(0.5, 0.6)})
    expect(page.locator("table.front")).to_contain_text("untried")
    expect(page.get_by_text("(recommended)")).to_have_count(1)
    tour(page)
    page.get_by_role("link", name="Trials").click()
    expect(page.get_by_text("Breaks a constraint")).to_have_count(4)


def test_a_change_between_the_pages_two_requests_is_shown(page, visit, one_client):
    study = one_client.study(unique_name(), X)

    def pause_first(route):
        study.update(paused=True)
        route.continue_()

    page.route("**/table?*", pause_first, times=1)
    visit(f"studies/{study.name}?view=settings")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
