"""Prints each station's humidity near 1 km, and its revisions. Usage: subscriber.py HOST PORT"""

import json
import sys

from paho.mqtt import subscribe

revisions = {}  # the highest so far, by station and time


def show(_client, _userdata, message):
    profile = json.loads(message.payload)
    key, revision = (profile["station"], profile["time"]), profile.get("revision", 0)
    if revision <= revisions.get(key, -1):  # a repeat, or older than what we have
        return
    revisions[key] = revision
    values = zip(profile["height_m"], profile["relative_humidity_percent"] or [], strict=False)
    text = next((f"{rh} % at {m} m" for m, rh in values if m >= 1000), profile["quality"]["flags"])
    print(*key, f"{text} (revision {revision})" if revision else text, flush=True)


topic = "edged/+/humidity_profile/#"  # the plain topic and its /revised
subscribe.callback(show, topic, 1, hostname=sys.argv[1], port=int(sys.argv[2]))
