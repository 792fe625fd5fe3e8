"""The tables of docs/products.md say what the code does."""

import re
from pathlib import Path

from edged.products import all_products
from edged.products.cloud_layers import CLASS_LIMITS_DBZ, CLASSES
from edged.science.flags import Flag, words
from edged.science.guards import SPOILING

PAGE = (Path(__file__).parents[2] / "docs/products.md").read_text()


def table(first_title):
    lines = re.search(rf"^\| {first_title}.*\n.*\n((?:\|.*\n)+)", PAGE, re.MULTILINE)[1]
    return [line.strip("| ").split(" | ") for line in lines.splitlines()]


def names(cell):
    return re.findall(r"`(\w+)`", cell)


def test_every_flag_is_listed_with_whether_it_leaves_values():
    without_values = words(Flag, SPOILING | Flag.TOO_FEW_SAMPLES | Flag.MODEL_FAILED)
    expected = {word: "no" if word in without_values else "yes" for word in words(Flag, -1)}
    assert {names(flag)[0]: has_values for flag, has_values, _ in table("flag")} == expected


def test_every_product_of_a_step_is_listed_with_its_values():
    listed = {name: names(held) for cell, held, _ in table("product") for name in names(cell)}
    assert set(listed) == {name for name, each in all_products().items() if each.is_every_step}
    for name, values in listed.items():
        declared = [v.name for v in all_products()[name].variables if not (v.sd_of or v.always)]
        assert values in ([], declared)


def test_the_classes_of_cloud_are_listed_with_their_limits():
    rows = table("`class`")
    assert tuple(names(cell)[0] for cell, _ in rows) == CLASSES
    assert tuple(int(peak.split()[0]) for _, peak in rows[1:]) == CLASS_LIMITS_DBZ
