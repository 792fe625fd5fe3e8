// What all charts share: their place in the page, their axes, and a line in its band.

import { DAY_S, clock, element, number, shortDate } from "./text.js";

export const INK = "#17232e";
export const MOIST = "#037995";
export const WARM = "#c2413b";
export const FREEZING = "#35d0f2";
export const INVERSION = "#3ddc6f";

const FONT = `12px ${getComputedStyle(document.documentElement).fontFamily}`;
const AXIS = {
  font: FONT,
  labelFont: FONT,
  labelSize: 16,
  gap: 3,
  stroke: "#566573",
  grid: { stroke: "#17232e14", width: 1 },
  ticks: { stroke: "#9aa7b3", width: 1, size: 4 },
};

export const valueAxis = (label, more) => ({
  ...AXIS,
  label,
  size: 38,
  space: 22,
  values: (_plot, ticks) => ticks.map((tick) => String(Number(tick.toFixed(3))).replace("-", "−")),
  ...more,
});

export const TIME_AXIS = {
  ...AXIS,
  size: 24,
  space: 48,
  incrs: [900, 1800, 3600, 7200, 10800, 21600, 43200],
  values: (_plot, ticks) => ticks.map((tick) => (tick % DAY_S ? clock(tick) : shortDate(tick))),
};

export const DAY_AXIS = { ...TIME_AXIS, incrs: [1, 2, 5, 10].map((days) => days * DAY_S) };

// A uPlot that fills a new box in `parent`, and follows that box's size.
export function chart(parent, options) {
  const box = element("div", { className: "chart" });
  box.classList.toggle("in-time", options.axes[0] === TIME_AXIS);
  parent.append(box);
  const size = () => ({ width: box.clientWidth, height: box.clientHeight });
  const series = options.series ?? [{}, {}];
  const plot = new uPlot(
    {
      ...size(),
      legend: { show: false },
      cursor: { show: false },
      padding: [8, 18, 0, 0],
      ...options,
      series,
    },
    series.map(() => []),
    box,
  );
  new ResizeObserver(() => {
    const changed = box.clientWidth !== plot.width || box.clientHeight !== plot.height;
    if (changed && box.clientWidth) plot.setSize(size());
  }).observe(box);
  return plot;
}

// Options for data made by `banded`.
export function lineInBand(colour, width = 1.5) {
  const edge = { stroke: "transparent", points: { show: false } };
  return {
    series: [{}, { stroke: colour, width, points: { show: false } }, edge, { ...edge }],
    bands: [{ series: [2, 3], fill: `${colour}33` }],
  };
}

export function banded(points, values, sds) {
  const shifted = (sign) =>
    values.map((value, at) => (value == null ? null : value + sign * (sds[at] ?? 0)));
  return [points, values, shifted(1), shifted(-1)];
}

// Runs `draw` with the canvas clipped to the plot's area.
export function inside(plot, draw) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  draw(ctx, bbox);
  ctx.restore();
}

// A line through [x, y] points in the units of the axes. It breaks where y is null.
export function paintLine(plot, points, colour, { dash = [], width = 2, dots = false } = {}) {
  const [line, marks] = [new Path2D(), new Path2D()];
  points.forEach(([x, y], at) => {
    if (y == null) return;
    const place = [plot.valToPos(x, "x", true), plot.valToPos(y, "y", true)];
    if (plot.scales.x.ori) place.reverse();
    line[points[at - 1]?.[1] == null ? "moveTo" : "lineTo"](...place);
    marks.moveTo(...place);
    marks.arc(...place, 2.5 * devicePixelRatio, 0, 2 * Math.PI);
  });
  inside(plot, (context) => {
    context.strokeStyle = context.fillStyle = colour;
    context.lineWidth = width * devicePixelRatio;
    context.setLineDash(dash.map((length) => length * devicePixelRatio));
    context.stroke(line);
    if (dots) context.fill(marks);
  });
}

// Equal classes from `low` to `high`, coloured along a list of "#rrggbb".
export class ColourScale {
  constructor(colours, low, high, step) {
    Object.assign(this, { low, high, step });
    const stops = colours.map((hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)));
    const count = Math.round((high - low) / step);
    this.classes = Array.from({ length: count }, (_, index) => {
      const place = (index / (count - 1)) * (stops.length - 1);
      const [below, above] = [stops[Math.floor(place)], stops[Math.ceil(place)]];
      return [...below.map((part, at) => Math.round(part + (above[at] - part) * (place % 1))), 255];
    });
    this.pixels = new Uint32Array(Uint8Array.from(this.classes.flat()).buffer);
  }

  pixel(value) {
    const index = Math.floor((value - this.low) / this.step);
    return this.pixels[Math.max(0, Math.min(this.pixels.length - 1, index))];
  }

  legend(unit) {
    const boxes = this.classes.map(([red, green, blue]) => {
      const box = element("i");
      box.style.background = `rgb(${red} ${green} ${blue})`;
      return box;
    });
    const span = this.high - this.low;
    const every = [2, 5, 10, 20, 25, 40].find((step) => span / step <= 4.5) ?? 50;
    const labels = [];
    for (let mark = Math.ceil(this.low / every) * every; mark <= this.high; mark += every) {
      const label = element("span", {}, number(mark), mark + every > this.high && ` ${unit}`);
      label.style.left = `${(100 * (mark - this.low)) / span}%`;
      labels.push(label);
    }
    return [element("div", {}, ...boxes), element("div", {}, ...labels)];
  }
}
