// One study: its heading, and the view that the address names.

import { address, badge, card, el, fill, note } from "../dom.js";
import { count } from "../format.js";
import { Store } from "../store.js";
import { activity } from "./activity.js";
import { overview } from "./overview.js";
import { parameters } from "./parameters.js";
import { settings } from "./settings.js";
import { progress } from "./studies.js";
import { trials } from "./trials.js";

// A view is made once from the store. It gives its nodes, and is told what has changed.
const VIEWS = new Map(Object.entries({ overview, parameters, trials, activity, settings }));

export function showStudy(main, name) {
  document.title = `${name} · Leadline`;
  const heading = el("div.row", el("h1", name)), tabs = el("nav"), body = el("div.stack");
  fill(main, heading, tabs, body);
  let view, draft;

  const store = new Store(name, (what) => {
    if (what === "missing") return fill(main, el("div.narrow", card(`There is no study ${name}`, el("a", { href: "./" }, "See all studies"))));
    if (!heading.isConnected) fill(main, heading, tabs, body);
    drawHeading();
    if (view) view.update(what);
    else open();
  });

  function drawHeading() {
    const { status, status_reason: why, counts, algorithm, direction, objectives, warm_start: sources } = store.study;
    const others = ["running", "failed", "pruned"].filter((state) => counts[state]).map((state) => `${count(counts[state])} ${state}`);
    const aims = objectives ? Object.entries(objectives).map(([name, way]) => `${way} ${name}`) : [direction];
    const method = [algorithm.name, algorithm.paired && "paired", algorithm.goal === "regret" && "goal: regret", sources.length && `warm start from ${sources.join(", ")}`];
    const facts = [...aims, ...method, ...others, why, store.loading && "loading trials…"].filter(Boolean);
    fill(heading, el("h1", name), badge(status), el("span.grow", progress(store.study)), note(facts.join(" · ")));
  }

  function open() {
    const chosen = VIEWS.has(address.get("view")) ? address.get("view") : "overview";
    const hadFocus = tabs.contains(document.activeElement);
    fill(tabs, [...VIEWS.keys()].map((key) => el("a", {
      href: `studies/${name}?view=${key}`, "aria-current": key === chosen && "page", onclick: follow,
    }, key[0].toUpperCase() + key.slice(1))));
    if (hadFocus) tabs.querySelector("[aria-current]").focus();
    if (view?.unsaved) draft = view.unsaved() ? view : null;
    view = (chosen === "settings" && draft) || VIEWS.get(chosen)(store);
    fill(body, view.nodes);
    view.update("all");
  }

  function follow(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState(null, "", event.target.href);
    open();
  }

  addEventListener("beforeunload", (event) => (view?.unsaved ? view : draft)?.unsaved() && event.preventDefault());
  addEventListener("popstate", () => view && open());
}
