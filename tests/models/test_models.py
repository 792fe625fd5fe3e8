import json
import subprocess
import sys

import numpy as np
import pytest

from edged.errors import EdgedError
from edged.models.install import install, roll_back
from edged.models.library import Library, paired, shipped_models
from edged.models.runner import ModelError
from edged.products import all_products
from tests.models.copies import copy_of
from tests.station import SITE
from tests.support import edged

PROFILE = Library(SITE).first_radiometer_models().profile
CHANNELS_GHZ = np.array(PROFILE.manifest["frequency_ghz"])
TEST = PROFILE.manifest["test"]


def test_every_product_with_a_model_has_a_verified_one():
    trained = [name for name, product in all_products().items() if product.training_command]
    listing = edged("models", "list").stdout
    assert all(name in listing for name in ("humidity_profile", "column", *trained))
    assert edged("models", "verify").returncode == 0


def test_no_nan_reaches_a_model():
    window = np.array([TEST["inputs"]["window"]])
    window[0, 3, 3] = np.nan
    with pytest.raises(ModelError, match="not finite"):
        PROFILE.run(window=window)


@pytest.mark.parametrize("model", shipped_models(), ids=lambda model: model.folder.name)
def test_a_case_gives_the_same_bits_in_any_batch(model):
    random, inputs = np.random.default_rng(0), model.manifest["test"]["inputs"]
    cases = {name: random.normal(x, 0.05, (40, *np.shape(x))) for name, x in inputs.items()}
    together = model.run(**cases)
    for row in range(40):
        alone = model.run(**{name: values[row : row + 1] for name, values in cases.items()})
        np.testing.assert_equal(alone, {name: x[row : row + 1] for name, x in together.items()})


def test_telemetry_is_off_before_the_runtime_loads():
    script = """
import os, sys
del os.environ["ORT_DISABLE_TELEMETRY"]
def stop(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        os._exit(7 if os.environ.get("ORT_DISABLE_TELEMETRY") == "1" else 8)
sys.addaudithook(stop)
from edged.cli import main
main(["models", "verify"])
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 7


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sha256": "0" * 64}, "checksum"),
        ({"test": TEST | {"outputs": {name: [0] * 93 for name in TEST["outputs"]}}}, "test vector"),
        ({"test": TEST | {"inputs": {"window": [1, 2]}}}, "graph failed"),
        (
            {"regions": [{"latitude": [0, 1], "longitude": [0, 1], "altitude_m": [0, 1]}]},
            "not valid",
        ),
        ({"frequency_ghz": (CHANNELS_GHZ + 0.3).tolist()}, "do not fit"),
        ({"frequency_ghz": CHANNELS_GHZ[:7].tolist()}, "channels or heights"),
        ({"height_m": [0, 10]}, "channels or heights"),
        ({"outputs": {"temperature_k": "K"}}, "lacks outputs.relative_humidity_percent"),
        ({"feature_set": "../other"}, "feature_set"),
        ({"format": 99}, "format"),
        ({"regions": None}, "regions"),
    ],
)
def test_a_bad_model_never_replaces_a_good_one(tmp_path, changes, cause):
    install(copy_of("profile", tmp_path / "good", version="good"), tmp_path, SITE, CHANNELS_GHZ)
    with pytest.raises(EdgedError, match=cause):
        install(copy_of("profile", tmp_path / "bad", **changes), tmp_path, SITE, CHANNELS_GHZ)
    assert Library(SITE, tmp_path).get("profile").manifest["version"] == "good"


def test_rollback_and_damage_both_fall_back_to_the_model_before(tmp_path):
    for version in "abc":
        install(copy_of("profile", tmp_path / version, version=version), tmp_path, SITE, None)
    roll_back(tmp_path)
    assert Library(SITE, tmp_path).get("profile").manifest["version"] == "b"
    (tmp_path / "models/2/profile-0/model.onnx").write_bytes(b"rot")
    library = Library(SITE, tmp_path)
    assert library.get("profile").manifest["version"] == "a"
    assert "checksum" in library.problems[0]


def test_each_kind_of_radiometer_gets_its_own_models_side_by_side(tmp_path):
    install(copy_of("profile", tmp_path / "own", version="own"), tmp_path / "state", SITE, None)
    library = Library(SITE, tmp_path / "state")
    for pair in paired(shipped_models()):
        chosen = library.radiometer_models(pair.frequency_ghz)
        is_own = np.array_equal(pair.frequency_ghz, CHANNELS_GHZ)
        assert chosen.profile is (library.installed[0] if is_own else pair.profile)
        assert chosen.spectrum is pair.spectrum


def test_a_profile_model_of_format_1_takes_what_it_took(tmp_path):
    folder = copy_of("profile", tmp_path / "old")
    manifest = json.loads((folder / "manifest.json").read_text()) | {"format": 1}
    takes = manifest.pop("takes")
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert install(folder, tmp_path, SITE, CHANNELS_GHZ)[0].manifest["takes"] == takes
