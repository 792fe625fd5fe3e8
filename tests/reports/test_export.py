import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner

from edged.archive.folder import archive_stored_day, read_day, write_day
from edged.cli import main
from edged.products import all_products
from edged.store.packing import pack
from edged.store.reader import StoreReader
from tests import made_up
from tests.made_up import DAY_S, all_messages, every_product, step_times

YESTERDAY_S = step_times(921, 960, DAY_S - 86_400)
TODAY_S = step_times(1, 80)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def export(folder, *arguments):
    return run("export", "-c", folder / "station.toml", "--out", folder / "out", *arguments)


def table(folder, product):
    (path,) = (folder / "out").glob(f"*_{product}_2019*.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def station(tmp_path):
    """Yesterday, and today's first hour, are only in the archive."""
    config = made_up.station(tmp_path)
    folder, identity = config.station.data_dir / "archive", config.station.identity
    for day_s, time_s in ((DAY_S - 86_400, YESTERDAY_S), (DAY_S, TODAY_S[:40])):
        write_day(folder, identity, day_s, every_product(time_s), [made_up.steps(time_s)])
    made_up.store(config, every_product(TODAY_S[40:]), [made_up.steps(TODAY_S[40:])])
    return config


def test_the_archive_of_a_stored_day_holds_its_messages_and_steps(tmp_path):
    config, made, steps = made_up.station(tmp_path), every_product(TODAY_S), made_up.steps(TODAY_S)
    made_up.store(config, made, [steps[:7], steps[7:]])
    with StoreReader(config.station.data_dir) as reader:
        day = read_day(archive_stored_day(reader, tmp_path, config.station.identity, DAY_S))
    assert all_messages(day.results) == all_messages(made)
    assert list(map(pack, day.steps)) == [pack(steps)]


def test_netcdf_of_a_period_joins_the_store_and_the_archive(tmp_path, station):
    done = export(tmp_path, "--from", "2019-08-02 23:30", "--to", "2019-08-03T03:30+02:00")
    days = [read_day(tmp_path / line) for line in done.stdout.splitlines()]
    start_s, end_s = DAY_S - 1800, DAY_S + 5400
    made = [
        message
        for time_s in (YESTERDAY_S, TODAY_S[:40], TODAY_S[40:])
        for message in all_messages(every_product(time_s))
        if start_s < message.time_s <= end_s
    ]
    assert {message for day in days for message in all_messages(day.results)} == set(made)
    assert [sum(map(len, day.steps)) for day in days] == [20, 60]


def test_csv_has_a_row_for_each_height_or_layer_and_one_where_there_is_none(tmp_path, station):
    assert len(export(tmp_path, "--format", "CSV").stdout.splitlines()) == len(all_products())
    made = [every_product(time_s) for time_s in (YESTERDAY_S, TODAY_S[:40], TODAY_S[40:])]
    for name, keys in (
        ("humidity_profile", ("height_m", "relative_humidity_percent")),
        ("cloud_layers", ("base_m", "class")),
    ):
        expected = []
        for message in all_messages({name: [each[name][0] for each in made]}):
            body = json.loads(message.payload)
            columns = [map(str, body[key]) if body[keys[1]] else [""] for key in keys]
            head = (body["time"], " ".join(body["quality"]["flags"]))
            expected += [(*head, *row) for row in zip(*columns, strict=True)]
        found = [
            tuple(row[key] for key in ("time", "flags", *keys)) for row in table(tmp_path, name)
        ]
        assert found == expected


@pytest.mark.parametrize("name", ['=SUM(1,"2")', "-1", "@A1", '<b>"北京",x;=1'])
def test_a_station_s_name_stays_text_in_csv(tmp_path, name):
    product = all_products()["column"]
    made = made_up.results(product, step_times(1, 1), usable=np.ones(1, bool))
    made.values["lwp_g_m2"][:] = -3.5
    made_up.store(made_up.station(tmp_path, name), {"column": [made]})
    export(tmp_path, "--format", "csv", "--product", "column")
    (row,) = table(tmp_path, "column")
    assert row["station"] == (name if name.startswith("<") else f"'{name}")
    assert row["lwp_g_m2"] == "-3.5"


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (("--from", "2020-01-01"), 1, "data from 2019-08-02 to 2019-08-03"),
        (("--from", "2019-08-03T12:00", "--format", "csv"), 1, "nothing to export"),
        (("--from", "03/08/2019"), 2, "year first"),
        (("--from", "2019-08-04", "--to", "2019-08-02"), 2, "later than --from"),
        (("--product", "fog"), 2, "humidity_profile"),
    ],
)
def test_a_wrong_call_is_explained_and_writes_nothing(tmp_path, station, arguments, status, words):
    done = export(tmp_path, *arguments)
    assert (done.exit_code, words in done.stderr) == (status, True), done.stderr
    assert not (tmp_path / "out").exists()


def test_the_quicklook_shows_a_moist_morning_and_a_dry_afternoon(tmp_path):
    image = pytest.importorskip("matplotlib.image")
    time_s = step_times(1, 960)
    product = all_products()["humidity_profile"]
    made = made_up.results(product, time_s, usable=np.ones(960, bool))
    made.values["relative_humidity_percent"][:] = np.repeat([100, 0], 480)[:, None]
    identity = made_up.station(tmp_path, name=r"$\wrong$").station.identity
    path = write_day(tmp_path, identity, DAY_S, {product.name: [made]}, [])
    run("quicklook", path, "-o", tmp_path / "pictures")
    pixels = image.imread(tmp_path / "pictures/payerne_20190803.png")
    assert np.rint(pixels[200, [300, 1000], :3] * 255).tolist() == [[30, 49, 121], [255, 246, 225]]


def test_the_quicklook_draws_every_product_and_refuses_other_files(tmp_path, station):
    pytest.importorskip("matplotlib")
    path = station.station.data_dir / "archive/payerne_20190803.nc"
    assert run("quicklook", path, "-o", tmp_path / "day.svg").exit_code == 0
    assert "Radar echo" in (tmp_path / "day.svg").read_text()
    refused = run("quicklook", tmp_path / "station.toml", "-o", tmp_path / "no.png")
    assert (refused.exit_code, "not an archive file" in refused.stderr) == (1, True)
