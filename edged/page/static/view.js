// What is on show: the period, the part of it in the charts, and the chosen time and height.

import { findGaps, findRadarGaps } from "./gaps.js";
import { Period } from "./period.js";
import { DAY_S, HOUR_S, STEP_S, dayOf, duration, element } from "./text.js";

const RECENT_S = 3 * STEP_S; // a radiometer's scans leave steps without a column
const FRESH_S = 600; // a step waits some minutes for its slowest instrument

export const isMeasured = (message) => !message.quality.flags.includes("too_few_samples");
const within = (value, low, high) => Math.max(low, Math.min(high, value));
const toStep = (timeS) => Math.ceil(timeS / STEP_S) * STEP_S;

export class View {
  period = new Period();
  colours = { gaps: {} };
  dayS = null; // the start of the day whose messages are held, or null for the newest 24 hours
  nowS = 0; // by the station's clock
  expectsRadar = false;
  hours = 24;
  topKm = 10;
  startS = 0;
  endS = DAY_S;
  gaps = [];
  radarGaps = [];
  pinnedS = null;
  heightM = 1000;
  #wantedEndS = null;

  get holdsNow() {
    return this.dayS == null || this.dayS >= dayOf(this.nowS);
  }

  get isFollowing() {
    return this.holdsNow && this.pinnedS == null;
  }

  // A radiometer without vapour channels gives temperature alone.
  get hasHumidity() {
    return this.period.has("humidity_profile") || !this.period.has("temperature_profile");
  }

  get profileProduct() {
    return this.hasHumidity ? "humidity_profile" : "temperature_profile";
  }

  get hasRadar() {
    return this.period.has("cloud_layers") || (this.holdsNow && this.expectsRadar);
  }

  // The time of the profiles on show: the chosen one, or else that of the last.
  get profileS() {
    return this.pinnedS ?? this.shown(this.profileProduct).at(-1)?.timeS ?? this.endS;
  }

  // The time that the keys move from. An old profile is not the present.
  get momentS() {
    return this.isFollowing && this.endS - this.profileS > FRESH_S ? this.endS : this.profileS;
  }

  shown(product) {
    return this.period.between(product, this.startS, this.endS);
  }

  // The message at the chosen time. With none chosen it is the last one, however old.
  message(product, test, maxAgeS = RECENT_S) {
    return this.pinnedS == null
      ? this.period.at(product, Infinity, Infinity, test)
      : this.period.at(product, this.pinnedS, maxAgeS, test);
  }

  // A figure's time, in the words of `format`, and its age if it is no longer current.
  stamp(timeS, format, freshS = FRESH_S) {
    const ageS = (this.isFollowing ? this.nowS : (this.pinnedS ?? timeS)) - timeS;
    if (ageS <= freshS) return element("time", {}, format(timeS));
    return element("time", { className: "old" }, format(timeS), `, ${duration(ageS)} old`);
  }

  // Today ends with the newest data, and a station that has just started shows what it has.
  heldSpan() {
    const [firstS, newestS] = this.period.span();
    const lastS = toStep(newestS || this.nowS);
    if (this.dayS == null)
      return [within(firstS - STEP_S, lastS - DAY_S, lastS - HOUR_S), lastS].map(toStep);
    const endS = this.dayS + DAY_S;
    return [this.dayS, this.holdsNow ? within(lastS, this.dayS + STEP_S, endS) : endS];
  }

  fit() {
    const [firstS, lastS] = this.heldSpan();
    if (this.pinnedS <= firstS) this.unpin();
    const spanS = Math.min(this.hours * HOUR_S, lastS - firstS);
    this.endS = within(this.#wantedEndS ?? lastS, firstS + spanS, lastS);
    this.startS = this.endS - spanS;
    this.heightM = within(this.heightM, 0, this.topKm * 1000);
    this.gaps = findGaps(this, this.profileProduct);
    this.radarGaps = this.hasRadar ? findRadarGaps(this) : [];
  }

  zoom(hours) {
    this.hours = hours;
    this.#wantedEndS = this.pinnedS && toStep(this.pinnedS + (hours * HOUR_S) / 2);
  }

  // True if the charts must move to keep that time in sight.
  pin(timeS, heightM = this.heightM) {
    const [firstS, lastS] = this.heldSpan();
    const pinnedS = (this.pinnedS = within(toStep(timeS), firstS + STEP_S, lastS));
    this.heightM = within(heightM, 0, this.topKm * 1000);
    this.#wantedEndS = within(this.endS, pinnedS, pinnedS - STEP_S + this.endS - this.startS);
    return this.#wantedEndS !== this.endS;
  }

  unpin() {
    this.pinnedS = this.#wantedEndS = null;
  }
}
