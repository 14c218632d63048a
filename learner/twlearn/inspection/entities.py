"""What goes with an entity: the site or rack that makes its name unique, its fixed properties, and its group."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from twlearn.events import Column

_PLACE = re.compile(
    r"(site|region|data.?cent(er|re)|dc|cluster|system|rack|cabinet|chassis|plant|farm|tenant)(.?(id|name))?",
    re.IGNORECASE,
)
_MOST_CHANGING = 0.05


def with_places(entity: str, table: Mapping[str, Column]) -> tuple[str, ...]:
    """The entity's columns: before its own, each that names a place and splits the names of most rows."""
    places = [name for name in table if name != entity and _PLACE.fullmatch(name) and None not in table[name].values]
    keys = [entity]
    for place in sorted(places, key=lambda name: len(table[name].values)):
        if _share_changing(table[place], [table[name] for name in keys]) > 0.5:
            keys.insert(-1, place)
    return tuple(keys)


def is_fixed(column: Column, entity: Sequence[Column]) -> bool:
    """Whether a column tells what an entity is, such as its model, and not what happens to it."""
    return bool(entity) and _share_changing(column, entity) <= _MOST_CHANGING


def groups_entities(column: Column, entities: Column) -> bool:
    """Whether all events of an entity have one value, as they would of its rack."""
    return None not in column.values and _share_changing(column, [entities]) == 0


def _share_changing(column: Column, keys: Sequence[Column]) -> float:
    """The share of the rows whose keys come with several values of the column."""
    names = [str(at) for at in range(len(keys))]
    codes = pl.DataFrame({"value": column.codes} | {name: key.codes for name, key in zip(names, keys, strict=True)})
    groups = codes.group_by(names).agg(pl.len(), changes=pl.col("value").min() != pl.col("value").max())
    return float(groups.filter("changes")["len"].sum()) / len(codes)
