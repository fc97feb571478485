// What every plot shares: ECharts, the page's colours, axes and tooltips.

import { el } from "../dom.js";
import { choiceLabels, digitsFor, number } from "../format.js";
import * as echarts from "../vendor/echarts.esm.min.js";

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
export const stateColour = (state) =>
  colour({ complete: "accent", failed: "bad", running: "good" }[state] ?? "muted");

const mounted = new Set();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => mounted.forEach((chart) => chart.draw()));

export class Chart {
  #echart;

  // `options` is called for each drawing. `label` is for those who cannot see it.
  constructor(label, options, events = {}) {
    this.node = el("div.chart", { role: "img", "aria-label": label });
    Object.assign(this, { options, events });
  }

  draw() {
    if (!this.node.isConnected || !this.node.clientWidth) return;
    if (!this.#echart) this.#mount();
    const { tooltip, ...options } = this.options(this.node.clientWidth);
    this.#echart.setOption({
      animation: false,
      textStyle: { fontFamily: "system-ui, sans-serif" },
      grid: { left: 4, right: 14, top: 12, bottom: 4, outerBoundsMode: "same" },
      tooltip: tooltip && {
        confine: true, backgroundColor: colour("card"), borderColor: colour("line"), textStyle: { color: colour("text") },
        // An element, because ECharts would read a string as markup.
        formatter: (item) => el("div.tip", tooltip(item)),
      },
      ...options,
    }, true);
    this.events.drawn?.(this.#echart);
  }

  #mount() {
    const echart = (this.#echart = echarts.init(this.node));
    for (const [name, handler] of Object.entries(this.events)) echart.on(name, handler);
    mounted.add(this);
    const observer = new ResizeObserver(() => {
      if (!this.node.isConnected) {
        observer.disconnect();
        mounted.delete(this);
        echart.dispose();
      } else if (this.node.clientWidth && (this.node.clientWidth !== echart.getWidth() || this.node.clientHeight !== echart.getHeight())) {
        echart.resize();
        this.draw();
      }
    });
    observer.observe(this.node);
  }
}

export function axis({ axisLabel, digits = 4, ...options } = {}) {
  const line = { lineStyle: { color: colour("line") } };
  const numeric = options.type !== "category";
  return {
    scale: true, nameLocation: "middle", nameGap: 26, nameTextStyle: { color: colour("muted") }, nameTruncate: { maxWidth: 240 },
    axisLine: { ...line, onZero: false }, axisTick: { show: false }, splitLine: { ...line, show: numeric },
    axisLabel: {
      color: colour("muted"), hideOverlap: true,
      ...(numeric ? { formatter: (value) => number(value, digits) } : { width: 90, overflow: "truncate" }),
      ...axisLabel,
    },
    ...options,
  };
}

// An axis for a parameter, and where a setting falls on it.
export function parameterAxis(parameter, options = {}) {
  if (!parameter.choices) {
    const range = { type: parameter.log ? "log" : "value", min: parameter.low, max: parameter.high };
    return [axis({ ...range, splitNumber: 3, digits: digitsFor([parameter.low, parameter.high]), ...options }), (value) => value];
  }
  const levels = new Map(parameter.choices.map((choice, level) => [JSON.stringify(choice), level]));
  const data = choiceLabels(parameter.choices);
  const axisLabel = data.length > 8 ? {} : { interval: 0, hideOverlap: false, width: Math.min(90, 200 / data.length) };
  return [axis({ type: "category", data, axisLabel, ...options }), (value) => levels.get(JSON.stringify(value))];
}

// The range to show, leaving out values far to the bad side, such as diverged runs.
export function robustRange(values, sign, log = false) {
  const sorted = Float64Array.from(values, (value) => sign * (log ? Math.log(value) : value)).sort();
  const at = (share) => sorted[Math.floor(share * (sorted.length - 1))];
  const reach = Math.min(5 * (at(0.8) - at(0)) || Infinity, 200 * (at(0.4) - at(0)) || Infinity);
  const worst = sorted.findLast((value) => value <= at(0) + reach);
  return [sign * at(0), sign * worst].map((value) => (log ? Math.exp(value) : value)).sort((a, b) => a - b);
}

export const clamp = (value, [low, high]) => Math.min(Math.max(value, low), high);

// An even sample, for plots that would choke on every trial.
export function thinned(items, most) {
  if (items.length <= most) return items;
  return Array.from({ length: most }, (_, index) => items[Math.floor((index * items.length) / most)]);
}
