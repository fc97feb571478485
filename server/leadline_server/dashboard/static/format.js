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
  return typeof value === "string" ? value : JSON.stringify(value);
}

export const count = (value) => value.toLocaleString("en");
export const between = ([low, high]) => `${setting(low, 4)} to ${setting(high, 4)}`;

export function duration(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= size) ?? [1, "s"];
  return `${Number((seconds / size).toPrecision(2))} ${unit}`;
}

export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  return seconds < 60 ? "just now" : `${duration(seconds)} ago`;
}

// As a shell reads them. `params` has its numbers as the server spelled them.
export function flags(params) {
  const quoted = (word) => (/^[\w.,:=+/@%-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  return Object.entries(params).map(([name, value]) => quoted(`--${name}=${text(value)}`)).join(" ");
}
