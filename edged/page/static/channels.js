// The radiometer's channels: what each measured at the chosen time, and its bias day by day.

import { DAY_AXIS, chart, paintLine, valueAxis } from "./charts.js";
import {
  DAY_S,
  amount,
  byId,
  element,
  fill,
  moment,
  number,
  signed,
  swatch,
  tableParts,
} from "./text.js";

const OXYGEN_GHZ = [40, 70];
const COLOURS = ["#332288", "#3b9ad9", "#117733", "#999933", "#e69500", "#cc4466", "#aa4499"];
const LEAST_SPAN_S = 7 * DAY_S;
const LEAST_BIAS_K = 1;

const isOxygen = (ghz) => ghz > OXYGEN_GHZ[0] && ghz < OXYGEN_GHZ[1];
const valueAt = (message, key, ghz) => message?.[key]?.[message.frequency_ghz.indexOf(ghz)];

export class Channels {
  constructor(view) {
    Object.assign(this, { view, days: [], channelsGhz: [] });
    this.bands = [
      this.addBand("vapour-bias", (ghz) => !isOxygen(ghz)),
      this.addBand("oxygen-bias", isOxygen),
    ];
  }

  addBand(id, holds) {
    const draw = (plot) => {
      for (const ghz of this.channelsGhz.filter(holds)) {
        const points = this.days.map((day) => [day.timeS, valueAt(day, "bias_k", ghz)]);
        paintLine(plot, points, this.colourOf(ghz), { width: 1.5, dots: true });
      }
    };
    const range = (_plot, low, high) => [low, high];
    const plot = chart(byId(id), {
      scales: { x: { time: false, range }, y: { range } },
      axes: [DAY_AXIS, valueAxis("Bias (K)")],
      series: [{}, { paths: () => null, points: { show: false } }], // its two points span the axes
      hooks: { draw: [draw] },
    });
    return { id, holds, plot };
  }

  colourOf(ghz) {
    return COLOURS[this.channelsGhz.indexOf(ghz) % COLOURS.length];
  }

  show() {
    const { view } = this;
    const measured = view.message("observations");
    const calibration = view.message("calibration", undefined, Infinity);
    this.days = view.period.of("calibration").filter((day) => day.quality.usable);
    const sources = [view.period.of("observations").at(-1), calibration, ...this.days];
    const channelsGhz = new Set(sources.flatMap((message) => message?.frequency_ghz ?? []));
    this.channelsGhz = [...channelsGhz].sort((one, other) => one - other);
    byId("channels").hidden = !channelsGhz.size;
    byId("calibration").hidden = !view.period.has("calibration");
    for (const band of this.bands) this.showBand(band);
    const cases = this.days.at(-1)?.clear_cases;
    fill(
      byId("calibration-note"),
      this.days.length
        ? `Each channel against forecasts of clear skies, day by day. The newest rests on ${number(cases)} of them.`
        : "No bias is known yet. It needs clear skies and a forecast with profiles.",
    );
    this.showTable(measured, calibration);
  }

  showBand({ id, holds, plot }) {
    const channelsGhz = this.channelsGhz.filter(holds);
    byId(id).hidden = !channelsGhz.length || !this.days.length;
    if (byId(id).hidden) return;
    const biasesK = this.days.flatMap((day) =>
      channelsGhz.map((ghz) => valueAt(day, "bias_k", ghz) ?? 0),
    );
    const largestK = 1.15 * Math.max(LEAST_BIAS_K, ...biasesK.map(Math.abs));
    const endS = this.days.at(-1).timeS + DAY_S / 2;
    const startS = Math.min(this.days[0].timeS - DAY_S / 2, endS - LEAST_SPAN_S);
    plot.setData([
      [startS, endS],
      [-largestK, largestK],
    ]);
    const items = channelsGhz.map((ghz) =>
      element("li", {}, swatch(this.colourOf(ghz), "line"), number(ghz, 2)),
    );
    fill(byId(id).querySelector(".key"), ...items);
  }

  showTable(measured, calibration) {
    const difference = (key, ghz) => {
      const value = valueAt(measured, key, ghz);
      return value == null ? "–" : signed(value, 2);
    };
    const rows = this.channelsGhz.map((ghz) => [
      number(ghz, 2),
      amount(valueAt(measured, "brightness_temperature_k", ghz), null, 2),
      measured?.excluded_channels_ghz?.includes(ghz)
        ? element("b", { className: "alarm" }, "left out")
        : difference("residual_k", ghz),
      amount(valueAt(calibration, "bias_k", ghz), valueAt(calibration, "bias_sd_k", ghz), 2),
      difference("correction_k", ghz),
    ]);
    const headings = ["Channel", "Measured", "Residual", "Bias", "Correction"].map((label, at) => [
      label,
      element("small", {}, at ? "K" : "GHz"),
    ]);
    fill(
      byId("channels").querySelector("h2"),
      "Channels ",
      measured && this.view.stamp(measured.timeS, moment),
    );
    fill(byId("channels").querySelector("table"), ...tableParts(headings, rows));
  }
}
