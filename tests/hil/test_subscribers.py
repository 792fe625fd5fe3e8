"""What subscribers are promised: schemas, the example, and an access list on a shared broker."""

import json
import re
import subprocess
import sys
from pathlib import Path

from jsonschema import Draft202012Validator
from paho.mqtt import subscribe

from edged.messages.schema import all_schemas
from edged_drivers.simulation.instruments import write_files
from edged_drivers.simulation.weather import ALTITUDE_M, LATITUDE, LONGITUDE, SUMMER_DAY_S
from tests.support import program, wait_until

ROOT = Path(__file__).parents[2]
ACCESS_LIST = ROOT / "examples/mosquitto.acl"


def station(folder, station_id, port, user=None, drivers=("rpg",)):
    """The configuration of a station whose instruments have written an hour of files."""
    folder = folder / station_id
    instruments = ""
    for driver in drivers:
        write_files(driver, folder / driver, SUMMER_DAY_S, SUMMER_DAY_S + 3600)
        instruments += (
            f'[[instrument]]\nname = "{driver}"\ndriver = "{driver}"\npath = "{driver}"\n'
        )
    (folder / "password").write_text(f"{user}-secret")
    login = f'username = "{user}"\npassword_file = "password"' if user else ""
    (folder / "station.toml").write_text(
        f'[station]\nid = "{station_id}"\ndata_dir = "state"\n'
        f"latitude = {LATITUDE}\nlongitude = {LONGITUDE}\naltitude_m = {ALTITUDE_M}\n"
        f'{instruments}[page]\nport = 0\n[mqtt]\nhost = "127.0.0.1"\nport = {port}\n{login}\n'
    )
    return folder / "station.toml"


def test_real_messages_fit_their_schemas_and_the_example_prints_one(tmp_path, broker, start_daemon):
    subscriber = broker.subscribe()
    daemon = start_daemon(station(tmp_path, "beijing", broker.port, drivers=("rpg", "cloudnet")))
    for name in ("humidity_profile", "temperature_profile", "column", "cloud_layers", "stability"):
        wait_until(lambda name=name: len(subscriber.received(name)) > 30)
    daemon.kill()
    wait_until(lambda: subscriber.status()["state"] == "offline")
    for name, schema in all_schemas().items():
        for message in subscriber.received(name):
            Draft202012Validator(schema).validate(message)

    description, profile = (subscriber.received(n)[-1] for n in ("description", "humidity_profile"))
    described = description["products"]["humidity_profile"]
    assert described["values"]["relative_humidity_percent"]["unit"] == "%"
    assert profile["height_m"] in [model["height_m"] for model in description["models"]]

    command = [sys.executable, ROOT / "examples/subscriber.py", "127.0.0.1", str(broker.port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as example:
        line = example.stdout.readline()
        example.kill()
    percent = profile["relative_humidity_percent"][profile["height_m"].index(1000)]
    assert line == f"beijing {profile['time']} {percent} % at 1000 m\n"


def test_the_access_list_keeps_each_user_to_its_own_topics(tmp_path, make_broker, start_daemon):
    passwords, access_list = tmp_path / "passwords", tmp_path / "mosquitto.acl"
    users = ("payerne", "beijing", "forecasters", "airport")
    passwords.write_text("".join(f"{user}:{user}-secret\n" for user in users))
    subprocess.run([program("mosquitto_passwd"), "-U", passwords], check=True)
    access_list.write_text(ACCESS_LIST.read_text())
    broker = make_broker(f"password_file {passwords}", f"acl_file {access_list}").start()
    everything = broker.subscribe()

    # The third has been given another station's login by mistake.
    logins = {"beijing": "beijing", "payerne": "payerne", "lindenberg": "beijing"}
    *_, misnamed = (
        start_daemon(station(tmp_path, name, broker.port, user)) for name, user in logins.items()
    )
    wait_until(lambda: len({each["station"] for each in everything.received("column")}) == 2)
    wait_until(lambda: re.search("(?i)not authori", str(misnamed.status().get("broker"))))
    assert misnamed.status()["healthy"] is False
    assert {each["station"] for each in everything.received("description")} == {
        "beijing",
        "payerne",
    }

    def first_two(user, topics):
        login = {"username": user, "password": f"{user}-secret"}
        got = subscribe.simple(
            topics, msg_count=2, hostname="127.0.0.1", port=broker.port, auth=login
        )
        return sorted(json.loads(message.payload)["station"] for message in got)

    assert first_two("forecasters", "edged/+/description") == ["beijing", "payerne"]
    assert first_two("airport", ["edged/+/description", "edged/+/column"]) == ["payerne"] * 2


def test_the_docs_show_the_access_list_that_is_tested():
    assert ACCESS_LIST.read_text() in (ROOT / "docs/messages.md").read_text()
