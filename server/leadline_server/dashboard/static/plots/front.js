// Every result over two objectives, with the front's expected values and their intervals.

import { number } from "../format.js";
import { Chart, axis, clamp, colour, robustRange, thinned } from "./chart.js";
import { GRID, describe, legend } from "./history.js";

export const frontChart = (store, pair, logs) => new Chart("Results and the Pareto front, over two objectives", () => {
  const names = pair(), results = thinned(store.results, 4000), { front, recommended } = store.best;
  const expected = (point) => names.map((name) => point.metrics[name].value);
  const [x, y] = names.map((name, index) => {
    const values = results.map((trial) => trial.metrics[name]), onFront = front.map((point) => expected(point)[index]);
    const log = logs() && [...values, ...onFront].every((value) => value > 0);
    const ends = [...robustRange([...values, ...onFront], store.study.objectives[name] === "minimize" ? 1 : -1, log), ...onFront];
    return { name, log, range: [Math.min(...ends), Math.max(...ends)] };
  });
  const within = ([across, up]) => [clamp(across, x.range), clamp(up, y.range)];
  const bars = front.flatMap((point) => {
    const [across, up] = expected(point), [wide, tall] = names.map((name) => point.metrics[name].interval);
    return wide && tall ? [wide.map((end) => within([end, up])), tall.map((end) => within([across, end]))] : [];
  });
  const dots = (name, trials, color) => (trials.length ? [{
    name, type: "scatter", symbolSize: 6, itemStyle: { color: colour(color), opacity: 0.55 },
    data: trials.map((trial) => [...within(names.map((name) => trial.metrics[name])), trial.number]),
  }] : []);
  const marks = (name, points, style) => ({ name, type: "scatter", color: colour("best"), data: points.map((point) => [...expected(point), point.trial]), ...style });
  const [xAxis, yAxis] = [x, y].map(({ name, log }) => axis({ name, type: log ? "log" : "value", nameGap: name === x.name ? 26 : 44 }));
  return {
    grid: GRID, legend: legend(), xAxis, yAxis,
    series: [
      ...dots("result", results.filter((trial) => trial.feasible), "accent"),
      ...dots("breaks a constraint", results.filter((trial) => !trial.feasible), "faint"),
      { name: "front", type: "line", symbol: "none", silent: true, color: colour("best"), lineStyle: { width: 1, opacity: 0.45 }, data: bars.flatMap((bar) => [...bar, [null, null]]) },
      marks("front", front, { symbolSize: 9 }),
      marks("recommended", [recommended], { symbol: "diamond", symbolSize: 16, color: colour("good") }),
    ],
    tooltip: ({ seriesName, value }) => {
      const trial = store.trials[value[2]];
      const values = names.map((name, index) => `${name}: ${number(["front", "recommended"].includes(seriesName) ? value[index] : trial.metrics[name])}`);
      return [...values, trial ? describe(trial) : "Not tried itself"].join("\n");
    },
  };
});
