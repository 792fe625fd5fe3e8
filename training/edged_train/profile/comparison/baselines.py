"""The paper's two other models. Both see only the window's mean."""

from collections.abc import Callable

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVR

from edged.science.steps import NO_ECHO_DBZ
from edged_drivers.blocks import Floats
from edged_train.fitting import tensor
from edged_train.profile.learning.descent import fit_profile, window_features
from edged_train.profile.learning.networks import ProfileNetwork, Whitener
from edged_train.profile.progress import Track
from edged_train.profile.randomness import Randomness
from edged_train.profile.scores.protocol import HUMIDITY, TEMPERATURE, Profiles, rms
from edged_train.profile.simulation.absorption import Channels
from edged_train.profile.simulation.instruments import well_kept
from edged_train.profile.simulation.scenes import Scenes, Windows

Method = Callable[[Windows], Profiles]

_SVM_CASES = 5000  # its cost grows as the square of this
_SVM_COMPONENTS = 16
_SVM_GAMMAS = 0.003, 0.01, 0.03


def as_method(network: ProfileNetwork) -> Method:
    def retrieve(windows: Windows) -> Profiles:
        with torch.no_grad():
            outputs = network(torch.from_numpy(window_features(windows)))
        return dict(zip(network.OUTPUTS, (output.numpy() for output in outputs), strict=True))

    return retrieve


def back_propagation(
    scenes: Scenes,
    channels: Channels,
    width: int,
    batches: int,
    generator: np.random.Generator,
    track: Track,
) -> Method:
    """The profile model without its LSTM, given the same data and as many batches."""
    network = ProfileNetwork(len(channels), width, recurrent=False)
    fit_profile(network, scenes, channels, batches, generator, track)
    retrieve = as_method(network)
    # Its standard deviations were never calibrated, so they are not scored.
    return lambda windows: {
        name: values for name, values in retrieve(windows).items() if "_sd_" not in name
    }


def support_vectors(
    scenes: Scenes, validation: Scenes, channels: Channels, generator: np.random.Generator
) -> Method:
    """Of the profiles' principal components. Its kernel's width is chosen on `validation`."""
    training, validation = (
        well_kept(part, channels, Randomness(generator, len(part)))
        for part in (scenes[:_SVM_CASES], validation[:1000])
    )
    whitener = Whitener(len(channels) + 3)
    whitener.adapt(np.c_[training.tb_k.mean(axis=1), training.surface.mean(axis=1)])

    def means(windows: Windows) -> Floats:
        readings = tensor(np.c_[windows.tb_k.mean(axis=1), windows.surface.mean(axis=1)])
        present = torch.ones_like(readings)
        whitened = whitener(whitener.fill(readings, present), present).numpy()
        return np.hstack([whitened, (windows.radar_dbz.mean(axis=1) - NO_ECHO_DBZ) / 20])

    support = means(training)

    def fitted(name: str, gamma: float) -> Callable[[Windows], Floats]:
        components = PCA(_SVM_COMPONENTS, whiten=True, random_state=0)
        targets = components.fit_transform(getattr(training, name))
        kernel = rbf_kernel(support, gamma=gamma).astype(float)
        machines = [SVR(kernel="precomputed", C=3).fit(kernel, target) for target in targets.T]

        def predict(windows: Windows) -> Floats:
            likeness = rbf_kernel(means(windows), support, gamma=gamma).astype(float)
            found = np.transpose([machine.predict(likeness) for machine in machines])
            return np.asarray(components.inverse_transform(found))

        return predict

    def best(name: str) -> Callable[[Windows], Floats]:
        candidates = (fitted(name, gamma) for gamma in _SVM_GAMMAS)
        return min(candidates, key=lambda each: rms(each(validation) - getattr(validation, name)))

    humidity, temperature = best(HUMIDITY), best(TEMPERATURE)
    return lambda windows: {
        HUMIDITY: humidity(windows).clip(0, 100),
        TEMPERATURE: temperature(windows),
    }
