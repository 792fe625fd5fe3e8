"""What the made-up radiometer publishes, and ways to look into it."""

from dataclasses import replace

import numpy as np
import orjson

from edged.messages.encoding import messages
from edged.products import all_products
from edged.products.product import as_published
from edged.science.steps import SURFACE
from tests import toy_radiometer
from tests.toy_radiometer import SITE, emptied, retrieved

HOUR = 40


def published(block, product="humidity_profile", models=None, site=SITE):
    _, results = retrieved(block, models or toy_radiometer.models(), site)
    declared = all_products()[product]
    found = messages("toy", declared, as_published(declared, results[product]))
    return [orjson.loads(message.payload) for message in found]


def unusable(found):
    return [row for row, message in enumerate(found) if not message["quality"]["usable"]]


def flagged(found, word):
    return [row for row, message in enumerate(found) if word in message["quality"]["flags"]]


def rows(*spans):
    return [row for span in spans for row in range(*span)]


def humidity(message):
    return message["relative_humidity_percent"][0]


def scanning(block):
    """With one zenith sample every five minutes, just after a reading of the other sensors."""
    views = np.isin(np.arange(len(block)), np.arange(90, 90 * len(block), 300) // 90)
    for name in (*SURFACE, "infrared_k"):
        getattr(block, name)[~np.roll(views, -1)] = np.nan
    return emptied(replace(block, samples=np.ones_like(block.samples)), ~views)
