// How numbers, settings and times are written.

export function number(value, digits = 5) {
  if (value == null) return "";
  if (Number.isSafeInteger(value) && Math.abs(value) < 1e9) return String(value);
  const rounded = Number(value.toPrecision(digits)), size = Math.abs(rounded);
  return size < 1e-3 || size >= 1e9 ? rounded.toExponential() : String(rounded);
}

export function setting(value, digits = 5) {
  if (value === undefined) return "";
  if (typeof value === "number") return number(value, digits);
  // A string that could be mistaken for another kind of value keeps its quotes.
  const plain = typeof value === "string" && !/^(|true|false|null|[-+.\d][\d.e+-]*|[[{].*)$/.test(value);
  return plain ? value : JSON.stringify(value);
}

export const choiceLabels = (choices) => choices.map((choice) => setting(choice, 4));

// Enough digits to tell the ends of a range apart.
export function digitsFor([low, high]) {
  const needed = 2 + Math.ceil(Math.log10(Math.max(Math.abs(low), Math.abs(high)) / Math.abs(high - low)));
  return Number.isFinite(needed) ? Math.min(Math.max(needed, 4), 15) : 4;
}

export const count = (value) => value.toLocaleString("en");
export const between = (ends) => ends.map((end) => setting(end, digitsFor(ends))).join(" to ");

export function duration(seconds, round = (amount) => Number(amount.toPrecision(2))) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= size) ?? [1, "s"];
  return `${round(seconds / size)} ${unit}`;
}

export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  return seconds < 60 ? "just now" : `${duration(seconds, Math.floor)} ago`;
}

// As a shell reads them. `params` has its numbers as the server spelled them.
export function flags(params) {
  const quoted = (word) => (/^[\w.,:=+/@%-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  return Object.entries(params).map(([name, value]) => quoted(`--${name}=${text(value)}`)).join(" ");
}
