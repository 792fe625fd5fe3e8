// A card for each product that has no chart of its own, made from its description.

import { TIME_AXIS, WARM, banded, chart, lineInBand, valueAxis } from "./charts.js";
import { reasons } from "./gaps.js";
import {
  DAY_S,
  HOUR_S,
  ZERO_CELSIUS_K,
  amount,
  byId,
  element,
  fill,
  listed,
  moment,
  number,
  sentence,
  spaced,
  unitText,
} from "./text.js";

const PICTURED = [
  "humidity_profile",
  "temperature_profile",
  "analysis_profile",
  "column",
  "cloud_layers",
  "calibration",
];

// Shorter than the meanings in the description, which serve for every other value.
const LABELS = {
  cape_j_kg: "CAPE",
  cin_j_kg: "CIN",
  lifted_index_k: "Lifted index",
  freezing_level_m: "Freezing level",
  surface_inversion_k: "Surface inversion",
  surface_inversion_top_m: "Its top",
  mixing_height_m: "Mixing height",
  pressure_hpa: "Pressure",
  temperature_k: "Temperature",
  relative_humidity_percent: "Relative humidity",
  infrared_k: "Infrared sky",
  minimum_temperature_k: "Lowest",
  maximum_temperature_k: "Highest",
  pwv_gnss_kg_m2: "From GNSS",
  pwv_surface_kg_m2: "From surface weather",
  radiometer_minus_gnss_kg_m2: "Radiometer minus GNSS",
  probability_this_hour: "Chance, past hour",
  probability_next_hour: "Chance, next hour",
  alarm_this_hour: "Alarm, past hour",
  alarm_next_hour: "Alarm, next hour",
  rain_mm: "Rain measured",
  probability_tomorrow: "Chance of index 2 or more, next day",
  alarm_tomorrow: "Alarm, next day",
  index_today: "Index, past day",
  index_tomorrow: "Index, next day",
  mean_temperature_k: "Mean temperature",
};

// What a description cannot say. `first` leads the table, `omits(message)` gives keys to leave out,
// `lead` and `note` give sentences, and a message is marked as old after `freshS`. One that passes
// `prefers` is shown in place of a later one of the same hour.
const WORDING = {
  boundary_layer: {
    omits: (message) => (message.surface_inversion_k ? [] : ["surface_inversion_top_m"]),
  },
  heavy_rain: {
    freshS: 1.25 * HOUR_S,
    // No alarm after a dry hour is no all-clear.
    omits: (message) => [
      "threshold_mm",
      "next_hour_foreseeable",
      ...(isForeseeable(message) || message.alarm_next_hour
        ? []
        : ["alarm_next_hour", "probability_next_hour"]),
    ],
    lead: (message) =>
      !isForeseeable(message) &&
      `${message.rain_mm == null ? "Without a rain gauge" : "After an hour with little or no rain"}, a sudden downpour cannot be foreseen.`,
    note: ({ threshold_mm: thresholdMm }, meaning) =>
      `${meaning}.${thresholdMm == null ? "" : ` Heavy is more than ${number(thresholdMm, thresholdMm % 1 ? 1 : 0)} mm in an hour.`}`,
  },
  cold_wet_outlook: { first: ["probability_tomorrow", "alarm_tomorrow"] },
  precipitable_water: { freshS: 3 * HOUR_S, prefers: (message) => message.pwv_gnss_kg_m2 != null },
  temperature_forecast: {
    note: ({ model }) =>
      model?.name === "recent-errors" && "The NWP run, corrected by its recent errors.",
  },
};

// Release 0.1.0 does not say, so its gauge decides by the same rule.
const isForeseeable = (message) => Boolean(message.next_hour_foreseeable ?? message.rain_mm >= 1);

export class Cards {
  constructor(view) {
    this.view = view;
    this.cards = new Map();
  }

  show(products) {
    for (const [name, product] of Object.entries(products)) {
      const isWanted = !PICTURED.includes(name) && this.view.period.has(name);
      if (isWanted && !this.cards.has(name)) this.cards.set(name, new Card(name, product));
      const card = this.cards.get(name);
      if (card) card.node.hidden = !isWanted;
      if (isWanted) card.show(this.view);
    }
  }
}

class Card {
  constructor(name, { meaning, axes, values }) {
    Object.assign(this, { name, meaning, wording: WORDING[name] ?? {} });
    const keys = new Set([...(this.wording.first ?? []), ...Object.keys(values)]);
    const shown = [...keys].filter((key) => !values[key].sd_of).map((key) => display(key, values));
    this.rows = shown.filter((value) => !value.along);
    this.curve = "lead_h" in axes ? shown.find((value) => value.along === "lead_h") : undefined;
    this.heading = element("h2", { title: meaning });
    this.body = element("div");
    this.node = element("article", { className: "card", id: name }, this.heading);
    byId("products").append(this.node);
    if (this.curve) {
      const axes = [TIME_AXIS, valueAxis(this.curve.unit)];
      this.plot = chart(this.node, {
        ...lineInBand(WARM, 2),
        scales: { x: { time: false } },
        axes,
      });
    }
    this.node.append(this.body);
  }

  show(view) {
    const { name, wording } = this;
    const isScheduled = view.period.scheduled.includes(name);
    const [maxAgeS, freshS] = isScheduled ? [DAY_S, wording.freshS ?? 1.25 * DAY_S] : [];
    const last = view.message(name, undefined, maxAgeS);
    const message = (last && view.period.at(name, last.timeS, HOUR_S, wording.prefers)) ?? last;
    fill(this.heading, `${sentence(name)} `, message && view.stamp(message.timeS, moment, freshS));
    if (this.curve) this.showCurve(message);
    if (!message) return fill(this.body, note("None at this time."));
    const { usable, flags } = message.quality;
    const lead = usable && wording.lead?.(message);
    const omitted = wording.omits?.(message) ?? [];
    const known = this.rows.filter(({ key }) => message[key] != null && !omitted.includes(key));
    fill(
      this.body,
      lead ? element("p", { className: "caution" }, lead) : null,
      element("table", {}, ...known.map((value) => row(message, value))),
      note(!usable && `No values: ${listed(reasons(flags, view.colours))}.`),
      note(
        message.excluded_surface?.length > 0 &&
          `Not believed, or missing: ${listed(message.excluded_surface)}.`,
      ),
      note(wording.note?.(message, this.meaning)),
    );
  }

  showCurve(message) {
    const { key, sdKey, convert } = this.curve;
    const usable = message?.quality.usable ?? false;
    this.plot.root.parentNode.hidden = !usable;
    if (!usable) return;
    const timesS = message.lead_h.map((hours) => message.timeS + hours * HOUR_S);
    this.plot.setData(banded(timesS, message[key].map(convert), message[sdKey] ?? []));
  }
}

const note = (text) => (text ? element("p", { className: "note" }, text) : null);

function row(message, { key, sdKey, label, meaning, convert, factor, unit, decimals }) {
  const sd = message[sdKey] == null ? null : message[sdKey] * factor;
  const isAlarm = key.startsWith("alarm");
  const value = isAlarm ? (message[key] ? "Yes" : "No") : convert(message[key]);
  const cell = element(
    "td",
    { className: value === "Yes" ? "alarm" : "" },
    ...amount(value, sd, decimals, unit),
  );
  return element("tr", {}, element("th", { title: meaning }, label), cell);
}

// How a value is shown: temperatures in °C, and probabilities in per cent.
function display(key, values) {
  const { unit, decimals, meaning, along } = values[key];
  const celsius = unit === "K" && /temperature|infrared/.test(key);
  const factor = unit === "1" && key.includes("probability") ? 100 : 1;
  return {
    key,
    along,
    meaning,
    factor,
    sdKey: Object.keys(values).find((other) => values[other].sd_of === key),
    label: LABELS[key] ?? meaning,
    unit: celsius ? "°C" : factor === 100 ? "%" : unitText(unit),
    decimals: Math.min(decimals, 1),
    convert(value) {
      if (typeof value === "string") return spaced(value);
      return value == null ? null : value * factor - (celsius ? ZERO_CELSIUS_K : 0);
    },
  };
}
