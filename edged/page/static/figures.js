// The numbers at the chosen time: the tiles at the top, and the table by height.

import {
  ANALYSED_HUMIDITY,
  ANALYSED_TEMPERATURE,
  DEW_POINT,
  HUMIDITY,
  HUMIDITY_DEPARTURE,
  PRESSURE,
  TEMPERATURE,
  TEMPERATURE_DEPARTURE,
  atHeight,
  levelsAt,
  levelsOf,
} from "./fields.js";
import { reasons } from "./gaps.js";
import { amount, byId, clock, element, fill, signed, spaced, tableParts } from "./text.js";
import { isMeasured } from "./view.js";

const HEIGHTS_M = [0, 100, 250, 500, 1000, 1500, 2000, 3000, 4000, 5000, 7000, 10000];
const TABLES = {
  instruments: [
    ["Temp.", TEMPERATURE],
    ["Dew point", DEW_POINT],
    ["Humidity", HUMIDITY],
    ["Pressure", PRESSURE],
  ],
  analysis: [
    ["Temp.", ANALYSED_TEMPERATURE],
    ["Departure", TEMPERATURE_DEPARTURE],
    ["Humidity", ANALYSED_HUMIDITY],
    ["Departure", HUMIDITY_DEPARTURE],
  ],
};

// Each has a label, a product, the parts that show one of its messages, and perhaps a test of
// whether the station has it.
const TILES = [
  ["Air at ground", "temperature_profile", airAtGround],
  ["Inversion", "boundary_layer", inversion],
  [
    "Mixing height",
    "boundary_layer",
    (one) => amount(one.mixing_height_m, one.mixing_height_sd_m, 0, "m"),
  ],
  ["Water vapour", "column", (one) => amount(one.iwv_kg_m2, one.iwv_sd_kg_m2, 1, "kg/m²")],
  ["Liquid water", "column", (one) => amount(one.lwp_g_m2, one.lwp_sd_g_m2, 0, "g/m²")],
  [
    "Cloud base, IR",
    "column",
    (one) => amount(one.cloud_base_m ?? "Not seen", one.cloud_base_sd_m, 0, "m"),
    hasInfrared,
  ],
  [
    "Lowest echo",
    "cloud_layers",
    (one) => amount(one.base_m[0] ?? "None", one.base_sd_m[0], 0, "m"),
    (view) => view.hasRadar,
  ],
  [
    "Freezing level",
    "stability",
    (one) => amount(one.freezing_level_m, one.freezing_level_sd_m, 0, "m"),
  ],
  ["CAPE", "stability", (one) => amount(one.cape_j_kg, one.cape_sd_j_kg, 0, "J/kg")],
];

function airAtGround(message) {
  const [ground] = levelsOf(message, TEMPERATURE);
  return amount(ground?.value, ground?.sd, 1, "°C");
}

function inversion({ surface_inversion_k: strengthK, surface_inversion_sd_k: sdK }) {
  return amount(strengthK === 0 ? "None" : strengthK, sdK, 1, "K");
}

function hasInfrared({ period }) {
  return period
    .of("column")
    .some((one) => one.cloud_base_m != null || one.inputs.includes("infrared"));
}

export function showTiles(view) {
  const tiles = TILES.filter(
    ([, product, , applies]) => applies?.(view) ?? view.period.has(product),
  );
  fill(byId("tiles"), ...tiles.map(([label, product, parts]) => tile(view, label, product, parts)));
}

function tile(view, label, product, parts) {
  const message = view.message(product, isMeasured);
  const nothing = product === "cloud_layers" ? "no radar" : "no data";
  const [why = nothing] = message ? reasons(message.quality.flags, view.colours) : [];
  const lacking = [...amount(null), " ", element("small", {}, spaced(why))];
  return element(
    "div",
    { className: "tile" },
    element("span", {}, label),
    element("p", {}, ...(message?.quality.usable ? parts(message) : lacking)),
    view.stamp(message?.timeS ?? view.pinnedS ?? view.endS, clock),
  );
}

export function showTable(view) {
  const { period, profileS } = view;
  const source = byId("source");
  source.hidden = !period.has("analysis_profile");
  const columns = TABLES[source.hidden ? "instruments" : source.value]
    .filter(([, field]) =>
      period.of(field.product).some((one) => one[field.key]?.some(Number.isFinite)),
    )
    .map(([label, field]) => ({ label, field, levels: levelsAt(period, field, profileS) }));
  const rows = HEIGHTS_M.filter((heightM) => heightM <= view.topKm * 1000).map((heightM) => [
    String(heightM / 1000),
    ...columns.map(({ field, levels }) => cell(atHeight(levels, heightM), field)),
  ]);
  const heading = (label, unit) => [label, element("small", {}, unit)];
  const headings = [
    heading("Height", "km"),
    ...columns.map(({ label, field }) => heading(label, field.unit)),
  ];
  fill(byId("table").querySelector("table"), ...tableParts(headings, rows.reverse()));
}

function cell(found, { decimals, isDifference }) {
  return found && isDifference
    ? signed(found.value, decimals)
    : amount(found?.value, found?.sd, decimals);
}
