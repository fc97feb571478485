// What the fitted network says about parameters, and where a convex study has moved them.

import { between, digitsFor, number, setting } from "../format.js";
import { Chart, axis, colour, parameterAxis } from "./chart.js";

export const importanceChart = (store, names) => new Chart("How much each parameter matters", () => ({
  xAxis: axis({ min: 0, max: 1, splitNumber: 4, axisLabel: { formatter: (share) => `${Math.round(100 * share)}%` } }),
  yAxis: axis({ type: "category", inverse: true, data: names(), axisLabel: { width: 110, interval: 0, hideOverlap: false } }),
  series: { type: "bar", barMaxWidth: 20, color: colour("accent"), data: names().map((name) => store.analysis.importances[name]) },
  tooltip: ({ name, value }) => `${name}\n${(100 * value).toFixed(1)}%`,
}));

export const effectChart = (store, name) => new Chart(`The effect of ${name}`, () => {
  const parameter = store.study.space[name], [xAxis, place] = parameterAxis(parameter);
  const { settings, values, low, high } = store.analysis.effects[name];
  const along = (ys) => settings.map((x, index) => [place(x), ys[index]]);
  const chosen = place(store.best.recommended?.params[name]);
  const apart = parameter.type === "categorical";
  const band = {
    type: "custom", silent: true, data: along(low).map((point, index) => [...point, high[index]]), encode: { x: 0, y: [1, 2] },
    renderItem({ dataIndex: index }, { coord }) {
      const next = apart ? index : Math.min(index + 1, settings.length - 1), width = apart ? 6 : 0;
      const corner = (at, ys, shift) => coord([place(settings[at]), ys[at]]).map((pixel, axis) => (axis ? pixel : Math.round(pixel) + shift));
      const points = [corner(index, low, -width), corner(next, low, width), corner(next, high, width), corner(index, high, -width)];
      return { type: "polygon", shape: { points }, style: { fill: colour("faint"), opacity: 0.7 } };
    },
  };
  const line = {
    type: apart ? "scatter" : "line", z: 3, color: colour("accent"), symbol: "circle", symbolSize: apart ? 9 : 3, data: along(values),
    markLine: chosen === undefined ? undefined : {
      silent: true, symbol: "none", label: { show: false }, precision: -1, lineStyle: { color: colour("best") }, data: [{ xAxis: chosen }],
    },
  };
  // One scale for all, so that a slight effect looks slight.
  const all = Object.values(store.analysis.effects).flatMap((effect) => effect.values);
  const [least, most] = [Math.min(...all), Math.max(...all)], pad = (most - least) / 10;
  const ends = { min: least - pad, max: most + pad, axisLabel: { showMinLabel: false, showMaxLabel: false } };
  band.clip = true;
  return {
    xAxis, yAxis: axis({ splitNumber: 3, digits: digitsFor([least, most]), ...ends }), series: [band, line],
    tooltip: ({ dataIndex: i }) => `${name} = ${setting(settings[i])}\n${number(values[i])} (${between([low[i], high[i]])})`,
  };
});

export const mapChart = (store, current) => new Chart("The expected value over two parameters", () => {
  const { names: [xName, yName], x, y, values } = current();
  const cells = values.flatMap((row, j) => row.map((value, i) => [i, j, value])).filter((cell) => cell[2] !== null);
  const sorted = cells.map((cell) => cell[2]).sort((a, b) => a - b), labels = (list) => list.map((value) => setting(value, 3));
  const shades = ["#fde725", "#5ec962", "#21918c", "#3b528b", "#440154"];
  return {
    grid: { left: 4, right: 14, top: 44, bottom: 4, outerBoundsMode: "same" },
    xAxis: axis({ type: "category", name: xName, data: labels(x) }),
    yAxis: axis({ type: "category", name: yName, data: labels(y), axisLabel: { interval: Math.floor(y.length / 9) } }),
    visualMap: {
      min: sorted[0] ?? 0, max: sorted.at(-1) ?? 1, text: [sorted.at(-1), sorted[0]].map((end) => number(end, digitsFor([sorted[0], sorted.at(-1)]))), hoverLink: false,
      inRange: { color: store.sign > 0 ? shades : shades.toReversed() }, textStyle: { color: colour("muted") },
      orient: "horizontal", top: 0, left: "center", itemWidth: 10,
    },
    series: { type: "heatmap", data: cells, progressive: 0 },
    tooltip: ({ value: [i, j, value] }) => `${xName} = ${setting(x[i])}\n${yName} = ${setting(y[j])}\n${number(value)}`,
  };
});

export const pathChart = (store, name) => new Chart(`The estimate of ${name}, trial by trial`, () => {
  const [yAxis, place] = parameterAxis(store.study.space[name]), { path } = store.analysis;
  return {
    xAxis: axis({ min: 0, splitNumber: 3, splitLine: { show: false } }), yAxis,
    series: { type: "line", color: colour("accent"), symbol: "circle", symbolSize: 3, data: path.map(({ trial, params }) => [trial, place(params[name])]) },
    tooltip: ({ dataIndex }) => `Trial ${path[dataIndex].trial}\n${name} = ${setting(path[dataIndex].params[name])}`,
  };
});
