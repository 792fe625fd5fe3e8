"""The quicklook's zoom and its lines, read from the text of an SVG picture."""

import re

import numpy as np
import pytest
from click.testing import CliRunner

from edged.archive.folder import write_day
from edged.cli.quicklook import command
from edged.products import all_products
from tests import made_up
from tests.made_up import DAY_S, IDENTITY, step_times

pytest.importorskip("matplotlib")


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    time_s = step_times(1, 480)
    results = {
        name: [made_up.results(all_products()[name], time_s, usable=np.ones(480, bool))]
        for name in ("temperature_profile", "boundary_layer", "column")
    }
    results["column"][0].values["cloud_base_m"][:] = 1500
    return write_day(tmp_path_factory.mktemp("archive"), IDENTITY, DAY_S, results, [])


def drawn(day, *options):
    done = CliRunner().invoke(command, [str(day), "-o", str(day.with_suffix(".svg")), *options])
    assert done.exit_code == 0, done.exception
    return re.findall(r"<!-- (.*) -->", day.with_suffix(".svg").read_text())


def test_the_whole_day_has_the_boundary_layer_and_the_cloud_base(day):
    texts = drawn(day)
    assert {"Mixing height", "Top of the surface inversion", "Infrared cloud base"} < set(texts)
    assert [text for text in texts if ":" in text] == [f"{h:02}:00" for h in range(0, 25, 3)]


@pytest.mark.parametrize(
    "options", [("6", "0700", "1"), ("2019-08-03T08:00+02:00", "07:00 utc", "1000 m")]
)
def test_it_zooms_in_time_and_height(day, options):
    texts = drawn(day, *np.ravel([("--from", "--to", "--top"), options], order="F"))
    assert [text for text in texts if ":" in text][::3] == ["06:00", "06:30", "07:00"]
    assert "Mixing height" in texts
    assert "Infrared cloud base" not in texts


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--from", "12", "--to", "6"), "at least six minutes"),
        (("--from", "2019-08-05"), "of the file's day"),
        (("--to", "noon"), "as 06:30"),
        (("--top", "50"), "from 100 m"),
    ],
)
def test_a_wrong_zoom_is_explained(day, options, words):
    done = CliRunner().invoke(command, [str(day), "-o", str(day.with_suffix(".png")), *options])
    assert words in f"{done.output}{done.exception}"
    assert not day.with_suffix(".png").exists()
