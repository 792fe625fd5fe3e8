import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from edged.messages.encoding import results_of
from edged.messages.schema import all_schemas
from edged.products import all_products
from edged.products.product import ModelStamp
from edged.science.flags import Flag
from tests import made_up
from tests.made_up import all_messages, step_times
from tests.support import edged


def bodies(name, *pieces):
    return [json.loads(message.payload) for message in all_messages({name: pieces})]


def test_a_message_is_rounded_and_blank_where_it_is_not_usable():
    product = all_products()["temperature_profile"]
    values = {
        "temperature_k": np.array([[280.126, np.inf], [1, 2]], np.float32),
        "temperature_sd_k": np.array([[-0.001, np.nan], [1, 2]]),
        "excluded_channels_ghz": np.array([[np.nan, np.nan], [22.24, np.nan]], np.float32),
        "excluded_surface": np.array([[0, 2], [np.nan, np.nan]]),
    }
    values = {each.name: np.full((2, 2), np.nan) for each in product.variables} | values
    usable = np.array([True, False])
    made = made_up.results(
        product,
        step_times(1, 2),
        points=(0, 9.9999),
        values=values,
        usable=usable,
        flags=np.array([0, Flag.RAIN]),
    )
    first, second = bodies(product.name, made)
    expected = {
        "schema": 1,
        "station": "payerne",
        "product": "temperature_profile",
        "time": "2019-08-03T00:01:30Z",
        "revision": 0,
        "window_start": "2019-08-02T23:31:30Z",
        "model": {"name": "profile-lstm", "version": "1"},
        "inputs": ["radiometer", "surface"],
        "quality": {"usable": True, "flags": []},
        "height_m": [0, 10],
        "temperature_k": [280.13, None],
        "temperature_sd_k": [0.0, None],
        "excluded_channels_ghz": [],
        "excluded_surface": ["pressure", "relative_humidity"],
    }
    assert json.dumps({key: first[key] for key in expected}) == json.dumps(expected)
    assert second["quality"] == {"usable": False, "flags": ["rain"]}
    assert (second["temperature_k"], second["excluded_channels_ghz"]) == (None, [22.24])


@pytest.mark.parametrize("name", all_products())
@settings(max_examples=5)
@given(seed=st.integers(0, 1000))
def test_messages_fit_their_schema_and_turn_back_into_their_results(name, seed):
    product = all_products()[name]
    pieces = [
        made_up.results(product, step_times(1, 4), seed),
        made_up.results(product, step_times(5, 6), seed, None, points=(0, 5)),
        made_up.results(product, step_times(7, 8), seed, ModelStamp("other", "2", "b" * 64)),
    ]
    sent = all_messages({name: pieces})
    assert all_messages({name: results_of(product, sent)}) == sent
    validator = Draft202012Validator(all_schemas()[name])
    for body in bodies(name, *pieces):
        validator.validate(body)


@pytest.mark.parametrize(
    "change",
    [
        {"time": "yesterday"},
        {"product": "column"},
        {"relative_humidity_percent": ["moist"]},
        {"height_m": None},
        {"quality": {"usable": False, "flags": ["rain"]}},
    ],
)
def test_the_schema_refuses_a_wrong_message(change):
    product = all_products()["humidity_profile"]
    (body,) = bodies(
        product.name, made_up.results(product, step_times(1, 1), usable=np.ones(1, bool))
    )
    validator = Draft202012Validator(all_schemas()[product.name])
    assert validator.is_valid(body | {"a_later_key": 1})
    assert not validator.is_valid(body | change)


def test_the_command_prints_every_schema_or_one():
    schemas = json.loads(edged("schema").stdout)
    assert set(schemas) == {*all_products(), "status", "description", "check"}
    for schema in schemas.values():
        Draft202012Validator.check_schema(schema)
    assert json.loads(edged("schema", "status").stdout) == schemas["status"]
    refused = edged("schema", "humidity")
    assert (refused.returncode, "humidity_profile" in refused.stderr) == (2, True)
