import re
from importlib.resources import files
from pathlib import Path

import pytest

from edged.config import load_config
from edged.errors import ConfigError
from tests.station import write_config
from tests.support import edged


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("latitude = 39.81", "latitude = 139.81", "station.latitude"),
        ("latitude = 39.81", "latitude = nan", "station.latitude"),
        ("latitude = 39.81", "latitude = true", "station.latitude"),
        ("latitude = 39.81", "lattitude = 39.81", "station.lattitude: unknown key"),
        ("latitude = 39.81", "latitude = 39,81", "line 3"),
        ('id = "test"', 'id = "a/#"', "station.id"),
        ('id = "test"', 'id = ".hidden"', "station.id"),
        ('driver = "rpg"', 'driver = "rgp"', "instrument[1]: driver: no driver is called 'rgp'"),
        ('path = "rpg"', "", "instrument[1]: the driver rpg needs path"),
        ('path = "rpg"', 'path = "rpg"\ntimezone = "Beijing"', "instrument[1].timezone"),
        ('path = "rpg"', 'path = "rpg"\nwait = 3', "instrument[1].wait: unknown key"),
        ('host = "127.0.0.1"', 'host = "mqtt://127.0.0.1"', "mqtt.host"),
        ("[[instrument]]", "[instrument]", "write [[instrument]]"),
        ("poll_s = 0.05", "poll_s = 0", "poll_s"),
        ("port = 1\n", "port = 70000\n", "mqtt.port"),
        ("[page]", '[[instrument]]\nname = "b"\ndriver = "rpg"\npath = "b"\n[page]', "only one"),
    ],
)
def test_a_mistake_is_named_by_its_key(tmp_path, old, new, named):
    path = write_config(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ConfigError, match=re.escape(named)):
        load_config(path)


@pytest.mark.parametrize(
    ("mqtt", "more", "named"),
    [
        ('password = "s3cret"', "", "password_file"),
        ("", "[channels]\nexclude_ghz = [26.42]", "26.42"),
    ],
)
def test_a_wrong_configuration_exits_2_in_one_line_without_secrets(tmp_path, mqtt, more, named):
    done = edged("run", "-c", write_config(tmp_path, mqtt=mqtt, more=more))
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert named in done.stderr
    assert "s3cret" not in done.stderr


def test_paths_are_relative_to_the_file_as_notepad_saves_it(tmp_path):
    path = write_config(tmp_path)
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    config = load_config(path)
    assert config.station.data_dir == tmp_path / "state"
    assert config.instruments[0].settings.path == tmp_path / "rpg"


def test_the_examples_are_valid_with_every_optional_key_switched_on(tmp_path):
    assert edged("init", cwd=tmp_path).returncode == 0
    assert edged("init", cwd=tmp_path).returncode == 2
    assert len(load_config(tmp_path / "station.toml").instruments) == 1
    text = files("edged").joinpath("station.toml").read_text()
    (tmp_path / "station.toml").write_text(re.sub(r"(?m)^# (\[|\w+ =)", r"\1", text))
    assert len(load_config(tmp_path / "station.toml").instruments) == 3
    assert load_config(Path(__file__).parents[1] / "systemd/station.toml").mqtt.address[1] == 1883


@pytest.mark.parametrize(
    ("host", "more", "uses_tls"),
    [
        ("broker.test", "", True),
        ("broker.test", "tls = false", False),
        ("localhost", "", False),
        ("::1", "", False),
    ],
)
def test_a_password_leaves_the_computer_in_clear_only_on_request(tmp_path, host, more, uses_tls):
    path = write_config(tmp_path, mqtt=f'username = "me"\npassword_file = "secret"\n{more}')
    path.write_text(path.read_text().replace('"127.0.0.1"', f'"{host}"'))
    assert load_config(path).mqtt.uses_tls == uses_tls
