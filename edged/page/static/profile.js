// The profiles at the chosen time, with their uncertainty and the radar's cloud.

import { MOIST, WARM, banded, chart, inside, lineInBand, valueAxis } from "./charts.js";
import { reasons } from "./gaps.js";
import { HUMIDITY, TEMPERATURE, levelsOf, temperatureRange } from "./fields.js";
import { byId, clock, element, listed, moment } from "./text.js";

export class Profile {
  constructor(view, point) {
    this.view = view;
    this.point = point;
    this.rangeC = [-60, 30];
    this.plots = [
      this.add(
        "humidity-profile",
        MOIST,
        "Relative humidity (%)",
        () => [0, 100],
        valueAxis("Height above station (km)", { size: 26 }),
      ),
      this.add(
        "temperature-profile",
        WARM,
        "Temperature (°C)",
        () => this.rangeC,
        valueAxis(undefined, { size: 12, values: () => [] }),
      ),
    ];
  }

  // Height is uPlot's x, turned upright, since x is what the data is sorted by.
  add(id, colour, label, range, heightAxis) {
    return chart(byId(id), {
      ...lineInBand(colour, 2),
      scales: {
        x: { time: false, ori: 1, dir: 1, range: () => [0, this.view.topKm] },
        y: { ori: 0, dir: 1, range },
      },
      axes: [{ ...heightAxis, side: 3 }, valueAxis(label, { side: 2, size: 24, space: 30 })],
      hooks: { drawClear: [(plot) => this.shadeCloud(plot)] },
    });
  }

  shadeCloud(plot) {
    inside(plot, (context, box) => {
      context.fillStyle = "#56657326";
      this.cloud?.base_m?.forEach((baseM, layer) => {
        const [base, top] = [baseM, this.cloud.top_m[layer]].map((heightM) =>
          plot.valToPos(heightM / 1000, "x", true),
        );
        context.fillRect(box.left, top, box.width, base - top);
      });
    });
  }

  // The temperature axis holds the whole period, so that it stands still under the pointer.
  fit() {
    this.rangeC = temperatureRange(this.view);
  }

  show(timeS) {
    const { period } = this.view;
    this.cloud = period.at("cloud_layers", timeS);
    [HUMIDITY, TEMPERATURE].forEach((field, at) => {
      const levels = levelsOf(period.at(field.product, timeS), field);
      const column = (pick) => levels.map(pick);
      const data = banded(
        column((level) => level.heightM / 1000),
        column((level) => level.value),
        column((level) => level.sd),
      );
      this.plots[at].setData(levels.length ? data : banded([0, this.view.topKm], [null, null], []));
    });
    const message = period.at(HUMIDITY.product, timeS);
    const usable = message?.quality.usable ?? false;
    byId("profile-time").textContent = period.newestS() ? moment(timeS) : "";
    byId("profile-gap").hidden = usable;
    byId("profile-gap").textContent =
      `No profile: ${message ? listed(reasons(message.quality.flags, this.view.colours)) : "no data"}`;
    byId("profile-note").replaceChildren(usable ? note(message, this.cloud) : this.wayBack(timeS));
  }

  wayBack(timeS) {
    const { period, startS } = this.view;
    const lastS = period
      .between(HUMIDITY.product, startS, timeS)
      .findLast((one) => one.quality.usable)?.timeS;
    if (!lastS) return "";
    return element(
      "button",
      { onclick: () => this.point(lastS, true) },
      `Show the last profile, of ${clock(lastS)} UTC`,
    );
  }
}

function note(message, cloud) {
  const leftOut = [
    ...(message.excluded_channels_ghz ?? []).map((ghz) => `${ghz}\u00a0GHz`),
    ...(message.excluded_surface ?? []),
  ];
  const parts = [
    `The band is ± one standard deviation${cloud?.base_m?.length ? "; grey is radar echo" : ""}`,
    `From 30 minutes of ${listed(message.inputs)}`,
    message.quality.flags.length && `Flags: ${listed(message.quality.flags)}`,
    leftOut.length && `Left out: ${listed(leftOut)}`,
    message.model && `Model ${message.model.name}, version ${message.model.version}`,
  ];
  return `${parts.filter(Boolean).join(". ")}.`;
}
