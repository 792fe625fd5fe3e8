// Chooses the period and the time on show, keeps them up to date, and has the parts draw them.

import { findGaps, showGaps } from "./gaps.js";
import { showHealth, showVerdict } from "./health.js";
import { Period, ask } from "./period.js";
import { Pictures } from "./pictures.js";
import { Products, showTiles } from "./products.js";
import { Profile } from "./profile.js";
import { DAY_S, STEP_S, byId, clock, date, dayOf, longDate, number, seconds } from "./text.js";

const HOUR_S = 3600;
const RETRY_S = 5;
const STALE_S = 1800;

// What the charts draw.
const view = { period: new Period([]), startS: 0, endS: DAY_S, topKm: 10, gaps: [], colours: {} };
let station = null; // the answer of api/station
let status = null;
let problems = [];
let cursor = null; // what the next news goes on from
let shown; // the start of the day whose messages are held, or null for the newest
let pinnedS = null;
let pointedS = null;
let centreS = null; // what was pinned when fewer hours were chosen

const pictures = new Pictures(view, point);
const profile = new Profile(view, point);
const products = new Products(view);

// The address holds the day, so that it can be bookmarked and gone back to.
function wantedDayS() {
  const dayS = seconds(`${location.hash.slice(1)}T00:00:00Z`);
  return dayS >= 0 && dayS < 2 ** 32 ? dayS : null;
}

const queryFor = (dayS) => (dayS == null ? {} : { end_s: dayS + DAY_S });

async function load(dayS) {
  const query = queryFor(dayS);
  const [described, answer] = await Promise.all([ask("station"), ask("period", query)]);
  if (dayS !== wantedDayS()) return;
  [station, shown, pinnedS, pointedS, centreS] = [described, dayS, null, null, null];
  byId("hours").value = "24";
  ({ status, problems, cursor } = answer);
  view.period = new Period(Object.keys(station.description.products));
  view.period.add(answer.messages);
  view.colours = station.colours;
  showStation(station.description);
  draw();
}

async function addNews() {
  const { period } = view;
  const news = await ask("news", { after: cursor, ...queryFor(shown) });
  if (news.cursor == null) return load(shown);
  ({ status, cursor } = news);
  if (!news.messages.length) return;
  period.add(news.messages);
  const todayS = dayOf(period.newestS());
  if (!station.days_s.includes(todayS)) station.days_s.push(todayS);
  draw();
}

let timer;
let busy = false;
async function update() {
  if (busy) return;
  busy = true;
  clearTimeout(timer);
  let waitS = RETRY_S;
  try {
    if (shown === wantedDayS() && !document.hidden) await addNews();
    while (shown !== wantedDayS()) await load(wantedDayS());
    showHealth(status);
    showNotice([...problems, staleness()].filter(Boolean).join(" "));
    waitS = station.poll_s;
  } catch (error) {
    showVerdict("No connection", "bad");
    showNotice(`The station does not answer, so this page may be out of date (${error.message}).`);
  }
  busy = false;
  timer = setTimeout(update, waitS * 1000);
}

function staleness() {
  const newestS = view.period.newestS();
  if (shown != null)
    return station.days_s.includes(shown) ? "" : "The station has no data of this day.";
  if (!newestS) return "There are no products yet.";
  return status && seconds(status.time) - newestS > STALE_S
    ? `The newest data is old: ${longDate(newestS)}, ${clock(newestS)} UTC.`
    : "";
}

function showNotice(text) {
  Object.assign(byId("notice"), { textContent: text, hidden: !text });
}

function showStation({ station: id, name, latitude, longitude, altitude_m: altitudeM }) {
  const degrees = (value, sides) => `${number(Math.abs(value), 2)}° ${sides[Number(value < 0)]}`;
  byId("name").textContent = name || id;
  byId("place").textContent =
    `${degrees(latitude, "NS")}, ${degrees(longitude, "EW")}, ${number(altitudeM)} m`;
  document.title = `${name || id} · edged`;
}

// The period that the held messages cover. A station that has just started shows what it has.
function heldSpan() {
  if (shown != null) return [shown, shown + DAY_S];
  const endS = Math.ceil((view.period.newestS() || Date.now() / 1000) / STEP_S) * STEP_S;
  const firstsS = ["humidity_profile", "cloud_layers"].map(
    (name) => view.period.of(name)[0]?.timeS ?? endS,
  );
  return [Math.max(Math.min(Math.min(...firstsS) - STEP_S, endS - HOUR_S), endS - DAY_S), endS];
}

function draw() {
  if (!station) return;
  const [firstS, lastS] = heldSpan();
  const spanS = Math.min(byId("hours").value * HOUR_S, lastS - firstS);
  const centredEndS = Math.ceil(((centreS ?? lastS) + spanS / 2) / STEP_S) * STEP_S;
  view.endS = Math.max(firstS + spanS, Math.min(lastS, centredEndS));
  view.startS = view.endS - spanS;
  view.topKm = Number(byId("top").value);
  view.gaps = findGaps(view);
  if (pinnedS <= view.startS) pinnedS = null;
  pictures.show();
  profile.fit();
  showGaps(view.gaps, view.endS - view.startS);
  showControls();
  drawMoment();
}

function latestS() {
  const last = (name) => view.period.between(name, view.startS, view.endS).at(-1)?.timeS;
  const profileS = last("humidity_profile");
  return view.endS - profileS <= STALE_S || (shown != null && profileS) ? profileS : view.endS;
}

function drawMoment() {
  const chosenS = pointedS ?? pinnedS;
  const timeS = chosenS ?? latestS();
  pictures.mark(chosenS);
  profile.show(timeS);
  showTiles(view.period, timeS);
  products.show(station, timeS, chosenS ?? view.endS);
  byId("unpin").hidden = pinnedS == null;
}

function point(timeS, pin) {
  if (!station) return;
  const withinS = timeS == null ? null : Math.max(view.startS + STEP_S, Math.min(view.endS, timeS));
  [pinnedS, pointedS] = pin ? [withinS, null] : [pinnedS, withinS];
  drawMoment();
}

function unpin() {
  pinnedS = pointedS = centreS = null;
  draw();
}

function showControls() {
  const { days_s: daysS } = station;
  const dayS = shown ?? dayOf(view.endS);
  const go = (id, toS) =>
    Object.assign(byId(id), { disabled: toS == null, onclick: () => (location.hash = date(toS)) });
  go(
    "earlier",
    daysS.findLast((one) => one < dayS),
  );
  go(
    "later",
    daysS.find((one) => one > dayS),
  );
  if (document.activeElement !== byId("day")) {
    Object.assign(byId("day"), {
      value: date(dayS),
      min: date(daysS[0] ?? dayS),
      max: date(daysS.at(-1) ?? dayS),
    });
  }
  byId("live").ariaPressed = String(shown == null);
  const [first, last] = [view.startS, dayOf(view.endS)].map(longDate);
  byId("dates").textContent = first === last ? last : `${first} to ${last}`;
}

byId("day").onchange = ({ target }) =>
  target.value && target.checkValidity() && (location.hash = target.value);
byId("live").onclick = () => (shown == null ? unpin() : (location.hash = ""));
byId("top").onchange = draw;
byId("hours").onchange = () => {
  centreS = pinnedS;
  draw();
};
byId("unpin").onclick = unpin;
byId("verdict").onclick = () => byId("health").scrollIntoView({ behavior: "smooth" });
byId("pictures").onkeydown = (event) => {
  const steps = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (steps) point((pinnedS ?? latestS()) + steps * STEP_S * (event.shiftKey ? 20 : 1), true);
  if (event.key === "Escape") unpin();
};
addEventListener("hashchange", update);
document.addEventListener("visibilitychange", update);
update();
