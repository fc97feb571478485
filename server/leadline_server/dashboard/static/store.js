// One study as the page knows it. After the first load, only changed trials are fetched.

import { call, get, keepFresh, parseExactly } from "./api.js";

const FIRST_PAGE = 5000, PAGE = 10_000;
const edits = ({ counts, space, constraints, assumed }) => JSON.stringify([counts.void, space, constraints, assumed]);

export class Store {
  trials = []; // by number
  loading = true;
  #revision = 0;
  #explained;
  #refreshing = Promise.resolve();
  #explaining = Promise.resolve();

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

  // Changes the study, and shows the change at once.
  async send(method, path, body) {
    await call(`${this.path}${path}`, { method, body, headers: { "Leadline-Study-Id": this.study.id } });
    await this.#refresh();
  }

  #refresh() {
    return (this.#refreshing = this.#refreshing.catch(() => {}).then(() => this.#load()));
  }

  async #load() {
    const first = !this.study;
    const study = await get(this.path).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    if (!study) return this.changed("missing");
    if (!first && study.id !== this.study.id) return location.reload();
    if (!first && String(study.constraints) !== String(this.study.constraints)) this.#revision = 0; // who is feasible has changed
    const edited = !first && edits(study) !== edits(this.study);
    this.study = study;
    if (study.revision === this.#revision && !this.loading) return;
    let after = -1;
    do {
      const page = await get(`${this.path}/table`, { after, since: this.#revision, limit: after < 0 ? FIRST_PAGE : PAGE });
      this.#take(page.columns);
      if (after < 0 && page.next !== null) this.changed("trials");
      after = page.next;
    } while (after !== null);
    this.#revision = study.revision; // not the table's, which may be newer than this study
    if (this.loading) keepFresh(() => this.#explain(), { pause: 2500, patience: 20 });
    this.loading = false;
    this.changed("trials");
    if (this.trials[this.best?.recommended?.trial]?.state === "void") {
      this.best = this.#explained = undefined;
      this.changed("best");
    }
    if (edited) this.#explain().catch(() => {}); // the next poll may be 30 s away, and reports any fault
  }

  #take(columns) {
    const fields = Object.keys(columns);
    columns.number.forEach((number, row) => {
      const trial = (this.trials[number] = {});
      for (const field of fields) trial[field] = columns[field][row];
    });
  }

  #explain() {
    return (this.#explaining = this.#explaining.catch(() => {}).then(() => this.#loadAnswer()));
  }

  async #loadAnswer() {
    const { complete, failed, pruned } = this.study.counts;
    const version = String([complete, failed, pruned, edits(this.study)]);
    if (version === this.#explained) return;
    const text = await (await call(`${this.path}/best`)).text();
    this.best = JSON.parse(text);
    this.exactBest = () => parseExactly(text);
    this.changed("best");
    this.analysis = await get(`${this.path}/analysis`);
    this.#explained = version;
    this.changed("analysis");
  }
}
