// Why a period has no values: the stretches without a profile, and their list.

import { STEP_S, byId, clock, duration, element, sentence, swatch } from "./text.js";

const NO_DATA = "#f6f7f8";
const OTHER = "#e6dcd2";

// `colours` has the flags that can be why there are no values, the most telling first.
export function reasons(flags, colours) {
  const causes = Object.keys(colours.gaps).filter((flag) => flags.includes(flag));
  return causes.length ? causes : flags;
}

// The stretches without a humidity profile, each as {startS, endS, reason, colour}.
export function findGaps({ period, startS, endS, colours }) {
  const gaps = [];
  const add = (fromS, toS, reason, colour) => {
    const last = gaps.at(-1);
    if (last?.endS === fromS && last.reason === reason) last.endS = toS;
    else if (toS > fromS) gaps.push({ startS: fromS, endS: toS, reason, colour });
  };
  let reachedS = startS;
  for (const { timeS, quality } of period.between("humidity_profile", startS, endS)) {
    add(reachedS, timeS - STEP_S, "No data", NO_DATA);
    const [flag = "no_values"] = reasons(quality.flags, colours);
    if (!quality.usable) add(timeS - STEP_S, timeS, sentence(flag), colours.gaps[flag] ?? OTHER);
    reachedS = timeS;
  }
  if (endS - reachedS > STEP_S) add(reachedS, endS, "No data", NO_DATA);
  return gaps;
}

export function showGaps(gaps, spanS) {
  const missingS = gaps.reduce((sum, gap) => sum + gap.endS - gap.startS, 0);
  const share = Math.floor(100 * (1 - missingS / spanS));
  const rows = gaps.map(({ startS, endS, reason, colour }) =>
    element(
      "li",
      {},
      swatch(colour),
      element("time", {}, `${clock(startS)}–${clock(endS)}`),
      reason,
    ),
  );
  const card = byId("gaps");
  if (!card.firstChild) {
    card.append(
      element("h2", {}, "Periods without a profile"),
      element("p", { className: "note" }),
      element("ul"),
    );
  }
  card.querySelector("p").textContent = gaps.length
    ? `${duration(missingS)} in all; ${share} % of the time has profiles.`
    : "None: every step has one.";
  card.querySelector("ul").replaceChildren(...rows.reverse());
}
