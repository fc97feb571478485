// Which parameters matter, and how.

import { get } from "../api.js";
import { address, card, el, fill, note, select } from "../dom.js";
import { effectChart, importanceChart, mapChart } from "../plots/parameters.js";

const FIRST_TILES = 12;

// A card of small charts, one for each parameter.
export function tiles(title, store, makeChart, caption) {
  const grid = el("div.tiles"), more = el("button", { onclick: () => update(names, (most = Infinity)) });
  const node = card(title, caption && note(caption), grid, more);
  let names = [], charts = [], drawn, most = FIRST_TILES;
  node.hidden = true;

  function update(all) {
    names = all;
    const shown = names.slice(0, most);
    node.hidden = !shown.length;
    more.hidden = names.length <= most;
    more.textContent = `Show all ${names.length}`;
    if (drawn !== JSON.stringify(shown)) {
      drawn = JSON.stringify(shown);
      charts = shown.map((name) => makeChart(store, name));
      fill(grid, charts.map((chart, index) => el("div", el("h3", { title: shown[index] }, shown[index]), chart.node)));
    }
    charts.forEach((chart) => chart.draw());
  }
  return { node, update };
}

export function parameters(store) {
  const fitted = () => store.names.filter((name) => Object.hasOwn(store.analysis?.effects ?? {}, name));
  const importances = importanceChart(store, () => fitted().slice(0, 15));
  const effects = tiles("Each parameter's effect", store, effectChart,
    "The expected value, with a 90% band, as one parameter varies and the others stay as recommended (the dashed line).");
  let grid, asked = 0;
  const map = mapChart(store, () => grid), pickers = el("div.row"), trouble = note();
  const mapCard = card(null, el("div.row", el("h2", "Two parameters"), pickers), trouble, map.node);
  const top = el("div.split", mapCard, card("Importance", note("The share of the variation over the whole space that each one drives."), importances.node));
  const waiting = card(null), doubt = card(null, el("p.error", "No setting stands out from the noise yet, so these plots may show nothing but chance."));

  async function drawMap() {
    const names = fitted(), ticket = ++asked;
    const x = names.includes(address.get("x")) ? address.get("x") : names[0];
    const others = names.filter((name) => name !== x), y = others.includes(address.get("y")) ? address.get("y") : others[0];
    const picker = (axis, options, chosen) => select(axis, options, chosen, (name) => {
      address.set({ x, y, [axis]: name });
      drawMap();
    });
    const focused = [...pickers.children].findIndex((label) => label.contains(document.activeElement));
    fill(pickers, picker("x", names, x), picker("y", others, y)).children[focused]?.control.focus();
    const answer = await get(`${store.path}/map`, { x, y }).catch((error) => error);
    if (ticket !== asked) return;
    map.node.hidden = answer instanceof Error;
    trouble.textContent = answer.message ?? "Yellow is best. The other parameters stay as recommended.";
    grid = { ...answer, names: [x, y] };
    map.draw();
  }

  return {
    nodes: [waiting, doubt, top, effects.node],
    update(what) {
      if (what !== "analysis" && what !== "all") return;
      const names = fitted();
      [waiting.hidden, top.hidden, mapCard.hidden] = [names.length > 0, !names.length, names.length < 2];
      doubt.hidden = !names.length || store.best.gain?.evident !== false || store.best.gain.over === "baseline";
      const why = store.study.algorithm.paired ? "A paired study's results are differences, so it has no such plots." : "These plots need at least five results that differ.";
      fill(waiting, note(store.analysis ? why : "Fitting the network…"));
      importances.draw();
      effects.update(names);
      if (names.length > 1) drawMap();
    },
  };
}
