// A card for each station, the worst first. What stations send enters the page only as text.

import { ZERO_CELSIUS_K, byId, element, moment, number, seconds, sentence } from "./page/text.js";

const STATES = ["offline", "critical", "warning", "healthy"];
const LEVELS = 16;
const FIRST_LETTER = "a".charCodeAt(0);
const TIMEOUT_MS = 20000;
const RETRY_S = 5;
const FIGURES = [
  ["Air", "surface_temperature_kelvin", "°C", (kelvin) => number(kelvin - ZERO_CELSIUS_K, 1)],
  ["Humidity", "surface_relative_humidity_ratio", "%", (ratio) => number(100 * ratio)],
  ["Vapour", "iwv_kg_m2", "kg/m²", (value) => number(value, 1)],
  ["Liquid", "lwp_g_m2", "g/m²", (value) => number(value)],
];

const cards = new Map();
let network = { stations: [], colours: [] };

// Only what is near the screen is painted.
const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      const card = cards.get(target.dataset.id);
      card.isVisible = isIntersecting;
      card.paint();
    }
  },
  { rootMargin: "600px" },
);

// Leaves a part alone if it has not changed, so that selected text and the focus survive a poll.
function fill(node, content, children) {
  if (node.dataset.content === JSON.stringify(content)) return;
  node.dataset.content = JSON.stringify(content);
  node.replaceChildren(...children());
}

function paint(canvas, columns, levels) {
  Object.assign(canvas, { width: columns.length, height: levels });
  const context = canvas.getContext("2d");
  columns.forEach((letters, x) =>
    [...letters].forEach((letter, y) => {
      context.fillStyle = network.colours[letter.charCodeAt(0) - FIRST_LETTER];
      context.fillRect(x, y, 1, 1);
    }),
  );
}

function problemItem({ text, severity, start, advice }) {
  const parts = advice.split("`").map((part, at) => (at % 2 ? element("code", {}, part) : part));
  const note = element("small", {}, `Since ${moment(seconds(start))}. `, ...parts);
  return element("li", { className: severity }, text, note);
}

function figure([label, key, unit, format], values) {
  const value = key in values ? [`${format(values[key])} `, element("small", {}, unit)] : ["–"];
  return element("div", {}, element("dt", {}, label), element("dd", {}, ...value));
}

class Card {
  constructor(id) {
    this.link = element("a", { href: `stations/${encodeURIComponent(id)}/` });
    this.state = element("span", {});
    this.problems = element("ul", {});
    this.figures = element("dl", {});
    this.canvas = element("canvas", { ariaHidden: "true" });
    this.caption = element("figcaption", {});
    this.node = element(
      "article",
      {},
      element("h2", {}, this.link, this.state),
      element("figure", {}, this.canvas, this.caption),
      this.figures,
      this.problems,
    );
    this.node.dataset.id = id;
    watcher.observe(this.node);
  }

  show(station) {
    const { id, name, state, problems, values, profile_time: time } = (this.station = station);
    this.node.className = state;
    this.state.className = `pill ${state}`;
    fill(this.link, name, () => (name ? [`${name} `, element("small", {}, id)] : [id]));
    fill(this.state, state, () => [sentence(state)]);
    fill(this.caption, time, () => [time ? `to ${moment(seconds(time))}` : "No profile yet"]);
    fill(this.figures, values, () => FIGURES.map((each) => figure(each, values)));
    fill(this.problems, problems, () => problems.map(problemItem));
    const words = problems.map(({ code, text }) => `${code} ${text}`);
    this.words = plain([id, name, state, ...words].join(" "));
    this.paint();
  }

  paint() {
    if (this.isVisible) paint(this.canvas, this.station.picture, LEVELS);
  }
}

// So that "zurich" finds Zürich.
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function search() {
  const wanted = plain(byId("search").value).split(/\s+/);
  let found = 0;
  for (const card of cards.values()) {
    card.node.hidden = !wanted.every((word) => card.words.includes(word));
    found += !card.node.hidden;
  }
  const text = cards.size ? "No station matches the search." : "No station has been heard yet.";
  Object.assign(byId("nothing"), { hidden: found > 0, textContent: text });
}

function show() {
  const list = byId("stations");
  let place = list.firstChild;
  for (const station of network.stations) {
    if (!cards.has(station.id)) cards.set(station.id, new Card(station.id));
    const card = cards.get(station.id);
    card.show(station);
    if (card.node === place) place = place.nextSibling;
    else list.insertBefore(card.node, place);
  }
  const counts = STATES.map((state) => [
    state,
    network.stations.filter((station) => station.state === state).length,
  ]).filter(([, count]) => count);
  fill(byId("counts"), counts, () =>
    counts.map(([state, n]) => element("span", { className: `pill ${state}` }, `${n} ${state}`)),
  );
  fill(byId("notices"), network.problems, () => network.problems.map(problemItem));
  const shades = network.colours.slice(0, -1).map((_, at) => String.fromCharCode(FIRST_LETTER + at));
  paint(byId("scale"), shades, 1);
  search();
}

async function update() {
  let waitS = RETRY_S;
  try {
    const response = await fetch("api/network", { signal: AbortSignal.timeout(TIMEOUT_MS) });
    network = await response.json();
    show();
    waitS = network.poll_s;
    document.body.className = "";
  } catch {
    const since = network.time ? ` This page is from ${moment(seconds(network.time))}.` : "";
    const text = `The network process does not answer.${since}`;
    fill(byId("notices"), text, () => [element("li", { className: "critical" }, text)]);
    document.body.className = "stale";
  }
  setTimeout(update, waitS * 1000);
}

byId("search").oninput = search;
update();
