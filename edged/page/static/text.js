// Elements, words and numbers. Whatever the station sends enters the page as text, never as markup.

export const DAY_S = 86400;
export const HOUR_S = 3600;
export const STEP_S = 90;
export const ZERO_CELSIUS_K = 273.15;

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child != null && child !== false));
  return node;
}

// Like replaceChildren, but what has not changed stays, and so do the selection and the focus.
export function fill(node, ...children) {
  const wanted = [...element("div", {}, ...children).childNodes];
  while (node.childNodes.length > wanted.length) node.lastChild.remove();
  wanted.forEach((fresh, at) => {
    const old = node.childNodes[at];
    if (!old) node.append(fresh);
    else if (tagOf(old) !== tagOf(fresh)) old.replaceWith(fresh);
    else if (old instanceof Element) fill(old, ...fresh.childNodes);
    else if (old.data !== fresh.data) old.data = fresh.data;
  });
}

const tagOf = (node) =>
  [node.nodeName, ...[...(node.attributes ?? [])].map(({ name, value }) => name + value)].join();

// Each row is a list of cells, of which the first is its heading. A cell may be a list of parts.
export function tableParts(headings, rows) {
  const cell = (tag, parts) => element(tag, {}, ...[parts].flat());
  const row = (cells, tag) =>
    element("tr", {}, ...cells.map((parts, at) => cell(at ? tag : "th", parts)));
  return [
    element("thead", {}, row(headings, "th")),
    element("tbody", {}, ...rows.map((cells) => row(cells, "td"))),
  ];
}

export function swatch(colour, shape = "") {
  const node = element("i", { className: `swatch ${shape}` });
  node.style.background = colour;
  return node;
}

// Each item is [swatch, text], or false.
export const fillKey = (id, ...items) =>
  fill(byId(id), ...items.map((item) => item && element("li", {}, ...item)));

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

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const spaced = (word) => word.replaceAll("_", " ");
export const sentence = (text) => text.charAt(0).toUpperCase() + spaced(text.slice(1));
export const listed = (words) => words.map(spaced).join(", ");

export function number(value, decimals = 0) {
  return (Number(value.toFixed(decimals)) + 0).toFixed(decimals).replace("-", "−");
}

export const signed = (value, decimals) =>
  (Number(value.toFixed(decimals)) > 0 ? "+" : "") + number(value, decimals);

// A value in bold, then its deviation and unit. Words stand as they are.
export function amount(value, sd, decimals = 0, unit = "") {
  if (typeof value !== "number") return [element("b", {}, value ?? "–")];
  const isTiny = sd > 0 && Number(sd.toFixed(decimals)) === 0; // "± 0" would claim too much
  const rest = [sd != null && `± ${number(sd, decimals + isTiny)}`, unit].filter(Boolean).join(" ");
  return [element("b", {}, number(value, decimals)), rest && " ", element("small", {}, rest)];
}

// From the spelling of UDUNITS: "kg m-2" is "kg/m²".
export function unitText(unit) {
  const powers = { 1: "", 2: "²", 3: "³" };
  if (unit === "1") return "";
  return unit
    .replace("degC", "°C")
    .replace(/ (\w+)-([123])/g, (_, base, power) => `/${base}${powers[power]}`);
}
