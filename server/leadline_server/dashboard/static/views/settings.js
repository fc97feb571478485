// Changes a study as it runs. Only what was changed on the page is sent.

import { call, parseExactly } from "../api.js";
import { card, el, fill, note, select } from "../dom.js";
import { field, spaceEditor } from "./space.js";

const ENDINGS = { budget: "Budget, in trials", time_limit: "Time limit, in seconds", target: "Target value", min_gain: "Smallest gain worth more trials", max_failures: "Most failures" };
const EDITED = [...Object.keys(ENDINGS), "space", "constraints", "max_steps", "stopping"];
const RULES = { forecast: ["min_steps", "chance"], median: ["min_steps"], halving: ["min_steps", "eta"], off: [] };

function stoppingEditor({ stopping, max_steps: maxSteps }) {
  let { name } = stopping;
  const last = field("max_steps", maxSteps, { placeholder: "none" }), shown = el("span.details");
  const options = Object.fromEntries(["min_steps", "chance", "eta"].map((key) => [key, field(key, stopping[key], { placeholder: "default" })]));
  const draw = () => fill(shown, RULES[name].map((key) => options[key]));
  let picked = false;
  const rule = select("Rule", Object.keys(RULES), name, (chosen) => {
    [name, picked] = [chosen, true];
    draw();
  });
  last.oninput = ({ target }) => { // as the server would, but in sight
    const usual = !target.value.trim() ? "off" : maxSteps ? stopping.name : "forecast";
    if (!picked) draw((name = rule.lastChild.value = usual));
  };
  draw();
  return {
    node: el("div.row.fields", last, rule, shown),
    read: () => ({ max_steps: last.read() ?? null, stopping: { name, ...Object.fromEntries(RULES[name].map((key) => [key, options[key].read()])) } }),
  };
}

function editor(study) {
  const space = spaceEditor(study.space), stopping = stoppingEditor(study);
  const several = Object.keys(study.objectives ?? {}).length > 1;
  const numeric = ["convex", "one-point"].includes(study.algorithm.name);
  const refused = { target: several || study.algorithm.paired, min_gain: several || numeric };
  const endings = Object.entries(ENDINGS).filter(([key]) => !refused[key])
    .map(([key, label]) => [key, field(label, study[key], { placeholder: key === "max_failures" ? "automatic" : "none", wide: true })]);
  const constraints = el("textarea", { rows: 3, "aria-label": "Constraints", placeholder: "latency_ms <= 50\nlayers * width <= 4096", spellcheck: "false" }, study.constraints.join("\n"));
  const metrics = study.constrained_metrics.join(", ");
  return {
    nodes: [
      card("When to end", el("div.row.fields", endings.map(([, node]) => node))),
      card("Parameters", note("Earlier results are kept, and still inform the search."), space.nodes),
      !numeric && card("Constraints", note("One on each line."), constraints, metrics && note(`These are not parameters, so each result must report them as metrics: ${metrics}`)),
      !numeric && card("Early stopping", stopping.node),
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
  const version = (study) => JSON.stringify(EDITED.map((key) => study[key]));
  let shown, loaded, study, loadedVersion;

  async function load(wanted = () => true) {
    const text = await (await call(store.path)).text();
    if (!wanted()) return;
    [study, loadedVersion] = [parseExactly(text), version(JSON.parse(text))];
    shown = editor(study);
    loaded = shown.read();
    fill(body, shown.nodes);
  }

  const changed = () => Object.entries(shown.read()).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(loaded[key]));

  async function save(event) {
    event.preventDefault();
    try {
      const changes = Object.fromEntries(changed()), keys = Object.keys(changes);
      if ("max_steps" in changes) changes.stopping = shown.read().stopping;
      await store.send("PATCH", "", { ...changes, was: Object.fromEntries(keys.map((key) => [key, study[key]])) });
      await load();
      say(keys.length ? "Saved." : "Nothing was changed.");
    } catch (error) {
      say(error.message, true);
    }
  }

  function unsaved() {
    try {
      return Boolean(shown) && changed().length > 0;
    } catch {
      return true; // a field is half typed
    }
  }

  return {
    nodes: [el("form.stack", { onsubmit: save, oninput: () => say("") }, el("div.row.bar", el("button", "Save changes"), pause, status), body)],
    update() {
      pause.textContent = store.study.paused ? "Resume" : "Pause";
      const outdated = () => version(store.study) !== loadedVersion && !unsaved();
      if (outdated()) load(outdated).catch((error) => say(error.message, true));
    },
    unsaved,
  };
}
