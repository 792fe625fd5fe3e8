"""Cloudnet's model files: a day of hourly profiles over one site, on the model's own levels."""

import numpy as np

from edged_drivers import netcdf
from edged_drivers.blocks import Floats
from edged_drivers.driver import FileFormat, Origin
from edged_drivers.errors import DriverError, OtherFormat
from edged_drivers.formats.nwp import levels
from edged_drivers.formats.nwp.layout import ECMWF_DELAY_H, HOUR_S, from_model, lay_out
from edged_drivers.formats.nwp.place import stations_place
from edged_drivers.humidity import saturation_hpa
from edged_drivers.samples import Forecast

MAX_VALUES = 1_000_000  # a day has some 3,500
_VARIABLES = {"time", "forecast_time", "pressure", "temperature", "q"}


def _decode(data: bytes, origin: Origin) -> list[Forecast]:
    with netcdf.open_dataset(data) as dataset:
        if not dataset.variables.keys() >= _VARIABLES:
            raise OtherFormat(
                "a Cloudnet model file has forecast_time, pressure, temperature and q"
            )
        valid_s = netcdf.unix_times(dataset)
        shape = len(valid_s), dataset["pressure"].shape[-1]
        if shape[0] * shape[1] > MAX_VALUES:
            raise DriverError(f"it claims the size {shape}; the limit is {MAX_VALUES:,} values")

        def hourly(name: str) -> Floats:
            if name not in dataset.variables:
                return np.full(len(valid_s), np.nan)
            return netcdf.floats(dataset, name, valid_s.shape).astype(np.float64)

        if len(valid_s) and np.isfinite(latitude := hourly("latitude")[0]):
            stations_place([(latitude, hourly("longitude")[0])], origin)
        air_pa, air_k, specific, height_m = (
            netcdf.measured(dataset, name, shape)
            for name in ("pressure", "temperature", "q", "height")
        )
        lead_h, ground_k = hourly("forecast_time"), hourly("sfc_temp_2m")
        terrain_m = np.fmax(hourly("sfc_height_amsl"), hourly("sfc_geopotential") / 9.80665)
        ground_hpa = levels.vapour_from_specific_hpa(
            hourly("sfc_q_2m"), hourly("sfc_pressure") / 100
        )
    # Its own `rh` is over ice below 0 °C, so the specific humidity is used.
    with np.errstate(all="ignore"):  # damaged values fail the layout's limits
        vapour_hpa = levels.vapour_from_specific_hpa(specific, air_pa / 100)
        fields = levels.as_fields(
            list(air_pa / 100),
            temperature_k=list(air_k),
            relative_humidity_percent=list(100 * vapour_hpa / saturation_hpa(air_k)),
            geopotential_height_m=list(height_m + terrain_m[:, None]),
        )
        fields |= {
            levels.TERRAIN: terrain_m,
            "temperature_2m_k": ground_k,
            "relative_humidity_2m_percent": 100 * ground_hpa / saturation_hpa(ground_k),
        }
    if not (timed := np.isfinite(valid_s + lead_h) & (abs(lead_h) < 1000)).any():
        raise DriverError("none of its hours has a time and a forecast_time")
    valid_s, lead_h = valid_s[timed].round(-1), lead_h[timed].round()
    runs = lay_out(valid_s - HOUR_S * lead_h, valid_s, {n: v[timed] for n, v in fields.items()})
    # A file begins at a lead of 12 h or so, which is no run for the forecast at the ground.
    runs.values[...] = np.nan
    return [from_model(runs, origin, ECMWF_DELAY_H, is_over_ice=False)]


CLOUDNET_MODEL = FileFormat(
    name="cloudnet-model", recognises=netcdf.is_netcdf, decode=_decode, is_isolated=True
)
