// Parallel coordinates. Dragging along an axis brushes it.

import { digitsFor } from "../format.js";
import { Chart, axis, clamp, colour, parameterAxis, robustRange, thinned } from "./chart.js";

// For the value and each parameter: its axis, and a trial's place on it. Keys are the table's.
// A trial that lacks a parameter, or lies outside an edited range, goes to a slot of its own.
function dimension(name, parameter, anyOutside) {
  const [options, place] = parameterAxis(parameter, { name, axisLabel: {} });
  const scale = parameter.log ? Math.log10 : (value) => value; // ECharts cannot brush a log axis
  const [low, high] = parameter.choices ? [0, parameter.choices.length - 1] : [parameter.low, parameter.high].map(scale);
  const where = (trial) => (Object.hasOwn(trial.params, name) ? scale(place(trial.params[name])) : NaN);
  const inside = (trial) => where(trial) >= low && where(trial) <= high, spare = anyOutside(inside);
  const slot = parameter.choices ? high + 1 : low - (high - low || 1) / 8;
  if (parameter.choices) options.data = spare ? [...options.data, "n/a"] : options.data;
  else {
    const label = options.axisLabel.formatter;
    Object.assign(options, { type: "value", min: spare ? slot : low, max: high });
    options.axisLabel.formatter = (at) => (at >= low - 1e-9 * (high - low) ? label(parameter.log ? Number((10 ** at).toPrecision(3)) : at) : at <= slot + 1e-6 * (high - low) ? "n/a" : "");
  }
  return { options, at: (trial) => (inside(trial) ? where(trial) : slot) };
}

export function dimensions(store) {
  const sample = thinned(store.trials, 2000), anyOutside = (inside) => !sample.every(inside);
  const found = new Map(store.names.map((name) => [`params.${name}`, dimension(name, store.study.space[name], anyOutside)]));
  const values = store.results.map((trial) => trial.value);
  const range = values.length ? robustRange(values, store.sign) : [0, 1];
  const at = (trial) => (trial.value === null ? undefined : clamp(trial.value, range));
  return found.set("value", { options: axis({ name: Object.keys(store.study.objectives ?? {})[0] ?? "result", digits: digitsFor(range), min: range[0], max: range[1], splitNumber: 4 }), at, range });
}

// `brushes` maps a dimension's key to its intervals.
export function parallelChart(store, brushes, brushed) {
  let keys = [], restoring = false;
  const options = (width) => {
    const all = dimensions(store), room = Math.max(2, Math.floor(width / (width < 500 ? 80 : 105)) - 1);
    const params = [...all.keys()].slice(0, -1);
    const shown = params.filter((key, rank) => rank < room || brushes[key]);
    keys = [...shown, "value"];
    const ranked = store.results.sort((a, b) => a.feasible - b.feasible || store.sign * (b.value - a.value)); // the best on top
    const lines = [...thinned(ranked.slice(0, -50), 500), ...ranked.slice(-50)];
    const shades = [colour("best"), colour("accent"), colour("faint")];
    const feasible = ranked.filter((trial) => trial.feasible).map((trial) => trial.value);
    const [min, max] = feasible.length ? robustRange(feasible, store.sign) : [0, 1];
    return {
      parallel: { left: 34, right: 66, top: 34, bottom: 12 },
      parallelAxis: keys.map((key, dim) => ({
        ...all.get(key).options, dim, id: key, nameLocation: "end", nameGap: 16, nameTruncate: { maxWidth: dim && width >= 500 ? 84 : 68 }, splitLine: { show: false },
        axisLine: { lineStyle: { color: colour("muted") } }, areaSelectStyle: { width: 22, color: `${colour("accent")}40`, borderColor: colour("accent") }, realtime: false,
        axisLabel: { ...all.get(key).options.axisLabel, width: 60, overflow: "truncate", color: colour("text"), textBorderColor: colour("card"), textBorderWidth: 3 },
      })),
      visualMap: { show: false, min, max, dimension: keys.length - 1, inRange: { color: store.sign > 0 ? shades : shades.toReversed() } },
      series: {
        type: "parallel", progressive: 0, inactiveOpacity: 0.03, activeOpacity: 0.9, lineStyle: { width: 1, opacity: 0.55 },
        data: lines.map((trial) => ({
          value: keys.map((key) => all.get(key).at(trial) ?? null),
          ...(!trial.feasible && { visualMap: false, lineStyle: { color: colour("faint"), type: "dashed" } }),
        })),
      },
    };
  };
  return new Chart("Parallel coordinates of the results. The filter box does the same by keyboard.", options, {
    axisareaselected({ parallelAxisId, intervals }) {
      if (restoring) return;
      if (intervals.length) brushes[parallelAxisId] = intervals;
      else delete brushes[parallelAxisId];
      brushed();
    },
    drawn(echart) {
      restoring = true;
      keys.forEach((key, parallelAxisIndex) => {
        if (brushes[key]) echart.dispatchAction({ type: "axisAreaSelect", parallelAxisIndex, intervals: brushes[key] });
      });
      // The action stores the brush, but only a further update paints it.
      if (Object.keys(brushes).length) echart.setOption({});
      restoring = false;
    },
  });
}
