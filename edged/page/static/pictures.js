// The charts along time: quantities by height, and the columns.

import {
  ColourScale,
  FREEZING,
  INVERSION,
  MOIST,
  TIME_AXIS,
  banded,
  chart,
  lineInBand,
  valueAxis,
} from "./charts.js";
import {
  HUMIDITY,
  HUMIDITY_DEPARTURE,
  LOW_KM,
  TEMPERATURE,
  TEMPERATURE_DEPARTURE,
  atHeight,
  levelsAt,
  temperatureRange,
} from "./fields.js";
import { NO_RADAR, findGaps } from "./gaps.js";
import {
  INFRARED,
  paintCloud,
  paintField,
  paintGaps,
  paintHeight,
  paintInfraredBase,
  paintRadarGaps,
  paintReasons,
} from "./paint.js";
import { STEP_S, byId, clock, element, fill, fillKey, number, signed, swatch } from "./text.js";
import { isMeasured } from "./view.js";

const MIXING = "#ffffff";
const COLDER_TO_WARMER = ["#1c4f9c", "#7fb0dc", "#f4f1ec", "#f0a07e", "#a81f2b"];
const DRIER_TO_MOISTER = ["#80490b", "#d9b56e", "#f4f1ec", "#73c0b4", "#02615a"];
const BRIDGED_S = 4 * STEP_S; // a radiometer's scans leave steps empty, which are no gap
const DRAG_PX = 10;

// `scale(view, topKm)` gives the colours, and `over(plot, view)` paints what lies on the field.
const PICTURES = [
  {
    id: "humidity",
    field: HUMIDITY,
    scale: (view) => new ColourScale(view.colours.humidity, 0, 100, 5),
    over(plot, view) {
      paintSky(plot, view);
      paintInfraredBase(plot, view.shown("column"));
    },
  },
  {
    id: "temperature",
    field: TEMPERATURE,
    scale: temperatureScale,
    over(plot, view) {
      paintHeight(plot, view.shown("stability"), "freezing_level_m", FREEZING);
      paintSky(plot, view);
    },
  },
  {
    id: "low",
    field: TEMPERATURE,
    topKm: LOW_KM,
    scale: temperatureScale,
    over(plot, view) {
      paintHeight(plot, view.shown("boundary_layer"), "mixing_height_m", MIXING);
      paintHeight(plot, view.shown("boundary_layer"), "surface_inversion_top_m", INVERSION);
    },
  },
  {
    id: "temperature-departure",
    field: TEMPERATURE_DEPARTURE,
    scale: () => new ColourScale(COLDER_TO_WARMER, -4, 4, 0.5),
  },
  {
    id: "humidity-departure",
    field: HUMIDITY_DEPARTURE,
    scale: () => new ColourScale(DRIER_TO_MOISTER, -40, 40, 5),
  },
];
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

// `pin(timeS, heightM)` is told of each point that the reader chooses.
export class Pictures {
  constructor(view, pin) {
    this.view = view;
    this.pictures = PICTURES.map((picture) => new Picture(view, pin, picture));
    this.columns = COLUMNS.map((column) => columnChart(view, pin, column));
  }

  show() {
    const { view } = this;
    byId("humidity").hidden = byId("humidity-departure").hidden = !view.hasHumidity;
    byId("departures").hidden = !view.period.has("analysis_profile");
    byId("columns").hidden = !view.period.has("column");
    for (const picture of this.pictures) picture.show();
    const messages = view.shown("column").filter(isMeasured);
    COLUMNS.forEach((column, at) => this.columns[at].setData(columnData(messages, column)));
    showKeys(view);
  }

  mark() {
    for (const picture of this.pictures) picture.mark();
    for (const plot of this.columns) markTime(plot, this.view);
  }
}

class Picture {
  constructor(view, pin, kind) {
    Object.assign(this, { view, kind, gaps: [] });
    const draw = (plot) => {
      paintField(plot, view, kind.field, this.scale);
      paintGaps(plot, this.gaps, 1);
      kind.over?.(plot, view);
      paintReasons(plot, this.gaps);
    };
    const plot = timeChart(view, kind.id, "Height (km)", () => [0, this.topKm], {
      hooks: { draw: [draw] },
    });
    const heightAt = ({ offsetY }) => Math.round(plot.posToVal(offsetY, "y") * 100) * 10;
    onChoice(plot, (event) => pin(timeAt(plot, event), heightAt(event)));
    plot.over.addEventListener("pointermove", (event) => {
      if (event.pointerType !== "touch") this.readOut(timeAt(plot, event), heightAt(event));
    });
    plot.over.onpointerleave = () => this.mark();
    this.plot = plot;
  }

  get topKm() {
    return this.kind.topKm ?? this.view.topKm;
  }

  show() {
    const { view, kind } = this;
    this.scale = kind.scale(view, this.topKm);
    this.gaps = kind.field.isDifference ? findGaps(view, kind.field.product) : view.gaps;
    fill(byId(kind.id).querySelector(".scale"), ...this.scale.legend(kind.field.unit));
    this.plot.setData([
      [view.startS, view.endS],
      [null, null],
    ]);
  }

  mark() {
    const heightM = Math.min(this.view.heightM, this.topKm * 1000);
    markTime(this.plot, this.view).style.setProperty("--height", `${heightM / this.topKm / 10}%`);
    if (!this.plot.over.matches(":hover") || this.view.pinnedS != null)
      this.readOut(this.view.profileS, heightM);
  }

  readOut(timeS, heightM) {
    const { id, field } = this.kind;
    const found = atHeight(levelsAt(this.view.period, field, timeS), heightM);
    const value = found && (field.isDifference ? signed : number)(found.value, field.decimals);
    const sd = found?.sd == null ? "" : ` ± ${number(found.sd, field.decimals)}`;
    const text = found ? `${value}${sd} ${field.unit}` : "no value";
    fill(
      byId(id).querySelector("output"),
      `${clock(timeS)} UTC, ${heightM} m: `,
      element("b", {}, text),
    );
  }
}

function timeChart(view, id, yLabel, yRange, options) {
  const plot = chart(byId(id), {
    scales: { x: { time: false, range: () => [view.startS, view.endS] }, y: { range: yRange } },
    axes: [TIME_AXIS, valueAxis(yLabel)],
    ...options,
  });
  plot.over.append(element("div", { className: "marker", hidden: true }));
  return plot;
}

const timeAt = (plot, { offsetX }) => Math.ceil(plot.posToVal(offsetX, "x") / STEP_S) * STEP_S;

// A click, a tap or a sideways drag chooses. A finger that goes up or down only scrolls.
function onChoice({ over }, choose) {
  let [start, isDragging] = [null, false];
  over.onclick = choose;
  over.onpointerdown = (event) => {
    [start, isDragging] = [event, false];
    over.setPointerCapture(event.pointerId);
  };
  over.onlostpointercapture = () => (start = null);
  over.onpointermove = (event) => {
    if (!start) return;
    const [sideways, upright] = ["screenX", "screenY"].map((key) =>
      Math.abs(event[key] - start[key]),
    );
    isDragging ||= sideways > DRAG_PX + 2 * upright;
    if (isDragging) choose(event);
  };
}

function markTime(plot, { pinnedS, startS, endS }) {
  const marker = plot.over.querySelector(".marker");
  marker.hidden = pinnedS == null;
  marker.style.left = `${(100 * (pinnedS - STEP_S / 2 - startS)) / (endS - startS)}%`;
  return marker;
}

function columnChart(view, pin, { id, unit, colour, least }) {
  const range = (_plot, low, high) => {
    const margin = Math.max((least - (high - low)) / 2, 0.05 * (high - low));
    return low == null ? [0, least] : [Math.max(low - margin, Math.min(low, 0)), high + margin];
  };
  const hooks = { drawClear: [(plot) => paintGaps(plot, view.gaps, 0.45)] };
  const plot = timeChart(view, id, unit, range, { ...lineInBand(colour, 1.25), hooks });
  onChoice(plot, (event) => pin(timeAt(plot, event)));
  return plot;
}

function columnData(messages, { key, sdKey }) {
  const rows = [];
  for (const message of messages) {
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

function paintSky(plot, view) {
  paintCloud(plot, view);
  paintRadarGaps(plot, view.radarGaps);
}

function temperatureScale(view, topKm) {
  const [low, high] = temperatureRange(view, topKm);
  const step = high - low > 60 ? 5 : high - low > 30 ? 2.5 : 1;
  return new ColourScale(view.colours.temperature, low, high, step);
}

function showKeys(view) {
  const reasons = new Map(view.gaps.map((gap) => [gap.reason, gap.colour]));
  const hasInfrared = view.shown("column").some((message) => message.cloud_base_m != null);
  fillKey(
    "key",
    view.hasRadar
      ? [swatch("", "cloud"), "Radar echo, base to top"]
      : ["No radar, so no cloud layers"],
    view.radarGaps.length > 0 && [swatch(NO_RADAR), "No radar: cloud unknown"],
    hasInfrared && [swatch(INFRARED, "dot"), "Infrared cloud base"],
    view.period.has("stability") && [swatch(FREEZING, "line"), "Freezing level"],
    ...[...reasons].map(([reason, colour]) => [swatch(colour), reason]),
  );
  fillKey(
    "low-key",
    [swatch(MIXING, "line rimmed"), "Mixing height"],
    [swatch(INVERSION, "line rimmed"), "Top of the surface inversion"],
  );
}
