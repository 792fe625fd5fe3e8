"""Real products to put into a store."""

from edged.models.library import Library
from edged.outputs.messages import messages
from edged.pipeline.memory import Memory
from edged.pipeline.pipeline import Pipeline
from edged.pipeline.streams import Feed
from edged.products import all_products
from edged_drivers.simulation.weather import Scenario
from tests.station import HOUR_S, SITE


def hour_of_products(start_s):
    """Messages and steps, as `Store.commit` takes them."""
    feed = Feed("radiometer", ("radiometer",), 0)
    pipeline = Pipeline(SITE, [feed], Library(SITE), Memory(), complete=True)
    pipeline.add(feed.name, Scenario().records("radiometer", start_s, start_s + HOUR_S))
    pipeline.streams.end()
    output, products = pipeline.advance(), all_products()
    found = [
        m for name, results in output.results for m in messages("test", products[name], results)
    ]
    return found, [steps.as_measured() for steps in output.steps]
