// Keeps the messages and the status up to date, and has the parts draw them.

import { Cards } from "./cards.js";
import { Channels } from "./channels.js";
import {
  isAddressWrong,
  listen,
  showChoice,
  showDays,
  showStation,
  wantedDayS,
} from "./controls.js";
import { showTable, showTiles } from "./figures.js";
import { showGaps } from "./gaps.js";
import { showHealth } from "./health.js";
import { Period, Refusal, ask } from "./period.js";
import { Pictures } from "./pictures.js";
import { Profiles } from "./profiles.js";
import { DAY_S, byId, clock, dayOf, fill, longDate, moment, seconds } from "./text.js";
import { View } from "./view.js";

const RETRY_S = 5;
const OLD_DATA_S = 1800;
const OLD_STATUS_S = 150; // a station reports every 30 s

const view = new View();
let station = null; // the answer of api/station
let status = null;
let statusSinceMs = 0; // when the status last had a new time
let problems = [];
let cursor = null; // what the next news goes on from
let failure = null; // why the last request brought nothing

const pictures = new Pictures(view, pin);
const profiles = new Profiles(view, pin);
const channels = new Channels(view);
const cards = new Cards(view);

const queryFor = (dayS) => (dayS == null ? {} : { end_s: dayS + DAY_S });
const request = (path, query) => ask(path, query, () => showFailure());

async function load(dayS) {
  const query = queryFor(dayS);
  const [described, answer] = await Promise.all([request("station"), request("period", query)]);
  if (dayS !== wantedDayS()) return;
  if (dayS !== view.dayS) view.unpin();
  [station, problems] = [described, answer.problems];
  const period = new Period(Object.keys(station.description.products), station.scheduled);
  Object.assign(view, { period, dayS, colours: station.colours });
  showStation(station.description);
  take(answer);
  draw();
  if (period.has("calibration")) addCalibration(period, query);
}

// Without the earlier days, the plot still has those of the period.
async function addCalibration(period, query) {
  const { messages } = await ask("calibration", query).catch(() => ({ messages: [] }));
  period.add(messages);
  channels.show();
}

async function addNews() {
  const news = await request("news", { after: cursor, ...queryFor(view.dayS) });
  if (news.cursor == null) return load(view.dayS);
  const heldNow = view.holdsNow;
  take(news);
  if (news.messages.length || heldNow !== view.holdsNow) draw();
  else drawMoment();
}

function take(answer) {
  if (answer.status?.time !== status?.time) statusSinceMs = performance.now();
  ({ status, cursor } = answer);
  failure = null;
  view.period.add(answer.messages);
  const newestS = view.period.newestS();
  view.nowS = Math.max(newestS, status ? seconds(status.time) : Date.now() / 1000);
  view.expectsRadar = Object.values(status?.instruments ?? {}).some(({ kind }) => kind === "radar");
  if (newestS && dayOf(newestS) > (station.days_s.at(-1) ?? 0)) station.days_s.push(dayOf(newestS));
}

let timer;
let busy = false;
async function update() {
  if (busy || (station && document.hidden)) return;
  busy = true;
  clearTimeout(timer);
  try {
    if (station && view.dayS === wantedDayS()) await addNews();
    while (!station || view.dayS !== wantedDayS()) await load(wantedDayS());
  } catch (error) {
    console.error(error);
    showFailure(error);
  }
  busy = false;
  timer = setTimeout(update, (failure ? RETRY_S : station.poll_s) * 1000);
}

function showFailure(error) {
  failure =
    error instanceof Refusal
      ? { verdict: "No data", cause: `The station cannot give its data (${error.message}).` }
      : { verdict: "No connection", cause: "The station does not answer." };
  showState();
}

// Why all on the page may be out of date, as {verdict, cause}, or null.
function staleness() {
  if (failure || !status) return failure;
  if (status.state === "offline") return { verdict: "Offline", cause: "The station is offline." };
  return performance.now() - statusSinceMs > OLD_STATUS_S * 1000
    ? { verdict: "Not reporting", cause: "The station has stopped reporting." }
    : null;
}

// Why there is nothing to draw, or null.
function emptiness() {
  if (isAddressWrong()) return `“${location.hash.slice(1, 41)}” is not a date that can be shown.`;
  if (view.dayS == null) return station && !view.period.newestS() ? "There is no data yet." : null;
  const hasData = station.days_s.includes(view.dayS);
  return hasData ? null : `The station has no data of ${longDate(view.dayS)}.`;
}

function showState() {
  const [stale, empty, newestS] = [staleness(), emptiness(), view.period.newestS()];
  const isOld = !empty && station != null && view.holdsNow && view.nowS - newestS > OLD_DATA_S;
  const heard = status?.last_heard_time ?? status?.time;
  const notice = [
    stale?.cause,
    stale && heard && `It was last heard on ${moment(seconds(heard))}.`,
    ...problems,
    empty,
    isOld && `The newest data is old: ${longDate(newestS)}, ${clock(newestS)} UTC.`,
  ].filter(Boolean);
  fill(byId("notice"), notice.join(" "));
  byId("notice").hidden = !notice.length;
  document.body.classList.toggle("stale", Boolean(stale));
  document.body.classList.toggle("empty", Boolean(empty) || !station);
  showHealth(status, stale?.verdict);
  showChoice(view, !stale && !empty && !isOld);
}

function draw() {
  if (!station) return;
  view.fit();
  pictures.show();
  profiles.fit();
  showGaps(view);
  showDays(view, station.days_s);
  drawMoment();
}

function drawMoment() {
  showState();
  pictures.mark();
  profiles.show();
  showTiles(view);
  showTable(view);
  channels.show();
  cards.show(station.description.products);
}

function pin(timeS, heightM) {
  if (!station) return;
  if (view.pin(timeS, heightM)) draw();
  else drawMoment();
}

listen(view, pin, draw);
addEventListener("hashchange", () => {
  view.unpin();
  draw();
  update();
});
document.addEventListener("visibilitychange", update);
update();
