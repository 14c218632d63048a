"""Whether an entity's name needs that of its site or rack to be unique."""

import re
from collections.abc import Mapping

import polars as pl

from twlearn.events import Column

_PLACE = re.compile(
    r"(site|region|data.?cent(er|re)|dc|cluster|rack|cabinet|chassis|plant|farm|tenant)(.?(id|name))?", re.IGNORECASE
)


def with_places(entity: str, table: Mapping[str, Column]) -> tuple[str, ...]:
    """The entity's columns: before its own, each that names a place and in which most of its names come again."""
    places = [name for name in table if name != entity and _PLACE.fullmatch(name) and None not in table[name].values]
    keys = [entity]
    for place in sorted(places, key=lambda name: len(table[name].values)):
        codes = pl.DataFrame({str(at): table[name].codes for at, name in enumerate((place, *keys))}).unique()
        if (codes.group_by(codes.columns[1:]).len()["len"] > 1).sum() * 2 > codes.drop("0").n_unique():
            keys.insert(-1, place)
    return tuple(keys)
