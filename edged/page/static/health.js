// The health of the station now, whichever day is on show.

import {
  byId,
  counted,
  duration,
  element,
  fill,
  moment,
  number,
  seconds,
  sentence,
  tableParts,
} from "./text.js";

const TONES = { ok: "good", connected: "good", starting: "doubt", silent: "doubt" };
const COUNTS = ["damaged", "late", "repeated", "mistimed"];

const when = (time) => moment(seconds(time));

// `staleVerdict` says why the status is only the last that is known, if it is.
export function showHealth(status, staleVerdict) {
  const [text, tone] = staleVerdict ? [staleVerdict, "bad"] : verdict(status);
  fill(byId("verdict"), element("span", { className: `pill ${tone}` }, text));
  byId("health").hidden = !status;
  if (!status) return;
  const rows = [
    ...Object.entries(status.instruments).map(([name, one]) => instrumentRow(name, one)),
    brokerRow(status.broker),
  ].map(({ name, kind, state, latest, details }) => [
    [element("b", {}, name), " ", element("small", {}, kind)],
    pill(state, staleVerdict),
    latest,
    details.filter(Boolean).map((detail) => element("div", {}, detail)),
  ]);
  const title = staleVerdict ? "Last known health " : "Station health ";
  fill(
    byId("health"),
    element("h2", {}, title, element("time", {}, when(status.time))),
    element("ul", {}, ...problemsOf(status).map(problemItem)),
    element("table", {}, ...tableParts(["Link", "State", "Latest", "Details"], rows)),
    element("p", { className: "note" }, footnote(status)),
  );
}

// Release 0.1.0 has the words alone.
const problemsOf = (status) =>
  status.problem_details ?? status.problems.map((text) => ({ text, severity: "critical" }));

function verdict(status) {
  if (!status) return ["No status yet", "doubt"];
  if (status.maintenance.active) return ["Maintenance", "doubt"];
  const problems = problemsOf(status);
  if (!problems.length) return ["Healthy", "good"];
  return problems.some(({ severity }) => severity === "critical")
    ? [counted(problems.length, "problem"), "bad"]
    : [counted(problems.length, "warning"), "doubt"];
}

function problemItem({ text, severity, code, start, advice }) {
  const more = code && `${sentence(severity)}, since ${when(start)}. ${advice} (${code})`;
  return element("li", { className: severity }, element("b", {}, text), element("small", {}, more));
}

function pill(state, isStale) {
  const word = state === "ok" ? "OK" : state;
  return isStale
    ? element("span", { className: "pill" }, `Was ${word}`)
    : element("span", { className: `pill ${TONES[state] ?? "bad"}` }, sentence(word));
}

function instrumentRow(name, instrument) {
  const { kind, driver, state, last_time: time, age_s: ageS } = instrument;
  const counts = [
    counted(instrument.records, "record"),
    ...COUNTS.map((key) => instrument[key] && `${instrument[key]} ${key}`),
    instrument.errors && counted(instrument.errors, "error"),
  ];
  return {
    name,
    kind: [...new Set([kind, driver])].filter((word) => word && word !== name).join(", "),
    state,
    latest: [
      time ? when(time) : "Nothing yet",
      ageS != null && `, received ${duration(ageS)} ago`,
    ].filter(Boolean),
    details: [counts.filter(Boolean).join(" · "), lastError(instrument)],
  };
}

function lastError({ state, last_error: error, last_error_time: time }) {
  if (!error) return null;
  const text = `${time ? `on ${when(time)}` : "at an earlier time"}: ${error}`;
  return state === "ok"
    ? element("small", {}, `Working now. The last error was ${text}`)
    : `Last error ${text}`;
}

function brokerRow({ connected, backlog, oldest_unsent_time: oldest, last_error: error }) {
  return {
    name: "broker",
    kind: "MQTT",
    state: connected ? "connected" : "disconnected",
    latest: oldest ? `Unsent since ${when(oldest)}` : "Everything is sent",
    details: [`${backlog.toLocaleString("en")} waiting`, error],
  };
}

function footnote({ disk, clock, maintenance, models, version }) {
  return [
    `Disk: ${disk.full ? "full" : `${number(disk.free_mb / 1000, 1)} GB free`}`,
    !clock.trusted && "The clock is in doubt",
    ...Object.entries(maintenance.days_since).map(
      ([kind, days]) => `${sentence(kind)} ${counted(Math.round(days), "day")} ago`,
    ),
    ...Object.entries(models).map(([name, modelVersion]) => `${name}\u00a0${modelVersion}`),
    `edged ${version}`,
  ]
    .filter(Boolean)
    .join(" · ");
}
