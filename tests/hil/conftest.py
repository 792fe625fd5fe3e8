"""A real mosquitto and the real daemon, as processes on loopback."""

import pytest

from tests.hil.processes import Broker, Daemon


@pytest.fixture
def make_broker(tmp_path):
    """Makes brokers, not yet started, from extra lines of mosquitto's configuration."""
    brokers = []

    def make(*lines):
        brokers.append(Broker(tmp_path / f"broker-{len(brokers)}", lines))
        return brokers[-1]

    yield make
    for made in brokers:
        made.close()


@pytest.fixture
def broker(make_broker):
    return make_broker().start()


@pytest.fixture
def start_daemon():
    daemons = []

    def start(config_path, **environment):
        daemons.append(Daemon(config_path, environment))
        return daemons[-1]

    yield start
    for daemon in daemons:
        daemon.kill()
        print(daemon.log())  # shown if the test fails
