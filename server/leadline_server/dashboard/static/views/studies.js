// The list of studies, and an overlay of those that are ticked.

import { get, keepFresh } from "../api.js";
import { address, badge, card, checkbox, el, fill, note, table } from "../dom.js";
import { ago, count, number } from "../format.js";
import { overlayChart } from "../plots/history.js";

const PAGE = 50;
const FIRST_STUDY = `import leadline

space = {"x": leadline.Float(-10, 10)}
study = leadline.Client().study("first", space, budget=30)
study.optimize(lambda trial: (trial.params["x"] - 2) ** 2)`;

export function progress({ budget, spent, counts }) {
  if (!budget) return `${count(counts.complete + counts.pruned)} finished`;
  return [el("progress", { value: spent, max: budget, "aria-label": "Budget used" }), ` ${count(spent)} / ${count(budget)}`];
}

function sparkline({ trials, values }) {
  const low = Math.min(...values), span = Math.max(...values) - low || 1;
  const x = (index) => (100 * trials[index]) / (trials.at(-1) || 1), y = (value) => 22 - (20 * (value - low)) / span;
  const points = values.flatMap((value, index) => [x(index), y(value), x(Math.min(index + 1, values.length - 1)), y(value)]);
  return el("svg.spark", { viewBox: "0 0 100 24", "aria-hidden": "true" }, el("polyline", { points: points.join(" ") }));
}

export function showStudies(main) {
  const trends = new Map(), ticked = new Set(address.get("compare")?.split(","));
  let studies = [], most = PAGE, drawn;

  const trendOf = (study) => trends.get(study.id)?.trend;
  const compared = () => studies.filter((study) => ticked.has(study.name) && trendOf(study)).map((study) => [study.name, trendOf(study)]);
  const positive = () => compared().every(([, { values }]) => values.every((value) => value > 0));
  const overlay = overlayChart(compared, () => positive() && Boolean(address.get("log")));
  const logAxis = checkbox("Log axis", Boolean(address.get("log")), (on) => update({ log: on && "1" }));
  const comparison = card(null, el("div.row", el("h2", "Best value so far"), logAxis), overlay.node);
  const search = el("input", { type: "search", placeholder: "Search", "aria-label": "Search", value: address.get("q"), oninput: () => update({ q: search.value }) });
  const list = el("div.scroll"), more = el("button", { onclick: () => update({}, (most += PAGE)) }, "Show more");
  const page = el("div.stack", el("div.row", el("h1", "Studies"), search), comparison, card(null, list, more));
  const welcome = el("div.narrow", card("No studies yet", el("p", "Run this where the server's token is known, and the study will appear here."), el("pre", FIRST_STUDY),
    note("From another machine or account, set LEADLINE_URL and LEADLINE_TOKEN first.")));

  function matching() {
    const words = search.value.toLowerCase().split(/\s+/);
    return studies.filter(({ name, status, algorithm }) => words.every((word) => `${name} ${status} ${algorithm.name}`.toLowerCase().includes(word)));
  }

  function row(study) {
    const { name } = study, trend = trendOf(study);
    const onchange = () => update({ compare: [...(ticked.delete(name) ? ticked : ticked.add(name))].join(",") });
    return [
      el("input", { type: "checkbox", id: `tick ${name}`, "aria-label": `Compare ${name}`, checked: ticked.has(name), onchange }),
      el("a", { id: `link ${name}`, href: `studies/${name}`, title: name }, name),
      badge(study.status), progress(study), number(trend?.values.at(-1)), trend && sparkline(trend), el("span.muted", ago(study.updated_at)),
    ];
  }

  function draw() {
    const found = matching(), shown = found.slice(0, most), focused = document.activeElement.id;
    const version = JSON.stringify([location.search, found.length, shown.map((study) => [study.id, study.revision, trends.get(study.id)?.revision, ago(study.updated_at)])]);
    if (version === drawn) return;
    drawn = version;
    if (main.firstChild !== (studies.length ? page : welcome)) fill(main, studies.length ? page : welcome);
    const heading = ["Compare", "Study", "Status", "Progress", "Best observed", "Trend", "Last activity"];
    fill(list, shown.length ? table(".studies", heading, shown.map(row)) : note("No study matches."));
    document.getElementById(focused)?.focus();
    more.hidden = found.length <= most;
    comparison.hidden = !compared().length;
    logAxis.hidden = !positive();
    overlay.draw();
  }

  async function update(changes) {
    address.set(changes);
    draw();
    const wanted = new Set([...matching().slice(0, most), ...studies.filter((study) => ticked.has(study.name))]);
    const stale = [...wanted].filter((study) => trends.get(study.id)?.revision !== study.revision);
    await Promise.allSettled(stale.map(async ({ id, name, revision }) => trends.set(id, { revision, trend: await get(`studies/${name}/trend`) })));
    draw();
  }

  keepFresh(async () => {
    const found = [];
    for (let query = { limit: 1000 }; query;) {
      const answer = await get("studies", query);
      found.push(...answer.studies);
      query = answer.next && { ...query, after: answer.next };
    }
    studies = found.sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at));
    await update({});
  }, { pause: 2000, patience: 20 });
}
