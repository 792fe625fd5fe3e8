// The heading, the address, and the buttons and keys that choose what is on show.

import { STEP_S, byId, date, dayOf, fill, longDate, moment, number, seconds } from "./text.js";

const LONG_STEP_S = 1800;
const HEIGHT_STEPS = 20;

// The address holds the day, so that it can be bookmarked and gone back to.
export function wantedDayS() {
  const text = location.hash.slice(1);
  const dayS = seconds(`${text}T00:00:00Z`);
  return dayS >= 0 && dayS < 2 ** 32 && date(dayS) === text ? dayS : null;
}

export const isAddressWrong = () => location.hash.length > 1 && wantedDayS() == null;

export function showStation({ station: id, name, latitude, longitude, altitude_m: altitudeM }) {
  const degrees = (value, sides) => `${number(Math.abs(value), 2)}° ${sides[Number(value < 0)]}`;
  fill(byId("name"), name || id);
  fill(
    byId("place"),
    latitude != null &&
      `${degrees(latitude, "NS")}, ${degrees(longitude, "EW")}, ${number(altitudeM)} m`,
  );
  document.title = `${name || id} · edged`;
  byId("network").hidden = !/\/stations\/[^/]+\/$/.test(location.pathname);
}

export function showDays(view, daysS) {
  const dayS = view.dayS ?? dayOf(view.endS);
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
  const [first, last] = [view.startS, dayOf(view.endS)].map(longDate);
  fill(byId("dates"), first === last ? last : `${first} to ${last}`);
}

// `isCurrent` is whether new data is coming in.
export function showChoice(view, isCurrent) {
  const isLive = view.isFollowing && isCurrent;
  const unchosen = isLive ? "Live" : view.holdsNow ? "Not live" : "Last of the day";
  const timeS = view.pinnedS ?? view.period.newestS();
  byId("live").ariaPressed = String(isLive);
  byId("unpin").hidden = view.pinnedS == null;
  byId("choice").className = isLive ? "live" : "";
  fill(byId("choice"), view.pinnedS == null ? unchosen : "Chosen");
  fill(byId("choice-time"), timeS ? moment(timeS) : "");
}

// `pin(timeS, heightM)` chooses a point, and `draw()` shows any other change of the view.
export function listen(view, pin, draw) {
  const change = (act) => (event) => {
    act(event);
    draw();
  };
  const unpin = change(() => view.unpin());
  const step = (byS) => pin(view.momentS + byS);
  const climb = (steps) => {
    const stepM = (view.topKm * 1000) / HEIGHT_STEPS;
    pin(view.momentS, (Math.round(view.heightM / stepM) + steps) * stepM);
  };
  byId("day").onchange = ({ target }) => target.value && (location.hash = target.value);
  byId("day").onblur = draw;
  byId("live").onclick = () => (location.hash ? (location.hash = "") : unpin());
  byId("top").onchange = change(({ target }) => (view.topKm = Number(target.value)));
  byId("hours").onchange = change(({ target }) => view.zoom(Number(target.value)));
  byId("source").onchange = draw;
  byId("unpin").onclick = unpin;
  byId("back").onclick = () => step(-STEP_S);
  byId("forward").onclick = () => step(STEP_S);
  byId("verdict").onclick = () => byId("health").scrollIntoView({ behavior: "smooth" });
  document.onkeydown = (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || event.target === byId("day")) return;
    const stepS = event.shiftKey ? LONG_STEP_S : STEP_S;
    // Elsewhere, up and down scroll the page or choose from a list.
    const isInPicture = event.target.matches(".pictures");
    const act = {
      ArrowLeft: () => step(-stepS),
      ArrowRight: () => step(stepS),
      ArrowUp: isInPicture && (() => climb(1)),
      ArrowDown: isInPicture && (() => climb(-1)),
      Escape: unpin,
    }[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  };
}
