// The layers of a time-height picture, each painted on the canvas of a chart.

import { INK, inside, paintLine } from "./charts.js";
import { levelsOf } from "./fields.js";
import { STEP_S, element } from "./text.js";

export const INFRARED = "#ff9d1f";
const STRIP_PX = 17;

// One column of pixels a step, interpolated in height but never in time.
export function paintField(plot, { period, startS, endS }, field, scale) {
  const topKm = plot.scales.y.max;
  const [columns, rows] = [Math.round((endS - startS) / STEP_S), Math.round(plot.bbox.height)];
  if (!scale || rows < 1) return;
  const image = new ImageData(columns, rows);
  const pixels = new Uint32Array(image.data.buffer);
  for (const message of period.between(field.product, startS, endS)) {
    const column = Math.ceil((message.timeS - startS) / STEP_S) - 1;
    const levels = levelsOf(message, field);
    for (let row = 0, above = 1; row < rows; row++) {
      const heightM = ((row + 0.5) / rows) * topKm * 1000;
      while (above < levels.length && levels[above].heightM < heightM) above++;
      if (above >= levels.length) break;
      const low = levels[above - 1];
      const high = levels[above];
      const value =
        low.value +
        ((high.value - low.value) * (heightM - low.heightM)) / (high.heightM - low.heightM);
      pixels[(rows - 1 - row) * columns + column] = scale.pixel(value);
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

export function paintGaps(plot, gaps, opacity) {
  inside(plot, (context, box) => {
    context.globalAlpha = opacity;
    for (const { startS, endS, colour } of gaps) {
      const [left, right] = [across(plot, startS), across(plot, endS)];
      context.fillStyle = colour;
      context.fillRect(left, box.top, Math.max(right - left, 1), box.height);
    }
  });
}

export function paintReasons(plot, gaps) {
  for (const { startS, endS, reason, colour } of gaps) {
    const [left, right] = [across(plot, startS), across(plot, endS)];
    if (right - left < 16 * devicePixelRatio) continue;
    inside(plot, (context, box) => {
      const isNarrow = labelWidth(plot, reason) > right - left;
      context.translate((left + right) / 2, box.top + box.height * 0.5);
      if (isNarrow) context.rotate(-Math.PI / 2);
      Object.assign(context, { fillStyle: INK, strokeStyle: colour, lineJoin: "round" });
      context.lineWidth = 4 * devicePixelRatio;
      context.strokeText(reason, 0, 0);
      context.fillText(reason, 0, 0);
    });
  }
}

// A strip along the top, since the profiles below it still hold.
export function paintRadarGaps(plot, gaps) {
  const height = STRIP_PX * devicePixelRatio;
  for (const { startS, endS, reason, colour } of gaps) {
    const [left, right] = [across(plot, startS), across(plot, endS)];
    inside(plot, (context, box) => {
      context.fillStyle = colour;
      context.fillRect(left, box.top, Math.max(right - left, 1), height);
      context.fillStyle = INK;
      if (labelWidth(plot, reason) <= right - left)
        context.fillText(reason, (left + right) / 2, box.top + height / 2);
    });
  }
}

// It also sets the font for labels.
function labelWidth({ ctx, axes }, text) {
  Object.assign(ctx, { font: axes[0].font[0], textAlign: "center", textBaseline: "middle" });
  return ctx.measureText(text).width + 4 * devicePixelRatio;
}

// A height by time, as a line with a dark rim that stands out on any colour. 0 means none.
export function paintHeight(plot, messages, key, colour) {
  const points = messages.flatMap((message, at) => {
    const heightKm = message[key] ? message[key] / 1000 : null;
    const step = [0.9, 0.1].map((part) => [message.timeS - part * STEP_S, heightKm]);
    return message.timeS - messages[at - 1]?.timeS > STEP_S ? [[], ...step] : step;
  });
  paintLine(plot, points, `${INK}b0`, { width: 3.5 });
  paintLine(plot, points, colour);
}

export function paintInfraredBase(plot, messages) {
  const size = 3 * devicePixelRatio;
  inside(plot, (context) => {
    context.fillStyle = INFRARED;
    for (const { timeS, cloud_base_m: baseM } of messages.filter((one) => one.cloud_base_m != null))
      context.fillRect(
        across(plot, timeS - STEP_S / 2) - size / 2,
        up(plot, baseM) - size / 2,
        size,
        size,
      );
  });
}

// Base and top are dark lines, with a white hatching between that lets the colours through.
export function paintCloud(plot, { period, startS, endS }) {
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
