"""Real products to put into a store."""

from edged.messages.encoding import messages
from edged.models.library import Library
from edged.pipeline.pipeline import Pipeline
from edged.pipeline.setup import Setup
from edged.pipeline.streams import Feed
from edged.products import all_products
from edged.store.writer import Changes
from edged_drivers.simulation.weather import Scenario
from tests.station import HOUR_S, SITE


def hour_of_products(start_s):
    """As `Store.commit` takes them."""
    feed = Feed("radiometer", ("radiometer",), 0)
    pipeline = Pipeline(Setup(SITE, Library(SITE)), [feed], complete=True)
    pipeline.add(feed.name, Scenario().records("radiometer", start_s, start_s + HOUR_S))
    pipeline.streams.end()
    output, products = pipeline.advance(), all_products()
    found = [
        m for name, results in output.results for m in messages("test", products[name], results)
    ]
    return Changes(found, output.inputs)
