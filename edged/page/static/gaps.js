// Why a period has no values: the stretches without a profile or without the radar, and their list.

import {
  STEP_S,
  byId,
  clock,
  dayOf,
  duration,
  element,
  fill,
  sentence,
  shortDate,
  swatch,
} from "./text.js";

export const NO_RADAR = "#c9b99f";
const NO_DATA = "#f6f7f8";
const OTHER = "#e6dcd2";
const RADAR_LAG_S = 600; // its newest steps may come after the radiometer's

// `colours` has the flags that can be why there are no values, the most telling first.
export function reasons(flags, colours) {
  const causes = Object.keys(colours.gaps).filter((flag) => flags.includes(flag));
  return causes.length ? causes : flags;
}

// The stretches without values, each as {startS, endS, reason, colour}.
// `explain(message)` gives [reason, colour], and is given no message where none came.
function stretches(view, product, explain) {
  const gaps = [];
  const add = (startS, endS, [reason, colour]) => {
    const last = gaps.at(-1);
    if (last?.endS === startS && last.reason === reason) last.endS = endS;
    else if (endS > startS) gaps.push({ startS, endS, reason, colour });
  };
  let reachedS = view.startS;
  for (const message of view.shown(product)) {
    add(reachedS, message.timeS - STEP_S, explain());
    if (!message.quality.usable) add(message.timeS - STEP_S, message.timeS, explain(message));
    reachedS = message.timeS;
  }
  if (view.endS - reachedS > STEP_S) add(reachedS, view.endS, explain());
  return gaps;
}

export function findGaps(view, product) {
  return stretches(view, product, (message) => {
    if (!message) return ["No data", NO_DATA];
    const [flag = "no_values"] = reasons(message.quality.flags, view.colours);
    return [sentence(flag), view.colours.gaps[flag] ?? OTHER];
  });
}

export function findRadarGaps(view) {
  const gaps = stretches(view, "cloud_layers", () => ["No radar", NO_RADAR]);
  return gaps.filter((gap) => !view.holdsNow || view.period.newestS() - gap.startS > RADAR_LAG_S);
}

export function showGaps({ gaps, radarGaps, startS, endS }) {
  const missingS = gaps.reduce((sum, gap) => sum + gap.endS - gap.startS, 0);
  const share = Math.floor(100 * (1 - missingS / (endS - startS)));
  const dated = (timeS) => `${shortDate(timeS)} ${clock(timeS)}`;
  const times = (gap) => {
    const from = startS < dayOf(endS) ? dated : clock;
    return `${from(gap.startS)}–${(gap.startS < dayOf(gap.endS) ? dated : clock)(gap.endS)}`;
  };
  const rows = [...gaps, ...radarGaps]
    .sort((one, other) => other.startS - one.startS)
    .map((gap) =>
      element("li", {}, swatch(gap.colour), element("time", {}, times(gap)), gap.reason),
    );
  fill(
    byId("gaps").querySelector("p"),
    gaps.length
      ? `${duration(missingS)} without a profile; ${share} % of the time has one.`
      : "Every step has a profile.",
  );
  fill(byId("gaps").querySelector("ul"), ...rows);
}
