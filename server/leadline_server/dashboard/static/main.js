// Signs in, and opens the page that the address names.

import { signIn, signOut, signedIn } from "./api.js";
import { card, el, fill, note } from "./dom.js";
import { showStudies } from "./views/studies.js";
import { showStudy } from "./views/study.js";

const main = document.querySelector("main");

function open() {
  const button = document.querySelector("#sign-out");
  button.hidden = false;
  button.onclick = signOut;
  const name = location.pathname.slice(new URL(document.baseURI).pathname.length).split("/")[1];
  if (name) showStudy(main, decodeURIComponent(name));
  else showStudies(main);
}

function askForToken(message) {
  const input = el("input", { type: "password", "aria-label": "Token", required: true, autocomplete: "current-password" });
  const onsubmit = (event) => {
    event.preventDefault();
    enter(input.value.trim());
  };
  fill(main, el("div.narrow", card("Sign in",
    note("Open the link that ", el("code", "leadline serve"), " printed, or paste its token. By default that is kept in ",
      el("code", "~/.config/leadline/token"), "."),
    el("form.row", { onsubmit }, input, el("button", "Sign in")),
    message && el("p.error", { role: "alert" }, message))));
  input.focus();
}

function enter(token) {
  const failed = (error) => askForToken(error.status === 401 ? "That token is not accepted." : error.message);
  signIn(token).then(open, failed);
}

const token = new URLSearchParams(location.hash.slice(1)).get("token");
addEventListener("hashchange", () => location.reload());
if (token !== null) {
  history.replaceState(null, "", location.pathname + location.search);
  enter(token);
} else if (signedIn()) open();
else askForToken();
