"""From files and data frames to `Events`.

Each format has a reader that gives a `Table`. Times, entities and row numbers are then made in one way for all.
"""

from twlearn.reading.assembly import read_columns, read_events
from twlearn.reading.presets import with_preset
from twlearn.reading.sources import Input, Source
from twlearn.reading.timecolumns import read_times
from twlearn.reading.times import iso_times
from twruntime.source import Reading

__all__ = ["Input", "Reading", "Source", "iso_times", "read_columns", "read_events", "read_times", "with_preset"]
