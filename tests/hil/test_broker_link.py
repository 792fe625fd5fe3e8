"""Outages, logins, access lists and TLS, with real mosquitto."""

import signal
import subprocess

import pytest
import trustme
from jsonschema import Draft202012Validator

from edged.messages.schema import all_schemas
from tests.station import HOUR_S, NOON_S, append_rpg, assert_delivers, write_config
from tests.support import edged, program, wait_until


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_nothing_is_lost_through_an_outage_and_a_crash(tmp_path, broker, start_daemon, protocol):
    config = write_config(tmp_path, broker.port, mqtt=f'protocol = "{protocol}"')
    subscriber, daemon = broker.subscribe(), start_daemon(config)
    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + HOUR_S)
    wait_until(lambda: len(subscriber.received("column")) == 40)
    broker.stop()
    append_rpg(tmp_path / "rpg", NOON_S + HOUR_S, NOON_S + 2 * HOUR_S + 10)
    wait_until(lambda: daemon.status()["products"].get("column", {}).get("count") == 80)
    wait_until(lambda: edged("status", "-c", config).returncode == 1)
    assert daemon.status()["broker"]["backlog"] >= 160
    daemon.kill()
    append_rpg(tmp_path / "rpg", NOON_S + 2 * HOUR_S + 10, NOON_S + 3 * HOUR_S)
    daemon = start_daemon(config)
    broker.start()
    assert_delivers(subscriber, config)
    wait_until(lambda: daemon.status()["broker"]["backlog"] == 0)


def test_what_a_frozen_broker_never_acknowledged_is_sent_again(tmp_path, broker, start_daemon):
    config = write_config(tmp_path, broker.port)
    subscriber, daemon = broker.subscribe(), start_daemon(config)
    wait_until(subscriber.status)
    broker.signal(signal.SIGSTOP)
    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + HOUR_S)
    wait_until(lambda: daemon.status()["broker"]["backlog"] >= 160)
    daemon.kill()
    broker.signal(signal.SIGCONT)
    start_daemon(config)
    assert_delivers(subscriber, config)


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_the_status_goes_offline_however_the_daemon_ends(tmp_path, broker, start_daemon, end):
    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + 900)
    config = write_config(tmp_path, broker.port)
    subscriber, daemon = broker.subscribe(), start_daemon(config)
    wait_until(lambda: subscriber.status().get("healthy") and subscriber.received("column"))
    wait_until(lambda: edged("status", "-c", config).returncode == 0)
    assert not getattr(daemon, end)()
    wait_until(lambda: subscriber.status()["state"] == "offline")
    assert "not running" in edged("status", "-c", config).stdout


def test_a_broker_that_forgot_gets_the_retained_messages_again(tmp_path, broker, start_daemon):
    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + 900)
    subscriber, daemon = broker.subscribe(), start_daemon(write_config(tmp_path, broker.port))
    wait_until(lambda: len(subscriber.received("column")) == 10)
    wait_until(lambda: daemon.status()["broker"]["backlog"] == 0 and daemon.status()["products"])
    broker.stop()
    next(tmp_path.glob("broker-*/mosquitto.db")).unlink()
    newcomer = broker.start().subscribe()
    wait_until(lambda: newcomer.received("column") and newcomer.received("description"))
    assert newcomer.received("column")[-1] == subscriber.received("column")[9]


def test_a_backlog_is_paced(tmp_path, broker, start_daemon):
    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + 6 * HOUR_S)
    config = write_config(tmp_path, broker.port)
    config.write_text(config.read_text().replace("5000", "0.001"))
    daemon = start_daemon(config)
    wait_until(lambda: daemon.status().get("products", {}).get("column", {}).get("count") == 240)
    total = sum(each["count"] for each in daemon.status()["products"].values())
    wait_until(lambda: daemon.status()["broker"]["backlog"] == total - 1)


def test_refusals_show_and_the_messages_are_kept(tmp_path, make_broker, start_daemon):
    passwords, access = tmp_path / "passwords", tmp_path / "access"
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", passwords, "me", "s3cret"], check=True)
    access.write_text("user me\ntopic write edged/test/status\ntopic write edged/test/column\n")
    broker = make_broker(f"password_file {passwords}", f"acl_file {access}").start()
    config = write_config(tmp_path, broker.port, mqtt='username = "me"\npassword_file = "secret"')
    (tmp_path / "secret").write_text("wr0ng\n")
    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + HOUR_S)
    subscriber, daemon = broker.subscribe(), start_daemon(config)
    wait_until(lambda: "refuses the login" in str(daemon.status()))
    assert "refuses the login" in edged("check", "-c", config).stdout

    (tmp_path / "secret").write_text("s3cret\n")
    wait_until(lambda: "refuses edged/test/" in str(subscriber.received("status")))
    wait_until(lambda: len(subscriber.distinct("column")) == 40)
    assert not subscriber.received("humidity_profile")

    access.write_text("user me\ntopic write edged/test/#\n")
    broker.signal(signal.SIGHUP)
    assert_delivers(subscriber, config)
    shown = (
        daemon.log() + str(subscriber.received("status")) + str(subscriber.received("description"))
    )
    assert "s3cret" not in shown
    assert "wr0ng" not in shown


@pytest.mark.parametrize("fault", [None, "other authority", "other name", "no certificate"])
def test_tls_is_verified_both_ways(tmp_path, make_broker, start_daemon, fault):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    (trustme.CA() if fault == "other authority" else authority).cert_pem.write_to_path(
        tmp_path / "trusted.pem"
    )
    for name, subject in (
        ("server", "other.test" if fault == "other name" else "127.0.0.1"),
        ("client", "me"),
    ):
        authority.issue_cert(subject).private_key_and_cert_chain_pem.write_to_path(
            tmp_path / f"{name}.pem"
        )
    passwords = tmp_path / "passwords"
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", passwords, "me", "s3cret"], check=True)
    broker = make_broker(
        *(f"cafile {tmp_path}/ca.pem", "require_certificate true", f"password_file {passwords}"),
        *(f"certfile {tmp_path}/server.pem", f"keyfile {tmp_path}/server.pem"),
    ).start()
    mqtt = 'username = "me"\nca_file = "trusted.pem"\n'
    mqtt += "" if fault == "no certificate" else 'certificate_file = "client.pem"'
    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + 900)
    subscriber = broker.subscribe()
    daemon = start_daemon(
        write_config(tmp_path, broker.port, mqtt=mqtt), EDGED_MQTT_PASSWORD="s3cret"
    )
    if fault:
        wait_until(lambda: "certificate" in str(daemon.status().get("broker")))
        assert not subscriber.received("column")
    else:
        wait_until(lambda: len(subscriber.received("column")) == 10)


@pytest.mark.parametrize("limit", ["max_packet_size 6000", "message_size_limit 6000"])
def test_a_message_that_is_too_large_holds_up_no_other(tmp_path, make_broker, start_daemon, limit):
    broker = make_broker("allow_anonymous true", limit).start()
    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + 900)
    config, subscriber = write_config(tmp_path, broker.port), broker.subscribe()
    daemon = start_daemon(config)
    assert_delivers(subscriber, config)
    wait_until(lambda: "refuses edged/test/description" in str(daemon.status()["broker"]))
    assert "allow messages of" in edged("check", "-c", config).stdout


def test_a_broker_that_retains_nothing_and_takes_two_at_a_time(tmp_path, make_broker, start_daemon):
    limits = ("retain_available false", "max_inflight_messages 2")
    broker = make_broker("allow_anonymous true", *limits).start()
    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + 900)
    config, subscriber = write_config(tmp_path, broker.port), broker.subscribe()
    daemon = start_daemon(config)
    assert_delivers(subscriber, config)
    assert "closed the connection" not in daemon.log()
    assert "retains nothing" in edged("check", "-c", config).stdout
    Draft202012Validator(all_schemas()["check"]).validate(
        wait_until(lambda: subscriber.received("check")[0])
    )


def test_check_claims_nothing_that_mqtt_3_cannot_know(tmp_path, broker):
    config = write_config(tmp_path, broker.port, mqtt='protocol = "3.1.1"')
    shown = edged("check", "-c", config).stdout
    assert "does not say if it drops" in shown
    assert "accepts" not in shown
