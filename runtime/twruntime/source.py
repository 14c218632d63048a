"""How a ruleset's events are read: its `@source(...)` annotation."""

import re
from datetime import UTC, datetime, tzinfo
from typing import Literal

import msgspec

from twruntime.errors import RulesetError
from twruntime.model import Ruleset
from twruntime.regexes import compile_pattern

RawFormat = Literal["syslog", "rfc5424", "journald"]
TimeUnit = Literal["s", "ms", "us", "ns", "excel"]
DateOrder = Literal["dmy", "mdy"]

_RIVALS = ("format", "pattern"), ("time_format", "time_unit"), ("time_format", "date_order")


def split_names(text: str) -> tuple[str, ...]:
    """The names of columns between commas."""
    return tuple(name.strip() for name in text.split(",") if name.strip())


class Reading(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What cannot be told from a file itself. Separators, encodings and compression can, and are not recorded."""

    format: RawFormat | None = None
    """A preset for raw logs."""
    pattern: str | None = None
    """A regular expression for raw logs, whose named groups are the columns."""
    time_format: str | None = None
    """As for `strptime`."""
    time_unit: TimeUnit | None = None
    date_order: DateOrder | None = None
    zone: str | None = None
    """The IANA zone of times that name none."""
    year: int | None = None
    """The year in which a log without years starts."""
    log_start: datetime | None = None
    """The first local time of a log without years, once it is read. It dates only a log that starts with that time."""
    span: tuple[int, int] | None = None
    """That log's earliest and latest time, which date the times that belong with it. No ruleset records it."""
    mask: tuple[str, ...] = ()
    """The columns of free text whose variable parts are masked."""
    attributes: tuple[str, ...] = ()
    """The columns that come from a side table of entities."""
    drop_duplicates: bool | None = None

    def __post_init__(self) -> None:
        for key in ("mask", "attributes"):
            names = getattr(self, key)
            msgspec.structs.force_setattr(self, key, split_names(names) if isinstance(names, str) else tuple(names))

    @classmethod
    def of(cls, ruleset: Ruleset) -> "Reading":
        fields = dict(ruleset.annotations.get("source", {}))
        for key in ("mask", "attributes"):
            if isinstance(name := fields.get(key), str):
                fields[key] = (name,)
        try:
            return msgspec.convert(fields, cls, strict=False)
        except msgspec.ValidationError as error:
            raise RulesetError(f"@source: {error}") from None

    @property
    def parses_lines(self) -> bool:
        """Whether a regular expression makes the columns."""
        return self.pattern is not None or self.format in ("syslog", "rfc5424")

    def check(self) -> None:
        """Raise RulesetError unless every setting can be used."""
        self.tzinfo()
        if self.pattern is not None:
            if self.format:
                raise RulesetError("a source has a format or a pattern, not both")
            compile_pattern(self.pattern)
        if self.time_format is not None:
            if self.time_unit:
                raise RulesetError("times have a format or a unit, not both")
            _check_time_format(self.time_format)
        if self.year is not None and not 1 <= self.year <= 9999:
            raise RulesetError(f"the year {self.year} is outside 1 to 9999")

    def tzinfo(self) -> tzinfo | None:
        if self.zone is None:
            return None
        from zoneinfo import ZoneInfo

        try:
            return ZoneInfo(self.zone)
        except (KeyError, ValueError, OSError):
            raise RulesetError(f"there is no time zone {self.zone!r}; give an IANA name such as Europe/Paris") from None

    def applied_to(self, ruleset: Ruleset) -> Ruleset:
        """The ruleset with the settings that this reading has in the place of those that it records."""
        given = msgspec.to_builtins(self)
        if not given:
            return ruleset
        names = set(given).union(*(rivals for rivals in _RIVALS if given.keys() & rivals))
        reading = msgspec.structs.replace(Reading.of(ruleset), **{name: getattr(self, name) for name in names})
        reading.check()
        return reading.recorded_in(ruleset)

    def recorded_in(self, ruleset: Ruleset) -> Ruleset:
        fields = {
            key: value if isinstance(value, str | tuple) else str(value).lower()
            for key, value in msgspec.to_builtins(self).items()
            if value is not False and key != "span"
        }
        others = {name: kept for name, kept in ruleset.annotations.items() if name != "source"}
        return msgspec.structs.replace(ruleset, annotations={"source": fields, **others} if fields else others)


def _check_time_format(time_format: str) -> None:
    if set(re.findall("%(.)", time_format)).isdisjoint("djaAwucx"):
        raise RulesetError(f"the time format {time_format!r} has no day; write one such as '%d.%m.%Y %H:%M:%S'")
    try:
        datetime.strptime(datetime(2001, 2, 3, tzinfo=UTC).strftime(time_format), time_format)
    except (ValueError, re.error) as error:
        raise RulesetError(f"cannot use the time format {time_format!r}: {error}") from None
