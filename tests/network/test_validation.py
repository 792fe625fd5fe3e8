import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.messages.encoding import results_of
from edged.network.overview import Overview
from edged.network.station import FollowedStation
from edged.network.validation import Refused, checked
from edged.products import all_products
from edged.store.reader import StoreReader
from tests.made_up import DAY_S, every_product, step_times
from tests.network.stations import greeting, products

SOUND = dict(
    greeting("a", DAY_S, problem="no_zenith") + products("a", every_product(step_times(40, 40)))
)
PROFILE = "edged/a/humidity_profile"


def changed(topic=PROFILE, **keys):
    return json.dumps(json.loads(SOUND[topic]) | keys).encode()


@pytest.mark.parametrize(
    ("topic", "payload", "cause"),
    [
        (PROFILE, b"\xff{", "not JSON"),
        (PROFILE, b"[" * 5000, "not JSON"),
        (PROFILE, b"[]", "not a JSON object"),
        (PROFILE, changed(more="x" * 200_000), "limit of 128,000 bytes"),
        (PROFILE, changed(schema=2), "schema is 2"),
        (PROFILE, changed(station="b"), "not that of its topic"),
        (PROFILE + "/other", changed(), "not that of its topic"),
        (PROFILE, changed(time="2019-02-30T00:00:00Z"), "time: "),
        (PROFILE, changed(time="2999-01-01T00:00:00Z"), "cannot be right"),
        (PROFILE, changed(revision=-1), "revision: "),
        (PROFILE, changed(relative_humidity_percent=[1]), "not as long as height_m"),
        (PROFILE, changed(height_m=["low"] * 4), "height_m.0: "),
        ("edged/a/new_product", changed(product="new_product"), "does not know the product"),
        ("edged/a/status", changed("edged/a/status", instruments=3), "instruments: "),
        *(
            (f"edged/{unfit}/humidity_profile", changed(station=unfit), "cannot name a folder")
            for unfit in ("..", "", "a b", "a\\b", "x" * 65, "\U0001f327" * 60)
        ),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_message_is_refused_with_its_cause(tmp_path, topic, payload, cause):
    with pytest.raises(Refused, match=cause):
        FollowedStation("a", tmp_path).admit(checked(topic, payload))


def test_ever_new_heights_are_refused_before_they_swell_the_archive(tmp_path):
    station, blank = FollowedStation("a", tmp_path), json.loads(SOUND[PROFILE])
    blank |= dict.fromkeys(each.name for each in all_products()["humidity_profile"].variables)
    grids = (blank | {"height_m": list(range(at, at + 400))} for at in range(0, 2400, 400))
    *fitting, last = (checked(PROFILE, json.dumps(body).encode()) for body in grids)
    for received in fitting:
        station.admit(received)
    with pytest.raises(Refused, match="over 2,000 different points"):
        station.admit(last)


def test_a_message_of_the_first_release_or_with_new_keys_and_flags_is_kept(tmp_path):
    body = json.loads(changed(new_key=[1], quality={"usable": True, "flags": ["new", "rain"]}))
    del body["revision"]
    FollowedStation("a", tmp_path).keep([checked(PROFILE, json.dumps(body).encode())])
    with StoreReader(tmp_path) as reader:
        kept = reader.latest("humidity_profile")
    assert (kept.revision, kept.flags, json.loads(kept.payload)) == (0, 1, body)


ODD = st.sampled_from(
    [
        None,
        True,
        -1,
        10**30,
        1e300,
        "",
        "\x00",
        "0001-01-01T00:00:00Z",
        [],
        [None],
        [[1]],
        {},
        {"a": 1},
    ]
)


@settings(max_examples=150)
@given(data=st.data())
def test_whatever_is_accepted_can_be_shown_and_archived(tmp_path_factory, data):
    topic = data.draw(st.sampled_from([*SOUND, *["edged/a/status"] * 5]))
    part = body = json.loads(SOUND[topic])
    while True:
        key = data.draw(st.sampled_from([*part, "new"] if isinstance(part, dict) else [0]))
        inner = part.get(key) if isinstance(part, dict) else part[key]
        if not (inner and isinstance(inner, dict | list) and data.draw(st.booleans())):
            break
        part = inner
    part[key] = data.draw(ODD)
    try:
        received = checked(topic, json.dumps(body).encode())
    except Refused:
        return
    station = FollowedStation("a", tmp_path_factory.mktemp("station"))
    station.keep([received])
    overview = Overview({"a": station}, {})
    assert b'"id":"a"' in b"".join(overview.summary())
    assert b'edged_station_up{station="a"} 1' in b"".join(overview.metrics())
    if product := all_products().get(received.kind):
        with StoreReader(station.folder) as reader:
            assert len(results_of(product, [reader.latest(product.name)])) == 1
