// The two quantities that have profiles, in the units that the page shows.

import { ZERO_CELSIUS_K } from "./text.js";

export const HUMIDITY = {
  id: "humidity",
  product: "humidity_profile",
  key: "relative_humidity_percent",
  sdKey: "relative_humidity_sd_percent",
  unit: "%",
  offset: 0,
};
export const TEMPERATURE = {
  id: "temperature",
  product: "temperature_profile",
  key: "temperature_k",
  sdKey: "temperature_sd_k",
  unit: "°C",
  offset: -ZERO_CELSIUS_K,
};

// The levels that have values. An archived day on two grids has others between them.
export function levelsOf(message, field) {
  const levels = (message?.[field.key] ?? []).map((value, at) => ({
    heightM: message.height_m[at],
    value: value == null ? null : value + field.offset,
    sd: message[field.sdKey][at],
  }));
  return levels.filter((level) => level.value != null);
}

// The least range in whole tens, or for a narrow one fives, that holds what is on show.
export function temperatureRange({ period, startS, endS, topKm }) {
  let [low, high] = [Infinity, -Infinity];
  for (const message of period.between(TEMPERATURE.product, startS, endS)) {
    message.temperature_k?.forEach((value, level) => {
      if (value == null || message.height_m[level] > topKm * 1000) return;
      low = Math.min(low, value - ZERO_CELSIUS_K);
      high = Math.max(high, value - ZERO_CELSIUS_K);
    });
  }
  if (low > high) return [-60, 30];
  const round = high - low > 30 ? 10 : 5;
  return [Math.floor(low / round) * round, (Math.floor(high / round) + 1) * round];
}
