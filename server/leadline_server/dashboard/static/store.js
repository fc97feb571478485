// One study as the page knows it. After the first load, only changed trials are fetched.

import { call, get, keepFresh } from "./api.js";

const FIRST_PAGE = 5000, PAGE = 10_000;

export class Store {
  trials = []; // by number
  loading = true;
  #revision = 0;
  #explained;

  constructor(name, changed) {
    this.path = `studies/${encodeURIComponent(name)}`;
    this.changed = changed;
    keepFresh(() => this.#refresh(), { pause: 1500 });
  }

  get sign() { return this.study.direction === "minimize" ? 1 : -1; }
  get results() { return this.trials.filter((trial) => trial.state === "complete"); }
  get range() { return this.results.reduce(([low, high], { value }) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]); }

  // The parameters, the most important first once that is known.
  get names() {
    const ranks = this.analysis?.importances ?? {};
    return Object.keys(this.study.space).sort((a, b) => (ranks[b] ?? 0) - (ranks[a] ?? 0));
  }

  async #refresh() {
    const first = !this.study;
    const study = await get(this.path).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    if (!study) return this.changed("missing");
    if (!first && study.id !== this.study.id) return location.reload();
    this.study = study;
    if (study.revision === this.#revision && !this.loading) return;
    let after = -1, revision;
    do {
      const page = await get(`${this.path}/table`, { after, since: this.#revision, limit: after < 0 ? FIRST_PAGE : PAGE });
      revision ??= page.revision;
      this.#take(page.columns);
      if (after < 0 && page.next !== null) this.changed("trials");
      after = page.next;
    } while (after !== null);
    this.#revision = revision;
    if (this.loading) keepFresh(() => this.#explain(), { pause: 2500, patience: 20 });
    this.loading = false;
    this.changed("trials");
  }

  #take(columns) {
    const fields = Object.keys(columns);
    columns.number.forEach((number, row) => {
      const trial = (this.trials[number] = {});
      for (const field of fields) trial[field] = columns[field][row];
    });
  }

  async #explain() {
    const { counts, space } = this.study;
    const version = JSON.stringify([counts.complete, counts.failed, counts.pruned, counts.void, space]);
    if (version === this.#explained) return;
    const text = await (await call(`${this.path}/best`)).text();
    this.best = JSON.parse(text);
    // For copying: JavaScript's own numbers would turn 1.0 into 1.
    const exact = (_, value, { source }) => (typeof value === "number" ? JSON.rawJSON(source) : value);
    this.exactParams = () => JSON.parse(text, exact).recommended.params;
    this.changed("best");
    this.analysis = await get(`${this.path}/analysis`);
    this.#explained = version;
    this.changed("analysis");
  }
}
