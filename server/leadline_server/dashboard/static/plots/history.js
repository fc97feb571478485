// Every result in turn, with the best so far; and several studies' best so far, overlaid.

import { digitsFor, number, setting } from "../format.js";
import { Chart, axis, clamp, colour, robustRange, stateColour, thinned } from "./chart.js";

const PALETTE = ["#3b8be0", "#e8871e", "#2fa772", "#d6508a", "#8b6fe0", "#1fb0c0", "#a5932a", "#8792a2"];
const trialAxis = (options) => axis({ name: "trial", min: 0, minInterval: 1, splitLine: { show: false }, ...options });
export const legend = (options) => ({ top: 0, type: "scroll", textStyle: { color: colour("muted") }, itemHeight: 9, itemWidth: 14, ...options });
export const GRID = { left: 4, right: 14, top: 36, bottom: 4, outerBoundsMode: "same" };

export function describe(trial) {
  const params = Object.entries(trial.params).map(([name, value]) => `${name} = ${setting(value)}`);
  const outcome = trial.state === "complete" ? number(trial.value) : (trial.failure?.slice(0, 200) ?? trial.stop_reason ?? trial.state);
  return [`Trial ${trial.number}: ${outcome}`, ...params.slice(0, 10)].join("\n");
}

export const historyChart = (store, log) => new Chart("Each trial's value, and the best so far", () => {
  const { results, sign } = store, records = [];
  for (const trial of results.filter((trial) => trial.feasible)) {
    if (!records.length || sign * trial.value < sign * records.at(-1).value) records.push(trial);
  }
  const range = results.length ? robustRange(results.map((trial) => trial.value), sign, log()) : [0, 1];
  const worst = range[sign > 0 ? 1 : 0], last = store.trials.length - 1;
  const beyond = (trial) => sign * trial.value > sign * worst + 1e-9 * Math.abs(worst);
  const shown = [...thinned(results, 5000), ...records];
  const dots = (name, trials, color, style) => ({
    name, type: "scatter", symbolSize: results.length > 500 ? 4 : 7, itemStyle: { color: colour(color), opacity: 0.65 },
    data: trials.map((trial) => [trial.number, clamp(trial.value, range)]), ...style,
  });
  const steps = [...records, { ...records.at(-1), number: last }].map((trial) => [trial.number, clamp(trial.value, range)]);
  const series = [
    dots("result", shown.filter((trial) => !beyond(trial) && trial.feasible), "accent", { large: true }),
    dots("breaks a constraint", shown.filter((trial) => !beyond(trial) && !trial.feasible), "faint", { large: true }),
    dots("off the scale", shown.filter(beyond), "muted", { symbol: "triangle", symbolRotate: sign > 0 ? 0 : 180 }),
    ...["failed", "pruned"].map((state) => {
      const data = thinned(store.trials.filter((trial) => trial.state === state), 1000).map((trial) => [trial.number, 0]);
      // They have no value, so they go on a hidden axis, as ticks along the bottom.
      return { name: state, type: "scatter", yAxisIndex: 1, symbol: "rect", symbolSize: [2, 10], color: stateColour(state), data };
    }),
    { name: "best so far", type: "line", step: "end", symbol: "none", color: colour("best"), data: records.length && !store.study.algorithm.paired ? steps : [] },
  ];
  return {
    grid: GRID, legend: legend(), xAxis: trialAxis({ max: Math.max(last, 1) }),
    yAxis: [axis({ type: log() ? "log" : "value", show: results.length > 0, digits: digitsFor(range) }), { show: false, min: 0, max: 1 }],
    series: series.filter((each) => each.data.length),
    tooltip: ({ value }) => describe(store.trials[value[0]]),
  };
});

export const overlayChart = (trends, log) => new Chart("The best value so far in each chosen study", () => ({
  color: PALETTE, grid: GRID, legend: legend(), xAxis: trialAxis(), yAxis: axis({ type: log() ? "log" : "value" }),
  series: trends().map(([name, { trials, values }]) => ({
    name, type: "line", step: "end", symbolSize: 5, data: trials.map((trial, index) => [trial, values[index]]),
  })),
  tooltip: ({ seriesName, value }) => `${seriesName}\n${number(value[1])} by trial ${value[0]}`,
}));
