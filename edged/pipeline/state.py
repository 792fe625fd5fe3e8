"""All that the pipeline remembers. Each part belongs to the module that declares it."""

from dataclasses import dataclass, field

from edged.pipeline.schedule import ScheduleState
from edged.pipeline.series import SeriesState
from edged.pipeline.stepper import StepperState
from edged.pipeline.streams import StreamsState
from edged.pipeline.trends import Trends
from edged.retrieval.retrieval import RetrievalState


@dataclass
class State:
    """A part holds numbers, text, blocks, and lists, dictionaries and dataclasses of those."""

    streams: StreamsState = field(default_factory=StreamsState)
    stepper: StepperState = field(default_factory=StepperState)
    series: SeriesState = field(default_factory=SeriesState)
    retrieval: RetrievalState = field(default_factory=RetrievalState)
    schedule: ScheduleState = field(default_factory=ScheduleState)
    trends: Trends = field(default_factory=Trends)
