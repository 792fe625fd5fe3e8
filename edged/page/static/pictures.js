// The charts along time: humidity and temperature by height under the radar's cloud, and the columns.

import {
  ColourScale,
  INK,
  MOIST,
  TIME_AXIS,
  banded,
  chart,
  inside,
  lineInBand,
  valueAxis,
} from "./charts.js";
import { STEP_S, ZERO_CELSIUS_K, byId, clock, element, number, swatch } from "./text.js";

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
const FREEZING = "#35d0f2";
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
      paintGaps(plot, view.gaps, true);
      if (field === TEMPERATURE) paintFreezingLevel(plot, view);
      paintCloud(plot, view);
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
    const hooks = { drawClear: [(plot) => paintGaps(plot, this.view.gaps, false)] };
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

function temperatureScale(view) {
  const [low, high] = temperatureRange(view);
  return new ColourScale(
    view.colours.temperature,
    low,
    high,
    high - low > 60 ? 5 : high - low > 30 ? 2.5 : 1,
  );
}

// The levels that have values. An archived day on two grids has others between them.
export function levelsOf(message, field) {
  const levels = (message?.[field.key] ?? []).map((value, at) => ({
    heightM: message.height_m[at],
    value: value == null ? null : value + field.offset,
    sd: message[field.sdKey][at],
  }));
  return levels.filter((level) => level.value != null);
}

function readOut(message, field, heightM) {
  const levels = levelsOf(message, field);
  if (!levels.length) return "";
  const distance = (level) => Math.abs(level.heightM - heightM);
  const near = levels.reduce((best, level) => (distance(level) < distance(best) ? level : best));
  return `${clock(message.timeS)} UTC, ${near.heightM} m: ${number(near.value, 1)} ± ${number(near.sd, 1)} ${field.unit}`;
}

// One column of pixels a step, interpolated in height but never in time.
function paintField(plot, { period, startS, endS, topKm }, field, scale) {
  const [columns, rows] = [Math.round((endS - startS) / STEP_S), Math.round(plot.bbox.height)];
  if (!scale || rows < 1) return;
  const image = new ImageData(columns, rows);
  for (const message of period.between(field.product, startS, endS)) {
    const column = Math.ceil((message.timeS - startS) / STEP_S) - 1;
    const levels = levelsOf(message, field);
    for (let row = 0, above = 1; row < rows; row++) {
      const heightM = ((row + 0.5) / rows) * topKm * 1000;
      while (above < levels.length && levels[above].heightM < heightM) above++;
      if (above >= levels.length) break;
      const [low, high] = [levels[above - 1], levels[above]];
      const value =
        low.value +
        ((high.value - low.value) * (heightM - low.heightM)) / (high.heightM - low.heightM);
      image.data.set(scale.rgba(value), 4 * ((rows - 1 - row) * columns + column));
    }
  }
  const canvas = element("canvas", { width: columns, height: rows });
  canvas.getContext("2d").putImageData(image, 0, 0);
  inside(plot, (context, box) => {
    context.imageSmoothingEnabled = columns > box.width;
    context.drawImage(canvas, box.left, box.top, box.width, box.height);
  });
}

const across = (plot, timeS) => Math.round(plot.valToPos(timeS, "x", true));
const up = (plot, heightM) => plot.valToPos(heightM / 1000, "y", true);

function paintGaps(plot, gaps, labelled) {
  inside(plot, (context, box) => {
    for (const { startS, endS, reason, colour } of gaps) {
      const [left, right] = [across(plot, startS), across(plot, endS)];
      context.globalAlpha = labelled ? 1 : 0.45;
      context.fillStyle = colour;
      context.fillRect(left, box.top, Math.max(right - left, 1), box.height);
      if (!labelled || right - left < 15 * devicePixelRatio) continue;
      context.save();
      context.font = plot.axes[0].font[0];
      const upright = context.measureText(reason).width > right - left - 8;
      context.translate((left + right) / 2, box.top + (upright ? 6 : 12) * devicePixelRatio);
      if (upright) context.rotate(-Math.PI / 2);
      Object.assign(context, {
        fillStyle: "#3d4b58",
        textAlign: upright ? "right" : "center",
        textBaseline: "middle",
      });
      context.fillText(reason, 0, 0);
      context.restore();
    }
  });
}

function paintFreezingLevel(plot, { period, startS, endS }) {
  inside(plot, (context) => {
    context.fillStyle = FREEZING;
    for (const { timeS, freezing_level_m: heightM } of period.between("stability", startS, endS)) {
      if (!heightM) continue;
      const left = across(plot, timeS - STEP_S);
      context.fillRect(
        left,
        up(plot, heightM) - devicePixelRatio,
        across(plot, timeS) - left,
        2 * devicePixelRatio,
      );
    }
  });
}

// Base and top are dark lines, with a white hatching between that lets the colours through.
function paintCloud(plot, { period, startS, endS }) {
  const [body, edges] = [new Path2D(), new Path2D()];
  const thick = 1.5 * devicePixelRatio;
  for (const message of period.between("cloud_layers", startS, endS)) {
    const left = across(plot, message.timeS - STEP_S);
    const width = across(plot, message.timeS) - left;
    message.base_m?.forEach((baseM, layer) => {
      const [base, top] = [up(plot, baseM), up(plot, message.top_m[layer])];
      body.rect(left, top, width, base - top);
      for (const edge of [base, top]) edges.rect(left, edge - thick / 2, width, thick);
    });
  }
  inside(plot, (context) => {
    context.fillStyle = context.createPattern(hatching(), "repeat");
    context.fill(body);
    context.fillStyle = INK;
    context.fill(edges);
  });
}

function hatching() {
  const size = Math.round(7 * devicePixelRatio);
  const tile = element("canvas", { width: size, height: size });
  const context = tile.getContext("2d");
  context.fillStyle = "#ffffffc0";
  for (let at = 0; at < size; at++)
    context.fillRect(at, size - 1 - at, Math.ceil(devicePixelRatio), 1);
  return tile;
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
