// Builds elements. Strings always become text, so nothing a user wrote is ever read as markup.

export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const svg = tag === "svg" || tag === "polyline";
  const node = svg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const card = (title, ...body) => el("section.card", title && el("h2", title), body);
export const note = (...text) => el("p.muted", ...text);
export const badge = (state) => el(`span.badge.${state}`, state);

export function table(kind, heading, rows) {
  const cell = (tag) => (content) => (content?.matches?.(tag) ? content : el(tag, content));
  return el(`table${kind}`,
    el("thead", el("tr", heading.map(cell("th")))),
    el("tbody", rows.map((row) => el("tr", row.map(cell("td"))))));
}

export function select(label, options, chosen, onchange) {
  const choices = options.map((option) => el("option", { value: option, selected: option === chosen }, option));
  return el("label", `${label} `, el("select", { onchange: (event) => onchange(event.target.value) }, choices));
}

export function checkbox(label, checked, onchange) {
  const box = el("input", { type: "checkbox", checked, onchange: (event) => onchange(event.target.checked) });
  return el("label", box, ` ${label}`);
}

// The state of a view lives in its address.
export const address = {
  get: (name) => new URLSearchParams(location.search).get(name),
  set(changes) {
    const url = new URL(location);
    for (const [name, value] of Object.entries(changes)) {
      if (value) url.searchParams.set(name, value);
      else url.searchParams.delete(name);
    }
    history.replaceState(null, "", url);
  },
};
