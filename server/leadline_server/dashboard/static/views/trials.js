// The table of trials, filtered by words, comparisons and brushes.

import { call } from "../api.js";
import { address, badge, card, el, fill, note, table } from "../dom.js";
import { count, duration, number, setting } from "../format.js";
import { dimensions, parallelChart } from "../plots/parallel.js";

const PAGE = 50;
const OWN_LABELS = ["trial", "state", "value", "time", "worker"];
const ORDERS = { "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b };

function columnsOf(store) {
  const metrics = new Set();
  store.trials.forEach((trial) => Object.keys(trial.metrics).forEach((name) => metrics.add(name)));
  const within = (group) => (name) => ({ key: `${group}.${name}`, label: OWN_LABELS.includes(name) ? `${group}.${name}` : name, of: (trial) => trial[group][name] });
  const rival = (name) => ({ key: `versus.${name}`, label: `versus.${name}`, of: (trial) => trial.versus?.[name] });
  const own = (key, label, show) => ({ key, label, show, of: (trial) => trial[key] ?? undefined });
  return [
    own("number", "trial"), own("state", "state", badge), own("value", "value", number),
    { key: "note", label: "reason or failure", of: (trial) => trial.failure ?? trial.stop_reason ?? trial.reason, cell: why },
    ...Object.keys(store.study.space).map(within("params")), ...(store.study.algorithm.paired ? Object.keys(store.study.space).map(rival) : []),
    ...[...metrics].slice(0, 30).map(within("metrics")),
    { key: "time", label: "time", show: duration, of: (trial) => (trial.started_at && trial.finished_at ? trial.finished_at - trial.started_at : undefined) },
    own("worker", "worker"),
  ];
}

function why({ state, feasible, reason, failure, stop_reason: stopped }) {
  const long = failure?.length > 120;
  return el("td.wrap", el("div.muted", reason), state === "complete" && !feasible && el("div", "Breaks a constraint"),
    stopped && el("div", `Stopped ${stopped}`), long ? el("details.error", el("summary", `${failure.slice(0, 100)}…`), failure) : el("div.error", failure));
}

// "lr < 0.01" compares a column; any other word is looked for in a trial's text.
// Gives a test for each term, or a complaint about it.
function tests(query, columns) {
  return query.replace(/\s*([<>!=]=|[<>=])\s*/g, "$1").split(/[\s,]+/).filter(Boolean).map((term) => {
    const [, label, sign, wanted] = term.match(/^(.+?)([<>!=]=|[<>=])(.+)$/) ?? [];
    if (!sign) return (trial) => columns.some(({ of }) => typeof of(trial) === "string" && of(trial).toLowerCase().includes(term.toLowerCase()));
    const column = columns.find((column) => column.label === label);
    if (!column) return `There is no column ${label}.`;
    if (ORDERS[sign] && Number.isNaN(Number(wanted))) return `${wanted} is not a number.`;
    if (ORDERS[sign]) return (trial) => typeof column.of(trial) === "number" && ORDERS[sign](column.of(trial), Number(wanted));
    const equal = (value) => value === Number(wanted) || [value, setting(value)].some((text) => String(text).toLowerCase() === wanted.toLowerCase());
    return (trial) => equal(column.of(trial)) !== (sign === "!=");
  });
}

function sorted(trials, column, descending) {
  const keyed = trials.map((trial) => [column.of(trial), trial]), missing = ([value]) => value === undefined;
  const order = ([a], [b]) => (typeof a === "number" && typeof b === "number" ? a - b : +(setting(a) > setting(b)) - +(setting(a) < setting(b)));
  const present = keyed.filter((each) => !missing(each)).sort(descending ? (a, b) => order(b, a) : order);
  return [...present, ...keyed.filter(missing)].map(([, trial]) => trial);
}

function brushesInAddress() {
  try {
    return Object.fromEntries(Object.entries(JSON.parse(address.get("brush"))).map(([key, spans]) => [key, spans.map(([low, high]) => [low, high])]));
  } catch {
    return {};
  }
}

async function download(store) {
  const url = URL.createObjectURL(await (await call(`${store.path}/trials.csv`)).blob());
  el("a", { href: url, download: `${store.study.name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

export function trials(store) {
  const brushes = brushesInAddress();
  const change = (changes) => {
    address.set({ page: null, ...changes });
    drawTable();
  };
  const brushed = () => change({ brush: Object.keys(brushes).length && JSON.stringify(brushes) });
  const parallel = parallelChart(store, brushes, brushed);
  const clear = el("button", { onclick() {
    Object.keys(brushes).forEach((key) => delete brushes[key]);
    brushed();
    parallel.draw();
  } }, "Clear brushes");
  const plot = card(null, el("div.row", el("h2", "Parallel coordinates"), note("Drag along an axis to filter the table."), clear), parallel.node);
  const filter = el("input", { type: "search", "aria-label": "Filter", placeholder: "Filter, as in: adam value<0.3", value: address.get("filter"), oninput: () => change({ filter: filter.value }) });
  const complaint = el("span.error", { role: "status" });
  let page = 0, pressed = false;
  const turn = (label, by) => el("button", { onclick: () => change({ page: page + by }) }, label);
  const list = el("div.scroll", { tabindex: 0 }), total = el("span.muted.grow", { role: "status" }), previous = turn("Previous", -1), next = turn("Next", 1);
  parallel.node.onpointerdown = () => {
    pressed = true; // a redrawing would snatch the brush from the hand
    addEventListener("pointerup", () => (pressed = false), { once: true });
  };

  function voidButton({ number, state, voided_from: restorable }) {
    if (state === "void" && !restorable) return "";
    const [label, method] = restorable ? ["Restore", "DELETE"] : ["Void", "POST"];
    const onclick = () => store.send(method, `/trials/${number}/void`).catch((error) => (complaint.textContent = error.message));
    return el("button.quiet", { id: `void ${number}`, "aria-label": `${label} trial ${number}`, onclick }, label);
  }

  function drawTable() {
    const columns = columnsOf(store), terms = tests(filter.value, columns);
    const checks = terms.filter((term) => typeof term !== "string");
    complaint.textContent = terms.filter((term) => typeof term === "string").join(" ");
    for (const [key, { at }] of Object.keys(brushes).length ? dimensions(store) : []) {
      if (brushes[key]) checks.push((trial) => brushes[key].some(([low, high]) => at(trial) >= low && at(trial) <= high));
    }
    const order = address.get("sort") ?? "-number", descending = order.startsWith("-");
    const by = columns.find(({ key }) => key === order.replace(/^-/, "")) ?? columns[0];
    const found = sorted(store.trials.filter((trial) => checks.every((check) => check(trial))), by, descending);
    const pages = Math.max(1, Math.ceil(found.length / PAGE));
    page = Math.min(Math.max(0, parseInt(address.get("page")) || 0), pages - 1);
    const heading = columns.map((column) => el("th", { "aria-sort": column === by && (descending ? "descending" : "ascending") },
      el("button.quiet", { id: `sort ${column.key}`, title: column.label, onclick: () => change({ sort: (column === by && !descending ? "-" : "") + column.key }) }, column.label)));
    const cell = (trial) => ({ of, cell, show = setting }) => cell?.(trial) ?? (of(trial) === undefined ? "" : show(of(trial)));
    const focused = document.activeElement.id;
    const rows = found.slice(page * PAGE, (page + 1) * PAGE).map((trial) => [...columns.map(cell(trial)), el("td.action", voidButton(trial))]);
    fill(list, table(".trials", [...heading, el("th.action")], rows));
    document.getElementById(focused)?.focus();
    total.textContent = `${count(found.length)} of ${count(store.trials.length)} trials · page ${count(page + 1)} of ${count(pages)}`;
    [previous.disabled, next.disabled, clear.disabled] = [page === 0, page === pages - 1, !Object.keys(brushes).length];
  }

  return {
    nodes: [plot, card(null, el("div.row", filter, complaint, el("button", { onclick: () => download(store) }, "Download CSV")), list, el("div.row", total, previous, next))],
    update(what) {
      if (what === "best") return;
      plot.hidden = !store.study.counts.complete;
      if (!pressed) parallel.draw();
      if (what !== "analysis") drawTable();
    },
  };
}
