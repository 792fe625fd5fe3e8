// The health of the station now, whichever day is on show.

import { byId, duration, element, moment, number, seconds, sentence } from "./text.js";

const TONES = { ok: "good", connected: "good", starting: "doubt", silent: "doubt" };
const COUNTS = ["damaged", "late", "repeated", "mistimed", "errors"];

export function showVerdict(text, tone) {
  Object.assign(byId("verdict"), { textContent: text, className: `pill ${tone}` });
}

export function showHealth(status) {
  byId("health").hidden = !status;
  if (!status) return showVerdict("Starting", "doubt");
  const count = status.problems.length;
  if (status.maintenance.active) showVerdict("Maintenance", "doubt");
  else if (status.healthy) showVerdict("Healthy", "good");
  else showVerdict(`${count} problem${count === 1 ? "" : "s"}`, "bad");
  const headings = ["Link", "State", "Latest", "Details"].map((text) => element("th", {}, text));
  const rows = Object.entries(status.instruments).map(([name, instrument]) =>
    instrumentRow(name, instrument),
  );
  byId("health").replaceChildren(
    element("h2", {}, "Station health ", element("time", {}, moment(seconds(status.time)))),
    ...(count
      ? [element("ul", {}, ...status.problems.map((problem) => element("li", {}, problem)))]
      : []),
    element(
      "table",
      {},
      element("thead", {}, element("tr", {}, ...headings)),
      element("tbody", {}, ...rows, brokerRow(status.broker)),
    ),
    element("p", { className: "note" }, footnote(status)),
  );
}

function row(name, kind, state, latest, details) {
  const pill = element(
    "span",
    { className: `pill ${TONES[state] ?? "bad"}` },
    state === "ok" ? "OK" : sentence(state),
  );
  return element(
    "tr",
    {},
    element("th", {}, element("b", {}, name), " ", element("small", {}, kind)),
    ...[pill, latest, details.filter(Boolean).join(" · ")].map((content) =>
      element("td", {}, content),
    ),
  );
}

function instrumentRow(name, instrument) {
  const latest = instrument.last_time ? moment(seconds(instrument.last_time)) : "Nothing yet";
  const age = instrument.age_s == null ? "" : `, received ${duration(instrument.age_s)} ago`;
  return row(name, instrument.driver, instrument.state, latest + age, [
    `${instrument.records.toLocaleString("en")} record${instrument.records === 1 ? "" : "s"}`,
    ...COUNTS.map((key) => instrument[key] && `${instrument[key]} ${key}`),
    instrument.last_error,
  ]);
}

function brokerRow({ connected, backlog, oldest_unsent_time: oldest, last_error: error }) {
  const latest = oldest ? `Unsent since ${moment(seconds(oldest))}` : "Everything is sent";
  return row("broker", "MQTT", connected ? "connected" : "disconnected", latest, [
    `${backlog.toLocaleString("en")} waiting`,
    error,
  ]);
}

function footnote({ disk, clock, maintenance, models, version }) {
  return [
    `Disk: ${disk.full ? "full" : `${number(disk.free_mb / 1000, 1)} GB free`}`,
    !clock.trusted && "The clock is in doubt",
    ...Object.entries(maintenance.days_since).map(
      ([kind, days]) => `${sentence(kind)} ${number(days)} days ago`,
    ),
    ...Object.entries(models).map(([name, modelVersion]) => `${name}\u00a0${modelVersion}`),
    `edged ${version}`,
  ]
    .filter(Boolean)
    .join(" · ");
}
