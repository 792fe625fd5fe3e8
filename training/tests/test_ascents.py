import numpy as np
import pandas as pd
import pytest

from edged.errors import EdgedError
from edged.science.atmosphere import COLUMN_M
from edged_train.profile.weather.ascents import (
    at_sites_of,
    climate_weights,
    for_validation,
    read_ascents,
)


@pytest.fixture
def read(tmp_path):
    def read_tables(**tables):
        for name, table in tables.items():
            table.to_parquet(tmp_path / f"{name}.parquet")
        warnings = []
        return read_ascents(
            [tmp_path / f"{name}.parquet" for name in tables], warnings.append
        ), warnings

    return read_tables


def test_levels_are_interpolated_above_the_ground_in_any_row_order(made_up_ascents, read):
    table = made_up_ascents(3)
    ascents, warnings = read(home=table.sample(frac=1, random_state=0))
    at_1000_m = table[table.height_m == 1100]
    assert ascents.temperature_k[:, COLUMN_M == 1000].ravel() == pytest.approx(
        at_1000_m.temperature_k
    )
    assert (
        ascents.time_s[0] == pd.Timestamp("2019-12-31T23:15Z").timestamp()
    )  # not the nominal hour
    assert not warnings


def test_a_short_ascent_is_counted_and_a_repeated_one_is_kept_once(made_up_ascents, read):
    table = made_up_ascents(3)
    cut = table[(table.time > table.time.min()) | (table.height_m < 6000)]
    ascents, (warning,) = read(first=cut, again=table[table.time == table.time.max()])
    assert len(ascents) == 2
    assert "first.parquet: 1 of 3 ascents lack" in warning


def test_bad_files_are_named_and_the_others_read(made_up_ascents, tmp_path):
    made_up_ascents(2).to_parquet(tmp_path / "good.parquet")
    made_up_ascents(2).drop(columns="pressure_hpa").to_parquet(tmp_path / "partial.parquet")
    (tmp_path / "cut.parquet").write_bytes((tmp_path / "good.parquet").read_bytes()[:900])
    (tmp_path / "notes.txt").write_text("nothing")
    warnings = []
    assert len(read_ascents([tmp_path], warnings.append)) == 2
    causes = "cut.parquet: not a table", "notes.txt: it is not", "no column pressure_hpa"
    assert all(cause in warning for cause, warning in zip(causes, warnings, strict=True))
    with pytest.raises(EdgedError, match="no usable ascent"):
        read_ascents([tmp_path / "notes.txt"], warnings.append)


def test_a_held_out_site_is_known_under_another_number(made_up_ascents, read):
    held_out, _ = read(test=made_up_ascents(1, "27612"))
    ascents, _ = read(far=made_up_ascents(1, "11111", 50), same=made_up_ascents(1, "27713", 45.1))
    assert at_sites_of(ascents, held_out).tolist() == [False, True]


def test_validation_is_a_tenth_in_runs_of_launches(made_up_ascents, read):
    chosen = for_validation(read(home=made_up_ascents(400))[0])
    assert chosen.sum() == 40
    assert np.count_nonzero(np.diff(chosen)) == 8


def test_a_long_tropical_record_does_not_outweigh_a_short_temperate_one(made_up_ascents, read):
    ascents, _ = read(tropics=made_up_ascents(1000, "1", 10), north=made_up_ascents(100, "2", 48))
    assert climate_weights(ascents)[ascents.source == "north"].sum() > 0.7


def test_a_users_file_gives_the_same_ascents_as_the_table(shared):
    raw = read_ascents([shared("soundings/raw/igra2/CAM00071701-data.txt")], print)
    table = read_ascents([shared("soundings/profiles/gagetown.parquet")], print)
    nearest = abs(raw.time_s - table.time_s[:, None]).argmin(axis=1)
    assert np.median(abs(raw.temperature_k[nearest] - table.temperature_k)) < 0.05
    assert raw.iwv_kg_m2[nearest].mean() == pytest.approx(table.iwv_kg_m2.mean(), rel=0.01)
