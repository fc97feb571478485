// Changes a study as it runs. Only what was changed on the page is sent.

import { call, parseExactly } from "../api.js";
import { card, el, fill, note, select } from "../dom.js";
import { field, spaceEditor } from "./space.js";

const ENDINGS = { budget: "Budget, in trials", time_limit: "Time limit, in seconds", target: "Target value", min_gain: "Smallest gain worth more trials", max_failures: "Most failures" };
const RULES = { forecast: ["min_steps", "chance"], median: ["min_steps"], halving: ["min_steps", "eta"], off: [] };

function stoppingEditor({ stopping, max_steps: maxSteps }) {
  let { name } = stopping;
  const last = field("max_steps", maxSteps, { placeholder: "none" }), shown = el("span.details");
  const options = Object.fromEntries(["min_steps", "chance", "eta"].map((key) => [key, field(key, stopping[key], { placeholder: "default" })]));
  const draw = () => fill(shown, RULES[name].map((key) => options[key]));
  draw();
  return {
    node: el("div.row.fields", last, select("Rule", Object.keys(RULES), name, (chosen) => draw((name = chosen))), shown),
    read: () => ({ max_steps: last.read() ?? null, stopping: { name, ...Object.fromEntries(RULES[name].map((key) => [key, options[key].read()])) } }),
  };
}

function editor(study) {
  const space = spaceEditor(study.space), stopping = stoppingEditor(study);
  const several = Object.keys(study.objectives ?? {}).length > 1;
  const endings = Object.entries(ENDINGS).filter(([key]) => !several || !["target", "min_gain"].includes(key))
    .map(([key, label]) => [key, field(label, study[key], { placeholder: key === "max_failures" ? "automatic" : "none", wide: true })]);
  const constraints = el("textarea", { rows: 3, "aria-label": "Constraints", placeholder: "latency_ms <= 50\nlayers * width <= 4096", spellcheck: "false" }, study.constraints.join("\n"));
  return {
    nodes: [
      card("When to end", el("div.row.fields", endings.map(([, node]) => node))),
      card("Parameters", note("Earlier results are kept, and still inform the search."), space.nodes),
      card("Constraints", note("One on each line."), constraints),
      card("Early stopping", stopping.node),
    ],
    read: () => ({
      ...space.read(), ...stopping.read(), ...Object.fromEntries(endings.map(([key, node]) => [key, node.read() ?? null])),
      constraints: constraints.value.split("\n").map((line) => line.trim()).filter(Boolean),
    }),
  };
}

export function settings(store) {
  const status = el("span", { role: "status" }), body = el("div.stack");
  const say = (text, isError) => {
    status.textContent = text;
    status.classList.toggle("error", Boolean(isError));
  };
  const pause = el("button", { type: "button", onclick: () => store.send("PATCH", "", { paused: !store.study.paused }).catch((error) => say(error.message, true)) });
  const fetched = async () => parseExactly(await (await call(store.path)).text());
  let shown, loaded, study;

  async function load() {
    study = await fetched();
    shown = editor(study);
    loaded = shown.read();
    fill(body, shown.nodes);
  }

  const changed = () => Object.entries(shown.read()).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(loaded[key]));

  async function save(event) {
    event.preventDefault();
    try {
      const changes = changed();
      const now = await fetched();
      const [outdated] = changes.find(([key]) => JSON.stringify(now[key]) !== JSON.stringify(study[key])) ?? [];
      if (outdated) throw new Error(`${outdated}: changed elsewhere since this page loaded. Reload it.`);
      await store.send("PATCH", "", Object.fromEntries(changes));
      await load();
      say(changes.length ? "Saved." : "Nothing was changed.");
    } catch (error) {
      say(error.message, true);
    }
  }

  load().catch((error) => say(error.message, true));
  return {
    nodes: [el("form.stack", { onsubmit: save, oninput: () => say("") }, el("div.row.bar", el("button", "Save changes"), pause, status), body)],
    update: () => (pause.textContent = store.study.paused ? "Resume" : "Pause"),
    unsaved() {
      try {
        return Boolean(shown) && changed().length > 0;
      } catch {
        return true; // a field is half typed
      }
    },
  };
}
