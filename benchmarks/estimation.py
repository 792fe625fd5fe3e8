"""One update with scans and a forecast, beside pyOptimalEstimation on pyrtlib.

The window is Payerne's measured one that ends at 02:00; the forecast is made up. Both
sides get the same prior, measurements and errors. The peer takes minutes, although it is given
only the prior's leading modes to find, and a thin beam with no filter width.
"""

import time
import warnings
from dataclasses import replace

import numpy as np
from pyOptimalEstimation import optimalEstimation
from pyrtlib.tb_spectrum import TbCloudRTE

from benchmarks.scans import replayed, rms
from edged.models.library import Library
from edged.retrieval.retrieval import RetrievalState, Surroundings, retrieve
from edged.science.analysis import analyse, layer_model
from edged.science.atmosphere import COLUMN_M, HEIGHT_M, continued
from edged.science.estimation import Estimate
from edged.science.scans.fit import fit
from edged.science.scans.sensing import NOISE_K, sensing
from edged.science.scans.views import in_windows, views
from edged.science.site import Site
from edged_drivers.humidity import saturation_hpa
from tests.support import SHARED

STEPS = 80
MODES = 60
LEAD_H = 6.0
BATCH = 480


class Case:
    def __init__(self, folder, site):
        steps = replayed(folder, site).steps[:STEPS]
        models = Library(site).radiometer_models(steps.frequency_ghz)
        scanned, plain = (
            retrieve(RetrievalState(), each, models, Surroundings(site))
            for each in (
                steps,
                replace(steps, scan_elevation_deg=np.nan * steps.scan_elevation_deg),
            )
        )
        self.site, self.views = site, views(scanned.recent)
        self.frequency_ghz = steps.frequency_ghz[self.views.opaque]
        self.surface_hpa = plain.profiles.surface_hpa[-1:]
        prior = plain.profiles.estimate[-1:]
        strengths, modes = (part[..., -MODES:] for part in np.linalg.eigh(prior.correlation))
        self.root = modes * np.sqrt(strengths)
        self.prior = Estimate.prior(prior.mean, prior.prior_sd, self.root @ self.root.T)
        departure = np.r_[np.sin(HEIGHT_M / 900), 8 * np.cos(HEIGHT_M / 700)]
        self.forecast = prior.mean + departure

    def windows(self, count):
        last = in_windows(self.views, np.ones(1, bool))
        rows = ("zenith_k", "rise_k", "scans", "blocked")
        return replace(last, **{name: getattr(last, name).repeat(count, axis=0) for name in rows})

    def ours(self, count):
        """The estimates after the scans and after the forecast, and the seconds for each window."""
        rows, started_s = np.zeros(count, int), time.process_time()
        air = self.frequency_ghz, self.surface_hpa[rows], self.site.altitude_m
        scanned = fit(self.prior[rows], self.windows(count), *air).estimate
        found = analyse(scanned, self.forecast[rows], LEAD_H + rows, HEIGHT_M)
        assert not (found.is_doubted | found.is_rejected).any()
        return scanned, found.estimate, (time.process_time() - started_s) / count

    def peers(self, prior_sd):
        """The mean and the deviations, the seconds, and the iterations."""
        found, channels = self.windows(1), tuple(self.frequency_ghz.astype(float).round(3))
        measured_k = np.r_[found.zenith_k[0], found.rise_k.ravel()]
        air = float(self.prior.mean[0, 0]), float(self.surface_hpa[0]), self.site.altitude_m
        sensed = sensing(channels, tuple(found.elevation_deg), air, (True,) * len(measured_k))
        variance_k2 = np.r_[0 * found.zenith_k[0], NOISE_K**2 / found.scans.ravel()]
        layers, layer_errors, _ = layer_model(tuple(HEIGHT_M.tolist()))
        scans = len(measured_k)
        noise = np.pad(layer_errors.astype(float), (scans, 0))
        noise[:scans, :scans] = sensed.shared_errors + np.diag(variance_k2)
        noise[:scans, :scans] += variance_k2.max() * sensed.same_zenith
        root = prior_sd[:, None].astype(float) * self.root

        def forward(amounts):
            state = self.prior.mean[0] + root @ amounts.to_numpy()
            tb_k = self._pyrtlib_k(state, np.r_[90.0, found.elevation_deg])
            return np.r_[tb_k[0], (tb_k[1:] - tb_k[0]).ravel(), layers @ state]

        started_s = time.process_time()
        peer = optimalEstimation(
            [f"mode {number}" for number in range(MODES)],
            np.zeros(MODES),
            np.eye(MODES),
            [f"measurement {number}" for number in range(len(noise))],
            np.r_[measured_k, layers @ self.forecast[0]],
            (noise + noise.T) / 2,
            forward,
            verbose=False,
        )
        assert peer.doRetrieval(), "the peer did not converge"
        sd = np.sqrt((root @ peer.S_op.to_numpy() * root).sum(axis=1))
        mean = self.prior.mean[0] + root @ peer.x_op.to_numpy()
        return mean, sd, time.process_time() - started_s, len(peer.K_i)

    def _pyrtlib_k(self, state, elevation_deg):
        air = continued(*np.hsplit(state[None], 2), self.surface_hpa, self.site.altitude_m)
        humidity = air.vapour_hpa / saturation_hpa(air.temperature_k)
        column = COLUMN_M / 1000, air.pressure_hpa[0], air.temperature_k[0], humidity[0]
        peer = TbCloudRTE(
            *(values.astype(float) for values in column),
            self.frequency_ghz.astype(float),
            elevation_deg,
            from_sat=False,
        )
        peer.init_absmdl("R24")
        return peer.execute().tbtotal.to_numpy().reshape(len(elevation_deg), -1)


def compared():
    warnings.filterwarnings("ignore", "Number of levels")
    case = Case(SHARED / "formats/samples/rpg_hatpro/payerne_2019", Site(46.813, 6.943, 491))
    scanned, ours, _ = case.ours(1)
    alone_s, batch_s = (np.median([case.ours(n)[2] for _ in range(9)]) for n in (1, BATCH))
    mean, sd, peer_s, iterations = case.peers(scanned.prior_sd[0])
    yield "one update: pyOptimalEstimation", f"{peer_s:.0f} s of CPU, in {iterations} iterations"
    for title, ours_s in (("alone", alone_s), (f"among {BATCH}", batch_s)):
        figure = f"{1000 * ours_s:.2f} ms, {peer_s / ours_s:,.0f} times as fast"
        yield f"one update: edged, {title}", figure
    parts = (np.split(each, 2) for each in (ours.mean[0] - mean, ours.sd[0] - sd))
    changes = np.split(mean - case.prior.mean[0], 2)
    for unit, apart, sd_apart, change in zip(("K", "points"), *parts, changes, strict=True):
        yield (
            f"their difference, in an update of {rms(change):.2f} {unit} rms",
            f"{rms(apart):.3f} rms, {abs(apart).max():.2f} at most; deviations {rms(sd_apart):.3f}",
        )
