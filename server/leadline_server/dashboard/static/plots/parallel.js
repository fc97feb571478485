// Parallel coordinates. Dragging along an axis brushes it.

import { number } from "../format.js";
import { Chart, axis, clamp, colour, parameterAxis, robustRange, thinned } from "./chart.js";

// For the value and each parameter: its axis, and a trial's place on it. Keys are the table's.
export function dimensions(store) {
  const found = new Map();
  for (const name of store.names) {
    const parameter = store.study.space[name], [options, place] = parameterAxis(parameter, { name });
    let at = (trial) => place(trial.params[name]);
    if (parameter.log) { // ECharts cannot brush a log axis
      Object.assign(options, { type: "value", min: Math.log10(parameter.low), max: Math.log10(parameter.high) });
      options.axisLabel.formatter = (power) => number(10 ** power, 2);
      at = (trial) => (name in trial.params ? Math.log10(trial.params[name]) : undefined);
    }
    found.set(`params.${name}`, { options, at });
  }
  const values = store.results.map((trial) => trial.value);
  const range = values.length ? robustRange(values, store.sign) : [0, 1];
  const at = (trial) => (trial.value === null ? undefined : clamp(trial.value, range));
  return found.set("value", { options: axis({ name: "value", min: range[0], max: range[1], splitNumber: 4 }), at, range });
}

// `brushes` maps a dimension's key to its intervals.
export function parallelChart(store, brushes, brushed) {
  let keys = [], restoring = false;
  const options = (width) => {
    const all = dimensions(store), room = Math.max(2, Math.floor(width / (width < 500 ? 80 : 105)) - 1);
    const params = [...all.keys()].slice(0, -1);
    const shown = params.filter((key, rank) => rank < room || brushes[key]);
    keys = [...shown, "value"];
    const ranked = store.results.sort((a, b) => store.sign * (b.value - a.value)); // the best on top
    const lines = [...thinned(ranked.slice(0, -50), 500), ...ranked.slice(-50)];
    const shades = [colour("best"), colour("accent"), colour("faint")], [min, max] = all.get("value").range;
    return {
      parallel: { left: 34, right: 56, top: 34, bottom: 12 },
      parallelAxis: keys.map((key, dim) => ({
        ...all.get(key).options, dim, id: key, nameLocation: "end", nameGap: 16, nameTruncate: { maxWidth: dim && width >= 500 ? 96 : 68 }, splitLine: { show: false },
        axisLine: { lineStyle: { color: colour("muted") } }, areaSelectStyle: { width: 22 }, realtime: false,
        axisLabel: { ...all.get(key).options.axisLabel, width: 60, overflow: "truncate", color: colour("text"), textBorderColor: colour("card"), textBorderWidth: 3 },
      })),
      visualMap: { show: false, min, max, dimension: keys.length - 1, inRange: { color: store.sign > 0 ? shades : shades.toReversed() } },
      series: {
        type: "parallel", progressive: 0, inactiveOpacity: 0.03, activeOpacity: 0.9, lineStyle: { width: 1, opacity: 0.55 },
        data: lines.map((trial) => keys.map((key) => all.get(key).at(trial) ?? null)),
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
      restoring = false;
    },
  });
}
