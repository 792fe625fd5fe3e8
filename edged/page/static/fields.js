// The quantities that have profiles, in the units that the page shows.

import { ZERO_CELSIUS_K } from "./text.js";

const field = (product, key, sdKey, unit, decimals) => ({
  product,
  key,
  sdKey,
  unit,
  decimals,
  convert: (value) => (unit === "°C" ? value - ZERO_CELSIUS_K : value),
});
const analysed = (key, unit, decimals) => field("analysis_profile", key, null, unit, decimals);
const share = (key) => ({ ...analysed(key, "%", 0), convert: (value) => 100 * value });

export const HUMIDITY = field(
  "humidity_profile",
  "relative_humidity_percent",
  "relative_humidity_sd_percent",
  "%",
  0,
);
export const DEW_POINT = field("humidity_profile", "dew_point_k", "dew_point_sd_k", "°C", 1);
export const TEMPERATURE = field(
  "temperature_profile",
  "temperature_k",
  "temperature_sd_k",
  "°C",
  1,
);
export const PRESSURE = field("temperature_profile", "pressure_hpa", "pressure_sd_hpa", "hPa", 0);

export const ANALYSED_HUMIDITY = { ...HUMIDITY, product: "analysis_profile" };
export const ANALYSED_TEMPERATURE = { ...TEMPERATURE, product: "analysis_profile" };
export const HUMIDITY_DEPARTURE = {
  ...analysed("relative_humidity_departure_percent", "%", 0),
  isDifference: true,
};
export const TEMPERATURE_DEPARTURE = {
  ...analysed("temperature_departure_k", "K", 1),
  isDifference: true,
};
export const HUMIDITY_SHARE = share("relative_humidity_instrument_share");
export const TEMPERATURE_SHARE = share("temperature_instrument_share");

export const LOW_KM = 2;

// The levels that have values. An archived day on two grids has others between them.
export function levelsOf(message, { key, sdKey, convert }) {
  const levels = [];
  message?.[key]?.forEach((value, at) => {
    if (value == null) return;
    levels.push({ heightM: message.height_m[at], value: convert(value), sd: message[sdKey]?.[at] });
  });
  return levels;
}

export const levelsAt = (period, field, timeS) => levelsOf(period.at(field.product, timeS), field);

// {value, sd} between the levels on either side, or undefined outside them.
export function atHeight(levels, heightM) {
  const above = levels.findIndex((level) => level.heightM >= heightM);
  const [low, high] = [levels[above - 1], levels[above]];
  if (high?.heightM === heightM) return high;
  if (!low) return undefined;
  const part = (heightM - low.heightM) / (high.heightM - low.heightM);
  const mixed = (key) => (low[key] == null ? null : low[key] + part * (high[key] - low[key]));
  return { value: mixed("value"), sd: mixed("sd") };
}

// The least range in whole tens, or for a narrower one fives or twos, that holds what is on show.
export function temperatureRange(view, topKm) {
  let [low, high] = [Infinity, -Infinity];
  for (const message of view.shown(TEMPERATURE.product)) {
    message.temperature_k?.forEach((value, level) => {
      if (value == null || message.height_m[level] > topKm * 1000) return;
      low = Math.min(low, value - ZERO_CELSIUS_K);
      high = Math.max(high, value - ZERO_CELSIUS_K);
    });
  }
  if (low > high) return [-60, 30];
  const round = high - low > 30 ? 10 : high - low > 20 ? 5 : 2;
  return [Math.floor(low / round) * round, (Math.floor(high / round) + 1) * round];
}
