// The answer, advice, and the history.

import { address, card, checkbox, el, fill, note, table } from "../dom.js";
import { between, digitsFor, flags, number, setting } from "../format.js";
import { historyChart } from "../plots/history.js";
import { pathChart } from "../plots/parameters.js";
import { front } from "./front.js";
import { tiles } from "./parameters.js";

function copyButton(label, text) {
  const button = el("button", label);
  button.onclick = () => {
    // The newer clipboard API is missing on plain HTTP, which clusters often use.
    document.addEventListener("copy", (event) => {
      event.clipboardData.setData("text/plain", text());
      event.preventDefault();
    }, { once: true });
    button.textContent = document.execCommand("copy") ? "Copied" : "Could not copy";
    setTimeout(() => (button.textContent = label), 1500);
  };
  return button;
}

function whyTheyDiffer({ recommended, observed, noise }) {
  if (!observed) return "Values are differences from the baseline, or else from a typical point.";
  const lucky = noise ? `One result is off by about ${number(noise, 2)}, so the best observed may be partly luck.` : "";
  if (recommended.trial === observed.trial) return `The best observed trial is also the one recommended. ${lucky}`;
  const source = recommended.trial === null ? "has not been tried itself" : `is trial ${recommended.trial}`;
  return `${lucky} The recommendation weighs all the results, and ${source}.`;
}

function answer(store) {
  if (!store.best) return note("Working out the answer…");
  const { recommended, summary } = store.best, several = store.best.front.length > 0;
  const observed = several ? null : store.best.observed;
  if (!recommended) return el("p", summary);
  const digits = digitsFor(recommended.interval?.[0] < recommended.interval?.[1] ? recommended.interval : store.range);
  const ranges = recommended.param_intervals;
  const names = Object.keys(store.study.space).filter((name) => name in recommended.params || name in (observed?.params ?? {}));
  const heading = ["Parameter", "Recommended", ranges && "90% interval", observed && `Best observed (trial ${observed.trial})`];
  const rows = names.map((name) => [
    name, el("strong", setting(recommended.params[name]) || "–"), ranges && between(ranges[name]), observed && (setting(observed.params[name]) || "–"),
  ].filter(Boolean));
  return [
    !several && el("div.row",
      el("span.figure", number(recommended.value, digits)),
      el("span.grow", "expected", recommended.interval && ` (90% interval ${between(recommended.interval)})`),
      observed && el("span.muted", `best observed ${number(observed.value, digits)}`)),
    Object.entries(recommended.metrics).map(([name, { value, interval }]) => el("div.row",
      el(several ? "span.figure" : "strong", number(value, 4)),
      el("span.grow", `expected ${name}`, interval?.[0] < interval?.[1] && ` (90% interval ${between(interval)})`))),
    el("p", summary),
    store.study.constraints.length > 0 && note(`Within ${store.study.constraints.join("; ")}`),
    el("div.scroll.short", { tabindex: 0 }, table(".settings", heading.filter(Boolean), rows)),
    !several && note(whyTheyDiffer(store.best)),
  ];
}

export function overview(store) {
  const positive = () => store.results.length > 0 && store.results.every((trial) => trial.value > 0);
  const history = historyChart(store, () => positive() && Boolean(address.get("log")));
  const logAxis = checkbox("Log axis", Boolean(address.get("log")), (on) => {
    address.set({ log: on && "1" });
    history.draw();
  });
  const copy = el("div.row",
    copyButton("Copy JSON", () => JSON.stringify(store.exactBest().recommended.params, null, 2)),
    copyButton("Copy flags", () => flags(store.exactBest().recommended.params)));
  const recommendation = el("div.stack"), advice = el("ul");
  const paths = tiles("Each parameter's path", store, pathChart), tradeOffs = front(store);
  const historyCard = card(null, el("div.row", el("h2", "History"), logAxis), history.node);
  return {
    nodes: [
      el("div.split", card(null, el("div.row", el("h2", "Recommended settings"), copy), recommendation), card("What to do next", advice)),
      tradeOffs.node, historyCard, paths.node,
    ],
    update(what) {
      if (what === "trials" || what === "all") {
        historyCard.hidden = !store.trials.length;
        logAxis.hidden = !positive();
        history.draw();
      }
      if (what === "trials") return;
      tradeOffs.update();
      copy.hidden = !store.best?.recommended;
      fill(recommendation, answer(store));
      const texts = store.analysis?.advice.map(({ text }) => text) ?? ["Working it out…"];
      fill(advice, (texts.length ? texts : ["Start a worker. Advice appears as results come in."]).map((text) => el("li", text)));
      paths.update(store.analysis?.path.length ? store.names : []);
    },
  };
}
