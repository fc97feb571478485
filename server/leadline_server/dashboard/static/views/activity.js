// The timeline, and learning curves where trials report steps.

import { get } from "../api.js";
import { card, note } from "../dom.js";
import { count } from "../format.js";
import { TIMELINE_TRIALS, curvesChart, timelineChart } from "../plots/activity.js";

export function activity(store) {
  let curves = [], fetching = false, stale = false;
  const timeline = timelineChart(store), learning = curvesChart(store, () => curves), caption = note();
  const curvesCard = card("Learning curves", note("The best trials and the latest. The thick line is the best observed."), learning.node);
  curvesCard.hidden = true;

  async function drawCurves() {
    stale = true;
    while (stale && !fetching) {
      [fetching, stale] = [true, false];
      ({ curves } = await get(`${store.path}/curves`).finally(() => (fetching = false)));
      curvesCard.hidden = !curves.length;
      learning.draw();
    }
  }

  return {
    nodes: [card("Timeline", caption, timeline.node), curvesCard],
    update(what) {
      if (what === "best") learning.draw();
      if (what !== "trials" && what !== "all") return;
      const started = store.trials.filter((trial) => trial.started_at).length;
      const which = started > TIMELINE_TRIALS ? `The latest ${count(TIMELINE_TRIALS)} trials` : "Trials";
      caption.textContent = started ? `${which} by worker: blue complete, green running, red failed, grey pruned.` : "No trial has been handed out yet.";
      timeline.node.hidden = !started;
      timeline.draw();
      drawCurves();
    },
  };
}
