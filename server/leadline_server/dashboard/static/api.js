// Calls to the public API, and the session that they are made in.

const STORED_KEY = `leadline-session ${document.baseURI}`;

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export async function call(path, { method = "GET", query = {}, headers = {}, body } = {}) {
  const session = { "Leadline-Session": localStorage.getItem(STORED_KEY) ?? "" };
  const response = await fetch(`v1/${path}?${new URLSearchParams(query)}`, {
    method, headers: { ...session, ...headers }, cache: "no-store", body: JSON.stringify(body),
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  throw new Refusal(response.status, problem.detail);
}

export const get = async (path, query) => (await call(path, { query })).json();

// JavaScript's own numbers would turn the choice 1.0 into 1.
export const parseExactly = (text) => JSON.parse(text, (_, value, { source }) => (typeof value === "number" ? JSON.rawJSON(source) : value));
export const signedIn = () => localStorage.getItem(STORED_KEY) !== null;

export async function signIn(token) {
  const response = await call("session", { method: "POST", headers: { Authorization: `Bearer ${token}` } });
  localStorage.setItem(STORED_KEY, (await response.json()).key);
}

export async function signOut() {
  await call("session", { method: "DELETE" }).catch(() => {}); // without its key, it is over anyway
  localStorage.removeItem(STORED_KEY);
  location.reload();
}

// Runs `refresh` again and again while the page is in view. The slower it is, the less often,
// so that watching a study takes little from its workers.
export async function keepFresh(refresh, { pause, patience = 4 }) {
  const trouble = document.querySelector("#trouble");
  for (;;) {
    const start = performance.now();
    let took = 0;
    try {
      await refresh();
      took = performance.now() - start;
      trouble.textContent = "";
    } catch (error) {
      if (error.status === 401) return signOut();
      trouble.textContent = error instanceof Refusal ? error.message : "The server is not answering. Trying again…";
      if (!(error instanceof Refusal)) console.error(error);
    }
    await new Promise((done) => setTimeout(done, Math.max(pause, Math.min(patience * took, 30_000))));
    await new Promise(requestAnimationFrame); // which waits while the page is hidden
  }
}
