// The Pareto front of a study with several objectives.

import { address, card, checkbox, el, fill, note, select, table } from "../dom.js";
import { number, setting } from "../format.js";
import { frontChart } from "../plots/front.js";

export function front(store) {
  const names = Object.keys(store.study.objectives ?? {});
  const chosen = (axis, usual) => (names.includes(address.get(axis)) ? address.get(axis) : usual);
  const chart = frontChart(store, () => [chosen("across", names[1]), chosen("up", names[0])], () => Boolean(address.get("logs")));
  const change = (changes) => {
    address.set(changes);
    chart.draw();
  };
  const pickers = names.length > 2 && [["across", names[1]], ["up", names[0]]]
    .map(([axis, usual]) => select(axis, names, chosen(axis, usual), (name) => change({ [axis]: name })));
  const logs = checkbox("Log axes", Boolean(address.get("logs")), (on) => change({ logs: on && "1" }));
  const title = el("h2"), list = el("div.scroll.short", { tabindex: 0 });
  const node = card(null, el("div.row", title, pickers, logs), chart.node,
    note("The front is of expected values, so a lucky result may lie beyond it. A point's chance is that no other trial is truly better in every objective."), list);
  node.hidden = true;

  function update() {
    const points = store.best?.front ?? [], params = Object.keys(store.study.space);
    node.hidden = !points.length;
    title.textContent = `Pareto front: ${points.length} of ${store.study.counts.complete} results`;
    const isRecommended = (point) => JSON.stringify(point.params) === JSON.stringify(store.best.recommended.params);
    fill(list, table(".front", ["trial", ...names, "chance", ...params], points.map((point) => [
      isRecommended(point) ? el("strong", `${point.trial ?? "untried"} (recommended)`) : String(point.trial ?? "untried"),
      ...names.map((name) => number(point.metrics[name].value)), `${Math.round(100 * point.chance)}%`,
      ...params.map((name) => setting(point.params[name])),
    ])));
    chart.draw();
  }
  return { node, update };
}
