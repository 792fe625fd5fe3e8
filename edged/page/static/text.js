// Elements, words and numbers. Whatever the station sends enters the page as text, never as markup.

export const DAY_S = 86400;
export const STEP_S = 90;
export const ZERO_CELSIUS_K = 273.15;

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child != null && child !== false));
  return node;
}

export function swatch(colour) {
  const node = element("i", { className: "swatch" });
  node.style.background = colour;
  return node;
}

export const isoTime = (timeS) => new Date(timeS * 1000).toISOString();
export const date = (timeS) => isoTime(timeS).slice(0, 10);
export const clock = (timeS) => isoTime(timeS).slice(11, 16);
export const seconds = (iso) => Date.parse(iso) / 1000;

// A product is stamped with the end of its period, so 00:00 ends the day before.
export const dayOf = (timeS) => (Math.ceil(timeS / DAY_S) - 1) * DAY_S;

const DAY_AND_MONTH = new Intl.DateTimeFormat("en-GB", {
  day: "numeric",
  month: "short",
  timeZone: "UTC",
});
export const shortDate = (timeS) => DAY_AND_MONTH.format(timeS * 1000);
export const longDate = (timeS) => `${shortDate(timeS)} ${date(timeS).slice(0, 4)}`;
export const moment = (timeS) => `${shortDate(timeS)} ${clock(timeS)} UTC`;

export function duration(spanS) {
  if (spanS < 90) return `${Math.round(spanS)} s`;
  if (spanS < 5400) return `${Math.round(spanS / 60)} min`;
  return spanS < 2 * DAY_S ? `${(spanS / 3600).toFixed(1)} h` : `${Math.round(spanS / DAY_S)} days`;
}

export const spaced = (word) => word.replaceAll("_", " ");
export const sentence = (text) => text.charAt(0).toUpperCase() + spaced(text.slice(1));
export const listed = (words) => words.map(spaced).join(", ");

export function number(value, decimals = 0) {
  return (Number(value.toFixed(decimals)) + 0).toFixed(decimals).replace("-", "−");
}

// From the spelling of UDUNITS: "kg m-2" is "kg/m²".
export function unitText(unit) {
  const powers = { 1: "", 2: "²", 3: "³" };
  if (unit === "1") return "";
  return unit
    .replace("degC", "°C")
    .replace(/ (\w+)-([123])/g, (_, base, power) => `/${base}${powers[power]}`);
}
