// An editor for a study's parameters. Choices and conditions are written as JSON.

import { parseExactly } from "../api.js";
import { checkbox, el, fill, select } from "../dom.js";

const TYPES = ["float", "int", "ordinal", "categorical"];
const holdsOneList = (items) => items.length === 1 && Array.isArray(items[0]);

// A labelled input, whose `read` gives what is typed as JSON, or undefined if nothing is.
export function field(label, value, { list = false, placeholder, wide = list, like = list ? '16, 32 or "adam", "sgd"' : "1000 or 1e-4" } = {}) {
  const text = value == null ? "" : list && !holdsOneList(value) ? value.map((item) => JSON.stringify(item)).join(", ") : JSON.stringify(value);
  const input = el("input", { value: text, placeholder, spellcheck: "false" });
  const node = el(wide ? "label.field.wide" : "label.field", el("span.muted", label), input);
  node.read = (owner = "") => {
    const typed = input.value.trim().replace(/^(-?)\./, "$10.");
    try {
      const read = typed ? parseExactly(list ? `[${typed}]` : typed) : undefined;
      return list && read && holdsOneList(read) ? read[0] : read; // its brackets were typed too
    } catch {
      throw new Error(`${owner}${label}: cannot read ${typed}. Write it as in ${like}.`);
    }
  };
  return node;
}

function row(name, parameter, isNew) {
  let { type, log = false } = parameter;
  const named = el("input", { value: name, "aria-label": "Name", placeholder: "name", readonly: !isNew, required: true });
  const range = ["low", "high", "step"].map((key) => [key, field(key, parameter[key])]);
  const choices = field("choices", parameter.choices, { list: true, placeholder: '"adam", "sgd"' });
  const when = field("when", parameter.when, { placeholder: "always", wide: Boolean(parameter.when), like: '{"optimizer": ["sgd"]}' });
  const before = field("earlier trials had", undefined, { placeholder: "unknown", like: '0.1 or "adam"' });
  const logBox = checkbox("log", log, (on) => (log = on)), details = el("span.details");
  const numeric = () => type === "float" || type === "int";
  const draw = () => fill(details, numeric() ? [range.map(([, node]) => node), logBox] : choices);
  const kind = select("type", TYPES, type, (chosen) => draw((type = chosen)));
  const node = el("div.row.fields.parameter", { role: "group", "aria-label": name || "New parameter" },
    named, kind, details, when, isNew && before, el("button", { type: "button", onclick: () => node.remove() }, "Drop"));
  draw();
  node.read = () => {
    const name = named.value.trim(), owner = `${name}, `;
    const own = numeric() ? { ...Object.fromEntries(range.map(([key, node]) => [key, node.read(owner)])), log } : { choices: choices.read(owner) };
    return { name: isNew ? name : named.value, parameter: { type, ...own, when: when.read(owner) }, assumed: before.read(owner) };
  };
  return node;
}

export function spaceEditor(space) {
  const rows = el("div.stack", Object.entries(space).map(([name, parameter]) => row(name, parameter, false)));
  const add = el("button", { type: "button", onclick() {
    rows.append(row("", { type: "float" }, true));
    rows.lastChild.firstChild.focus();
  } }, "Add a parameter");
  return {
    nodes: [rows, el("div.row", add)],
    read() {
      const read = [...rows.children].map((node) => node.read());
      const twice = read.find(({ name }, index) => read.findIndex((other) => other.name === name) < index);
      if (twice) throw new Error(`Two parameters are called ${twice.name}.`);
      const byName = (key) => Object.fromEntries(read.map((each) => [each.name, each[key]]));
      return { space: byName("parameter"), assumed: byName("assumed") };
    },
  };
}
