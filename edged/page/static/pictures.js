// The charts along time: humidity and temperature by height under the radar's cloud, and the columns.

import { ColourScale, MOIST, TIME_AXIS, banded, chart, lineInBand, valueAxis } from "./charts.js";
import { HUMIDITY, TEMPERATURE, levelsOf, temperatureRange } from "./fields.js";
import { paintCloud, paintField, paintFreezingLevel, paintGaps, paintReasons } from "./paint.js";
import { STEP_S, byId, clock, element, number, swatch } from "./text.js";

const COLUMNS = [
  { id: "vapour", key: "iwv_kg_m2", sdKey: "iwv_sd_kg_m2", unit: "kg/m²", colour: MOIST, least: 4 },
  {
    id: "liquid",
    key: "lwp_g_m2",
    sdKey: "lwp_sd_g_m2",
    unit: "g/m²",
    colour: "#4d3a8b",
    least: 100,
  },
];
const BRIDGED_S = 4 * STEP_S; // a radiometer's scans leave steps empty, which are no gap

// `view` is {period, startS, endS, topKm, gaps, colours}. `point(timeS, pin)` reports the pointer.
export class Pictures {
  constructor(view, point) {
    this.view = view;
    this.point = point;
    this.scales = {};
    this.plots = [];
    for (const field of [HUMIDITY, TEMPERATURE]) this.addPicture(field);
    this.columns = COLUMNS.map((column) => this.addColumn(column));
  }

  add(id, yLabel, yRange, options) {
    const { view } = this;
    const plot = chart(byId(id), {
      scales: { x: { time: false, range: () => [view.startS, view.endS] }, y: { range: yRange } },
      axes: [TIME_AXIS, valueAxis(yLabel)],
      ...options,
    });
    plot.over.append(element("div", { className: "marker" }));
    const timeS = (event) => Math.ceil(plot.posToVal(event.offsetX, "x") / STEP_S) * STEP_S;
    plot.over.onpointermove = (event) => this.point(timeS(event), event.pointerType === "touch");
    plot.over.onclick = (event) => this.point(timeS(event), true);
    plot.over.onpointerleave = () => this.point(null, false);
    this.plots.push(plot);
    return plot;
  }

  addPicture(field) {
    const { view } = this;
    const draw = (plot) => {
      paintField(plot, view, field, this.scales[field.id]);
      paintGaps(plot, view.gaps, 1);
      if (field === TEMPERATURE) paintFreezingLevel(plot, view);
      paintCloud(plot, view);
      paintReasons(plot, view.gaps);
    };
    const plot = this.add(field.id, "Height (km)", () => [0, view.topKm], {
      hooks: { draw: [draw] },
    });
    const readout = byId(field.id).querySelector("output");
    plot.over.addEventListener("pointerleave", () => (readout.value = ""));
    plot.over.addEventListener("pointermove", (event) => {
      const timeS = Math.ceil(plot.posToVal(event.offsetX, "x") / STEP_S) * STEP_S;
      readout.value = readOut(
        view.period.at(field.product, timeS),
        field,
        plot.posToVal(event.offsetY, "y") * 1000,
      );
    });
  }

  addColumn({ id, unit, colour, least }) {
    const range = (_plot, low, high) => {
      const margin = Math.max((least - (high - low)) / 2, 0.05 * (high - low));
      return low == null ? [0, least] : [Math.max(low - margin, Math.min(low, 0)), high + margin];
    };
    const hooks = { drawClear: [(plot) => paintGaps(plot, this.view.gaps, 0.45)] };
    return this.add(id, unit, range, { ...lineInBand(colour, 1.25), hooks });
  }

  show() {
    const { period, startS, endS, colours } = this.view;
    this.scales.humidity = new ColourScale(colours.humidity, 0, 100, 5);
    this.scales.temperature = temperatureScale(this.view);
    [HUMIDITY, TEMPERATURE].forEach((field, at) => {
      byId(field.id)
        .querySelector(".scale")
        .replaceChildren(...this.scales[field.id].legend(field.unit));
      this.plots[at].setData([
        [startS, endS],
        [null, null],
      ]);
    });
    const messages = period.between("column", startS, endS);
    COLUMNS.forEach((column, at) => this.columns[at].setData(columnData(messages, column)));
    showKey(this.view);
  }

  mark(timeS) {
    const { startS, endS } = this.view;
    for (const plot of this.plots) {
      const marker = plot.over.querySelector(".marker");
      marker.hidden = timeS == null || timeS <= startS;
      marker.style.left = `${(100 * (timeS - STEP_S / 2 - startS)) / (endS - startS)}%`;
    }
  }
}

function columnData(messages, { key, sdKey }) {
  const rows = [];
  for (const message of messages.filter((one) => !one.quality.flags.includes("too_few_samples"))) {
    if (message.timeS - rows.at(-1)?.timeS > BRIDGED_S)
      rows.push({ timeS: message.timeS - STEP_S });
    rows.push(message);
  }
  return banded(
    rows.map((row) => row.timeS - STEP_S / 2),
    rows.map((row) => row[key] ?? null),
    rows.map((row) => row[sdKey]),
  );
}

function temperatureScale(view) {
  const [low, high] = temperatureRange(view);
  return new ColourScale(
    view.colours.temperature,
    low,
    high,
    high - low > 60 ? 5 : high - low > 30 ? 2.5 : 1,
  );
}

function readOut(message, field, heightM) {
  const levels = levelsOf(message, field);
  if (!levels.length) return "";
  const distance = (level) => Math.abs(level.heightM - heightM);
  const near = levels.reduce((best, level) => (distance(level) < distance(best) ? level : best));
  return `${clock(message.timeS)} UTC, ${near.heightM} m: ${number(near.value, 1)} ± ${number(near.sd, 1)} ${field.unit}`;
}

function showKey({ period, startS, endS, gaps }) {
  const item = (sample, text) => element("li", {}, sample, text);
  const reasons = new Map(gaps.map((gap) => [gap.reason, gap.colour]));
  const hasRadar = period.between("cloud_layers", startS, endS).length > 0;
  byId("key").replaceChildren(
    ...(hasRadar
      ? [item(element("i", { className: "swatch cloud" }), "Radar echo, base to top")]
      : []),
    item(element("i", { className: "swatch freezing" }), "Freezing level"),
    ...[...reasons].map(([reason, colour]) => item(swatch(colour), reason)),
  );
}
