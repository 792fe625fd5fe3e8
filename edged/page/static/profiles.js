// The charts by height, at the chosen time.

import {
  INK,
  INVERSION,
  MOIST,
  WARM,
  banded,
  chart,
  inside,
  lineInBand,
  paintLine,
  valueAxis,
} from "./charts.js";
import {
  DEW_POINT,
  HUMIDITY,
  HUMIDITY_DEPARTURE,
  HUMIDITY_SHARE,
  LOW_KM,
  TEMPERATURE,
  TEMPERATURE_DEPARTURE,
  TEMPERATURE_SHARE,
  atHeight,
  levelsAt,
  temperatureRange,
} from "./fields.js";
import { reasons } from "./gaps.js";
import { byId, clock, fill, fillKey, listed, moment, number, swatch } from "./text.js";

const ECHO = "#56657326";
const FORECAST = "#566573";
const DASHED = { dash: [5, 4], width: 1.5 };
const DEW_POINT_ROOM = 0.25; // of the range of temperature

export class Profiles {
  constructor(view, pin) {
    Object.assign(this, { view, rangeC: [-60, 30], lowRangeC: [0, 30] });
    const [top, percent] = [() => view.topKm, () => [0, 100]];
    const air = (plot) => {
      if (view.hasHumidity) this.line(plot, DEW_POINT, MOIST, { width: 1.5 });
      this.forecast(plot, TEMPERATURE, TEMPERATURE_DEPARTURE);
    };
    this.plots = new Map([
      this.add(
        "humidity-profile",
        HUMIDITY,
        MOIST,
        "Relative humidity (%)",
        top,
        percent,
        (plot) => {
          this.shadeCloud(plot);
          this.forecast(plot, HUMIDITY, HUMIDITY_DEPARTURE);
        },
      ),
      this.add(
        "temperature-profile",
        TEMPERATURE,
        WARM,
        "Temperature (°C)",
        top,
        () => this.rangeC,
        (plot) => {
          this.shadeCloud(plot);
          air(plot);
        },
      ),
      this.add(
        "low-profile",
        TEMPERATURE,
        WARM,
        "Temperature (°C)",
        () => LOW_KM,
        () => this.lowRangeC,
        (plot) => {
          this.markBoundaryLayer(plot);
          air(plot);
        },
      ),
      this.add(
        "share-profile",
        TEMPERATURE_SHARE,
        WARM,
        "Instruments' share (%)",
        top,
        percent,
        (plot) => this.line(plot, HUMIDITY_SHARE, MOIST),
      ),
    ]);
    byId("last-profile").onclick = () => pin(this.lastUsableS());
  }

  // Height is uPlot's x, turned upright, since x is what the data is sorted by.
  add(id, field, colour, label, topKm, range, paintUnder) {
    const plot = chart(byId(id), {
      ...lineInBand(colour, 2),
      scales: {
        x: { time: false, ori: 1, dir: 1, range: () => [0, topKm()] },
        y: { ori: 0, dir: 1, range },
      },
      axes: [
        valueAxis(id === "temperature-profile" ? undefined : "Height above station (km)", {
          side: 3,
          size: 30,
          space: 30,
          incrs: [0.2, 0.5, 1, 2],
        }),
        valueAxis(label, { side: 2, size: 24, space: 30 }),
      ],
      hooks: { drawClear: [paintUnder] },
    });
    return [plot, field];
  }

  levels(field) {
    return levelsAt(this.view.period, field, this.timeS);
  }

  line(plot, field, colour, style) {
    const points = this.levels(field).map(({ heightM, value }) => [heightM / 1000, value]);
    paintLine(plot, points, colour, style);
  }

  // The forecast is not published, but the instruments' departure from it is.
  forecast(plot, field, departure) {
    const departures = this.levels(departure);
    const points = this.levels(field).map(({ heightM, value }) => {
      const found = atHeight(departures, heightM);
      return [heightM / 1000, found && value - found.value];
    });
    paintLine(plot, points, FORECAST, DASHED);
  }

  shadeCloud(plot) {
    this.cloud?.base_m?.forEach((baseM, layer) =>
      shade(plot, baseM, this.cloud.top_m[layer], ECHO),
    );
  }

  markBoundaryLayer(plot) {
    const layer = this.view.period.at("boundary_layer", this.timeS);
    if (layer?.surface_inversion_top_m)
      shade(plot, 0, layer.surface_inversion_top_m, `${INVERSION}50`);
    if (!layer?.mixing_height_m) return;
    const points = this.lowRangeC.map((celsius) => [layer.mixing_height_m / 1000, celsius]);
    paintLine(plot, points, INK, { width: 1 });
  }

  // The temperature axes hold the whole period, so that they stand still as the time is moved.
  fit() {
    const { view } = this;
    const range = (topKm) => {
      const [low, high] = temperatureRange(view, topKm);
      return [low - (view.hasHumidity ? DEW_POINT_ROOM * (high - low) : 0), high];
    };
    [this.rangeC, this.lowRangeC] = [view.topKm, LOW_KM].map(range);
    byId("humidity-profile").hidden = !view.hasHumidity;
    byId("share").hidden = !view.period.has("analysis_profile");
  }

  show() {
    const { view } = this;
    this.timeS = view.profileS;
    this.cloud = view.period.at("cloud_layers", this.timeS);
    for (const [plot, field] of this.plots) {
      const levels = this.levels(field);
      const [heightsM, values, sds] = ["heightM", "value", "sd"].map((key) =>
        levels.map((level) => level[key]),
      );
      const heightsKm = heightsM.map((heightM) => heightM / 1000);
      plot.setData(
        levels.length ? banded(heightsKm, values, sds) : banded([0, 1], [null, null], []),
      );
    }
    for (const node of document.querySelectorAll(".profile-time"))
      fill(node, view.stamp(this.timeS, moment));
    this.explain(view.period.at(view.profileProduct, this.timeS));
    this.explainForecast(view.period.at("analysis_profile", this.timeS));
  }

  explain(message) {
    const usable = message?.quality.usable ?? false;
    const why = message ? listed(reasons(message.quality.flags, this.view.colours)) : "no data";
    const lastS = usable ? null : this.lastUsableS();
    byId("profile-gap").hidden = usable;
    fill(byId("profile-gap"), `No profile: ${why}`);
    byId("last-profile").hidden = !lastS;
    fill(byId("last-profile"), lastS && `Show the last profile, of ${clock(lastS)} UTC`);
    fill(
      byId("profile-note"),
      usable && note(message, this.view.hasRadar && !this.cloud?.quality.usable),
    );
    const lines = () => [
      this.levels(DEW_POINT).length > 0 && [swatch(MOIST, "line"), "Dew point"],
      this.levels(TEMPERATURE_DEPARTURE).length > 0 && [swatch("", "dashed"), "Forecast"],
    ];
    const hasEcho = this.cloud?.base_m?.length > 0;
    fillKey("profile-key", ...lines(), hasEcho && [swatch(ECHO), "Radar echo"]);
    fillKey(
      "low-profile-key",
      ...lines(),
      [swatch(INK, "line"), "Mixing height"],
      [swatch(`${INVERSION}50`), "Inversion"],
    );
  }

  explainForecast(message) {
    const has = (flag) => message?.quality.flags.includes(flag);
    const sentences = [
      !message?.quality.usable && "There is no analysis at this time.",
      message?.forecast_lead_h != null &&
        `The forecast's run began ${number(message.forecast_lead_h)} h earlier.`,
      has("forecast_rejected") && "The instruments contradict it, so it is not used.",
      has("forecast_doubted") &&
        !has("forecast_rejected") &&
        "The instruments disagree with it, so it has less weight.",
    ];
    fill(byId("share-note"), sentences.filter(Boolean).join(" "));
    fillKey(
      "share-key",
      [swatch(WARM, "line"), "Temperature"],
      this.view.hasHumidity && [swatch(MOIST, "line"), "Humidity"],
    );
  }

  lastUsableS() {
    const { period, profileProduct } = this.view;
    return period.at(profileProduct, this.timeS, Infinity, (one) => one.quality.usable)?.timeS;
  }
}

function shade(plot, baseM, topM, colour) {
  const [base, top] = [baseM, topM].map((heightM) => plot.valToPos(heightM / 1000, "x", true));
  inside(plot, (context, box) => {
    context.fillStyle = colour;
    context.fillRect(box.left, top, box.width, base - top);
  });
}

function note(message, lacksRadar) {
  const leftOut = [
    ...(message.excluded_channels_ghz ?? []).map((ghz) => `${ghz}\u00a0GHz`),
    ...(message.excluded_surface ?? []),
    ...(message.excluded_elevations_deg ?? []).map((degrees) => `the scan at ${degrees}°`),
  ];
  const parts = [
    "The band is ± one standard deviation",
    `From 30 minutes of ${listed(message.inputs)}`,
    lacksRadar && "No radar at this time, so cloud is not drawn",
    message.quality.flags.length && `Flags: ${listed(message.quality.flags)}`,
    leftOut.length && `Left out: ${listed(leftOut)}`,
    message.model && `Model ${message.model.name}, version ${message.model.version}`,
  ];
  return `${parts.filter(Boolean).join(". ")}.`;
}
