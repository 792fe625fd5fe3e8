// The figures at the chosen time, and a card for each product, made from its description.

import { TIME_AXIS, WARM, banded, chart, lineInBand, valueAxis } from "./charts.js";
import { reasons } from "./gaps.js";
import { TEMPERATURE, levelsOf } from "./fields.js";
import {
  DAY_S,
  STEP_S,
  ZERO_CELSIUS_K,
  byId,
  element,
  listed,
  moment,
  number,
  sentence,
  spaced,
  unitText,
} from "./text.js";

const PICTURED = ["humidity_profile", "temperature_profile", "column", "cloud_layers"];
const RECENT_S = 3 * STEP_S; // a radiometer's scans leave steps without a column

// Shorter than the meanings in the description, which serve for every other value.
const LABELS = {
  cape_j_kg: "CAPE",
  cin_j_kg: "CIN",
  lifted_index_k: "Lifted index",
  freezing_level_m: "Freezing level",
  minimum_temperature_k: "Lowest",
  maximum_temperature_k: "Highest",
  pwv_gnss_kg_m2: "From GNSS",
  pwv_surface_kg_m2: "From surface weather",
  radiometer_minus_gnss_kg_m2: "Radiometer less GNSS",
  probability_this_hour: "Over 20 mm, past hour",
  probability_next_hour: "Over 20 mm, next hour",
  alarm_this_hour: "Alarm, past hour",
  alarm_next_hour: "Alarm, next hour",
  rain_mm: "Rain measured",
  index_today: "Index today",
  index_tomorrow: "Index tomorrow",
  mean_temperature_k: "Mean temperature",
};

function amount(value, sd, unit, decimals) {
  if (value == null) return [element("b", {}, "–"), element("small")];
  if (value === true) return [element("b", { className: "alarm" }, "Yes")];
  if (value === false) return [element("b", {}, "No")];
  if (typeof value === "string") return [element("b", {}, spaced(value))];
  const spread = sd == null ? "" : `± ${number(sd, decimals)} `;
  return [element("b", {}, number(value, decimals)), " ", element("small", {}, spread + unit)];
}

export function showTiles(period, timeS) {
  const column =
    period
      .between("column", timeS - RECENT_S - 1, timeS)
      .findLast((one) => !one.quality.flags.includes("too_few_samples")) ?? {};
  const stability = period.at("stability", timeS) ?? {};
  const ground = levelsOf(period.at(TEMPERATURE.product, timeS), TEMPERATURE)[0] ?? {};
  const bases = period.at("cloud_layers", timeS, RECENT_S)?.base_m;
  const cloud = bases?.length ? amount(bases[0], null, "m", 0) : amount(bases ? "None" : null);
  const tiles = {
    "Air at ground": amount(ground.value, ground.sd, "°C", 1),
    "Water vapour": amount(column.iwv_kg_m2, column.iwv_sd_kg_m2, "kg/m²", 1),
    "Liquid water": amount(column.lwp_g_m2, column.lwp_sd_g_m2, "g/m²", 0),
    "Lowest echo": period.of("cloud_layers").length
      ? cloud
      : [element("b", {}, "–"), " ", element("small", {}, "no radar")],
    "Freezing level": amount(stability.freezing_level_m, stability.freezing_level_sd_m, "m", 0),
    CAPE: amount(stability.cape_j_kg, stability.cape_sd_j_kg, "J/kg", 0),
  };
  byId("tiles").replaceChildren(
    ...Object.entries(tiles).map(([label, parts]) =>
      element("div", { className: "tile" }, element("span", {}, label), ...parts),
    ),
  );
}

export class Products {
  constructor(view) {
    this.view = view;
    this.cards = new Map();
  }

  show({ description, scheduled }, stepS, forecastS) {
    const { period } = this.view;
    for (const [name, product] of Object.entries(description.products)) {
      if (PICTURED.includes(name)) continue;
      if (!this.cards.has(name) && period.of(name).length)
        this.cards.set(name, new Card(name, product));
      const card = this.cards.get(name);
      if (!card) continue;
      card.node.hidden = !period.of(name).length;
      const when = scheduled.includes(name) ? [forecastS, DAY_S] : [stepS, RECENT_S];
      card.show(period.at(name, ...when), this.view.colours);
    }
  }
}

class Card {
  constructor(name, { meaning, axes, values }) {
    const keys = Object.keys(values).filter((key) => !values[key].sd_of);
    const shown = keys.map((key) => display(key, values));
    this.rows = shown.filter((value) => !value.along);
    this.curve = "lead_h" in axes ? shown.find((value) => value.along === "lead_h") : undefined;
    this.time = element("time");
    this.body = element("div");
    const heading = element("h2", { title: meaning }, `${sentence(name)} `, this.time);
    this.node = element("article", { className: "card", id: name }, heading);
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

  show(message, colours) {
    if (message === this.message && this.body.firstChild) return;
    this.message = message;
    this.time.textContent = message ? moment(message.timeS) : "";
    const usable = message?.quality.usable ?? false;
    if (this.curve) {
      const { key, sdKey, convert } = this.curve;
      this.plot.root.parentNode.hidden = !usable;
      const timesS = usable ? message.lead_h.map((hours) => message.timeS + hours * 3600) : [];
      this.plot.setData(banded(timesS, message?.[key]?.map(convert) ?? [], message?.[sdKey] ?? []));
    }
    const why = message
      ? `No values: ${listed(reasons(message.quality.flags, colours))}.`
      : "None at this time.";
    const known = this.rows.filter(({ key }) => message?.[key] != null);
    const rows = known.map(({ key, sdKey, label, meaning, convert, factor, unit, decimals }) => {
      const sd = message?.[sdKey] == null ? null : message[sdKey] * factor;
      const cell = element("td", {}, ...amount(convert(message?.[key]), sd, unit, decimals));
      return element("tr", {}, element("th", { title: meaning }, label), cell);
    });
    this.body.replaceChildren(
      element("table", {}, ...rows),
      element("p", { className: "note" }, usable ? "" : why),
    );
  }
}

// How a value is shown: temperatures in °C, probabilities in per cent, alarms as yes or no.
function display(key, values) {
  const { unit, decimals, meaning, along } = values[key];
  const celsius = unit === "K" && key.includes("temperature");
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
      if (typeof value !== "number") return value;
      return key.startsWith("alarm")
        ? value === 1
        : value * factor - (celsius ? ZERO_CELSIUS_K : 0);
    },
  };
}
