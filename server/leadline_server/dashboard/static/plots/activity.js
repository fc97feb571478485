// Who ran what and when, and how trials learned along the way.

import { duration, number } from "../format.js";
import { Chart, axis, colour, robustRange, stateColour } from "./chart.js";
import { describe } from "./history.js";

export const TIMELINE_TRIALS = 2000;

export const timelineChart = (store) => new Chart("When each worker ran its trials", () => {
  const trials = store.trials.filter((trial) => trial.started_at).slice(-TIMELINE_TRIALS);
  const worker = (trial) => trial.worker ?? "unnamed";
  const workers = [...new Set(trials.map(worker))].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const lanes = new Map(workers.map((name, lane) => [name, lane]));
  const end = (trial) => trial.finished_at ?? Math.max(Date.now() / 1000, trial.started_at);
  const colours = Object.fromEntries([...new Set(trials.map((trial) => trial.state))].map((state) => [state, stateColour(state)]));
  return {
    xAxis: axis({ type: "time", splitNumber: 4, axisLabel: { formatter: { millisecond: "{HH}:{mm}:{ss}.{SSS}", day: "{MMM} {d}" } } }),
    yAxis: axis({ type: "category", inverse: true, data: workers }),
    series: {
      type: "custom", progressive: 0, encode: { x: [0, 1], y: 2 },
      data: trials.map((trial) => [1000 * trial.started_at, 1000 * end(trial), lanes.get(worker(trial))]),
      renderItem({ dataIndex }, { value, coord, size }) {
        const [[x, y], [right]] = [0, 1].map((side) => coord([value(side), value(2)]));
        const height = Math.max(1, Math.min(22, 0.7 * size([0, 1])[1]));
        const shape = { x, y: y - height / 2, width: Math.max(1, right - x - 1), height };
        return { type: "rect", shape, style: { fill: colours[trials[dataIndex].state], opacity: 0.65 } };
      },
    },
    tooltip({ dataIndex }) {
      const trial = trials[dataIndex];
      return `${worker(trial)}, ${duration(end(trial) - trial.started_at)}\n${describe(trial)}`;
    },
  };
});

export const curvesChart = (store, curves) => new Chart("Learning curves", () => {
  const [min, max] = robustRange(curves().flatMap((curve) => curve.values), store.sign);
  const best = store.best?.observed?.trial;
  return {
    xAxis: axis({ name: "step", min: "dataMin", max: "dataMax", minInterval: 1, splitLine: { show: false } }),
    yAxis: axis({ min, max, axisLabel: { showMinLabel: false, showMaxLabel: false } }),
    series: curves().map(({ trial, state, steps, values }) => ({
      name: `Trial ${trial} (${state})`, type: "line", symbol: "circle", symbolSize: 3, z: trial === best ? 3 : 2,
      color: trial === best ? colour("best") : stateColour(state), itemStyle: { opacity: 0.4 },
      lineStyle: trial === best ? { width: 3 } : { width: 1, opacity: 0.45 }, data: steps.map((step, index) => [step, values[index]]),
    })),
    tooltip: ({ seriesName, value }) => `${seriesName}\n${number(value[1])} at step ${value[0]}`,
  };
});
