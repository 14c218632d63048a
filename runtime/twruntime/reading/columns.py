"""Which of a source's columns a name means."""

from collections.abc import Iterable, Mapping

from twruntime.reading.values import composed

ABSENT = object()
"""Stands for the cell of a column that a record does not have."""

_MOST_SHAPES = 256
_MOST_KEYS_IN_SHAPE = 200


def folded_name(name: str) -> str:
    """What the spellings of a column's name have in common: they differ in case, padding and Unicode form."""
    return composed(name.strip()).casefold()


def find_column(name: str, header: Iterable[str]) -> str | None:
    """Return the column of exactly that name, or else the only one with another spelling of it.

    >>> find_column("host", [" Host "]), find_column("host", ["Host", "host"]), find_column("host", ["Host", "HOST"])
    (' Host ', 'host', None)
    """
    folded = folded_name(name)
    near = [column for column in header if isinstance(column, str) and folded_name(column) == folded]
    return name if name in near else near[0] if len(near) == 1 else None


class KeyFinder:
    """`find_column` for records, whose keys vary but come in few shapes.

    A key that is exactly one of `names` stands for no other, so `id` and `ID` may be two columns that come and go.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._names = frozenset(names)
        self._found: dict[tuple[str, ...], str | None] = {}

    def find(self, name: str, record: Mapping[str, object]) -> str | None:
        shape = (name, *record)
        try:
            return self._found[shape]
        except KeyError:
            key = find_column(name, (key for key in record if key == name or key not in self._names))
        if len(self._found) >= _MOST_SHAPES:
            self._found.clear()
        if len(shape) <= _MOST_KEYS_IN_SHAPE:
            self._found[shape] = key
        return key

    def cell(self, name: str, record: Mapping[str, object]) -> object:
        """The column's cell, or ABSENT. A name with dots that is no key is a path through nested objects.

        >>> cell = KeyFinder(["a.b"]).cell
        >>> cell("a.b", {"a": {"b": 1}}), cell("a.b", {"a": {"b": 1}, "a.b": 2}), cell("a.b", {"a": 3}) is ABSENT
        (1, 2, True)
        """
        key = name if name in record else self.find(name, record)
        if key is not None:
            return record[key]
        dot = len(name)
        while (dot := name.rfind(".", 0, dot)) > 0:
            key = name[:dot] if name[:dot] in record else self.find(name[:dot], record)
            inner = None if key is None else record[key]
            if isinstance(inner, Mapping) and (found := self.cell(name[dot + 1 :], inner)) is not ABSENT:
                return found
        return ABSENT
