"""Prints each station's newest humidity near 1 km. Usage: python subscriber.py HOST PORT"""

import json
import sys

from paho.mqtt import subscribe


def show(_client, _userdata, message):
    profile = json.loads(message.payload)
    values = zip(profile["height_m"], profile["relative_humidity_percent"] or [], strict=False)
    text = next((f"{rh} % at {m} m" for m, rh in values if m >= 1000), profile["quality"]["flags"])
    print(profile["station"], profile["time"], text, flush=True)


subscribe.callback(show, "edged/+/humidity_profile", 1, hostname=sys.argv[1], port=int(sys.argv[2]))
