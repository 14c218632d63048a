"""Reads a block of JSON Lines by columns, with no Python call per line. It gives what `RecordReader` would."""

from collections.abc import Callable, Collection, Sequence
from itertools import chain
from operator import attrgetter
from typing import Annotated, Any, Literal

import msgspec

from twruntime.durations import SECOND
from twruntime.model import Ruleset
from twruntime.reading.attributes import Attributes
from twruntime.reading.columns import ABSENT, KeyFinder, folded_name
from twruntime.reading.lines import MAX_LINE_BYTES
from twruntime.reading.masking import mask
from twruntime.reading.records import RecordReader
from twruntime.reading.times import MILLISECONDS_FROM
from twruntime.reading.values import are_values, entity_name, value_text

Column = list[str | None]

_MOST_KNOWN = 10_000
_LONGEST_KNOWN = 100
_LINES_BEFORE_NARROWING = 50_000
"""Reading so many takes longer than making a decoder for the most known cells."""

_SECONDS = Annotated[int, msgspec.Meta(ge=0, lt=MILLISECONDS_FROM)]

_decode_object = msgspec.json.Decoder(dict).decode


class Block(msgspec.Struct):
    entities: list[str]
    times: list[int]
    columns: list[Column]
    """One for each tested feature."""
    distinct: list[Collection[str | None]]
    """The values of each column, or none if earlier blocks had them all."""
    absent: set[str]
    """The features that no line has."""


class BlockReader:
    """Raises ValueError if a wanted key needs escapes, which msgspec allows in no field's name.

    Once a column has long held only known cells, or whole seconds, the decoder is narrowed to accept nothing else
    there. msgspec then checks the cells, and hands out the known strings instead of making new ones. The first other
    cell widens the decoder again.
    """

    def __init__(self, ruleset: Ruleset, wanted: Sequence[str], attributes: Attributes | None) -> None:
        self._ruleset, self._attributes = ruleset, attributes
        self._features = ruleset.tested_features()
        self._fields = {f"cell{place}": name for place, name in enumerate(wanted)}
        self._getters = {name: attrgetter(field) for field, name in self._fields.items()}
        self._narrowed: dict[str, Any] = {}
        """The types of the columns that `_decode` checks."""
        self._decode = self._decode_any = self._decoder()
        self._patience = _LINES_BEFORE_NARROWING
        self._usual_lines = dict.fromkeys(wanted, 0)
        """For each column, for how many lines it has looked fit to be narrowed."""
        self._keys = KeyFinder((ruleset.time, *ruleset.entity, *ruleset.features))
        self._objects: list[dict[str, Any]] = []
        self._known: dict[str, set[str | None]] = {name: set() for name in wanted}
        """Cells that have been seen to be values as they stand."""

    def read(self, lines: list[bytes], reader: RecordReader) -> Block | None:
        """None unless every line is an event. `reader` is then as it was."""
        text = b"\n".join(lines)
        if len(text) > MAX_LINE_BYTES:
            return None
        try:
            if not text.isascii():
                # msgspec does not check the text of the keys that it skips.
                text.decode()
            return self._read(self._decoded(lines), lines, reader)
        except (ValueError, msgspec.DecodeError, RecursionError):
            return None
        finally:
            self._objects = []

    def _decoder(self) -> Callable[[bytes], Any]:
        fields: list[Any] = [
            (field, self._narrowed[name]) if name in self._narrowed else (field, Any, ABSENT)
            for field, name in self._fields.items()
        ]
        shape = msgspec.defstruct("Cells", fields, rename=self._fields, kw_only=True, gc=False)
        return msgspec.json.Decoder(shape).decode

    def _decoded(self, lines: list[bytes]) -> list[Any]:
        try:
            return list(map(self._decode, lines))
        except msgspec.ValidationError:
            self._narrowed, self._decode = {}, self._decode_any
            self._usual_lines = dict.fromkeys(self._usual_lines, 0)
            self._patience *= 2  # Python and msgspec keep the types that are made, so few must be.
            return list(map(self._decode, lines))

    def _count_usual(self, name: str, lines: int) -> None:
        self._usual_lines[name] += lines
        if self._usual_lines[name] >= self._patience:
            known = tuple(self._known[name])
            self._narrowed[name] = Literal[known] if known else _SECONDS
            self._decode = self._decoder()

    def _read(self, structs: list[Any], lines: list[bytes], reader: RecordReader) -> Block | None:
        absent: set[str] = set()
        fresh: dict[str, set[str | None]] = {}

        def column(name: str) -> tuple[Column, Collection[str | None]]:
            cells = list(map(self._getters[name], structs))
            if name in self._narrowed:
                return cells, ()
            try:
                if self._known[name].issuperset(cells):
                    self._count_usual(name, len(cells))
                    return cells, ()
                distinct: set[Any] | None = set(cells)
            except TypeError:
                distinct = None
            self._usual_lines[name] = 0
            if distinct is None or ABSENT in distinct:
                cells, distinct = self._completed(name, cells, lines), None
                if cells.count(ABSENT) == len(cells):
                    absent.add(name)
                cells = [None if cell is ABSENT else cell for cell in cells]
            values, seen = _values(cells, distinct, name in reader.masked)
            if seen is distinct:
                fresh[name] = distinct
            return values, seen

        parts = [column(name) for name in self._ruleset.entity]
        if any(None in distinct for _, distinct in parts):
            return None
        entities = _entities([values for values, _ in parts]) if parts else [""] * len(lines)
        side = self._attributes
        features = [
            _values([side.of(entity)[name] for entity in entities], None, name in reader.masked)
            if side and name in side.columns
            else column(name)
            for name in self._features
        ]
        times = self._times(structs, lines, entities, reader)
        for name, seen in fresh.items():
            if len(self._known[name]) < _MOST_KNOWN and max(map(len, filter(None, seen)), default=0) <= _LONGEST_KNOWN:
                self._known[name] |= seen
        return Block(entities, times, [values for values, _ in features], [seen for _, seen in features], absent)

    def _times(self, structs: list[Any], lines: list[bytes], entities: list[str], reader: RecordReader) -> list[int]:
        name = self._ruleset.time
        if self._narrowed.get(name) is _SECONDS:
            return [cell * SECOND for cell in map(self._getters[name], structs)]
        cells = list(map(self._getters[name], structs))
        first = cells[0]
        times = reader.times.many(self._completed(name, cells, lines) if first is ABSENT else cells, entities)
        if reader.times.is_plain and name not in self._ruleset.entity and name not in self._features:
            if type(first) is int and 0 <= first < MILLISECONDS_FROM:
                self._count_usual(name, len(cells))
            else:
                self._usual_lines[name] = 0
        return times

    def _completed(self, name: str, cells: list[Any], lines: list[bytes]) -> list[Any]:
        """Look for the absent cells under other spellings of the name, and in nested objects."""
        objects = self._objects = self._objects or list(map(_decode_object, lines))
        folded = folded_name(name)
        if "." not in name and all(
            key == name or folded_name(key) != folded for key in set(chain.from_iterable(objects))
        ):
            return cells
        find = self._keys.cell
        return [find(name, record) if cell is ABSENT else cell for cell, record in zip(cells, objects, strict=True)]


def _values(cells: list[Any], distinct: set[Any] | None, is_masked: bool) -> tuple[Column, Collection[str | None]]:
    if distinct is None or not are_values(list(distinct - {None} if None in distinct else distinct)):
        cells = list(map(str if set(map(type, cells)) == {int} else value_text, cells))
        distinct = set(cells)
    if is_masked:
        masked = {text: text and mask(text) for text in distinct}
        return list(map(masked.__getitem__, cells)), set(masked.values())
    return cells, distinct


def _entities(parts: list[list[Any]]) -> list[Any]:
    if len(parts) == 1:
        return parts[0]
    keys = list(zip(*parts, strict=True))
    return list(map({key: entity_name(key) for key in set(keys)}.__getitem__, keys))
