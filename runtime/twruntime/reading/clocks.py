"""What a local clock leaves out, and the order of the rows tells: the year, and which pass of a repeated hour."""

from calendar import isleap
from datetime import UTC, datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from twruntime.durations import DAY, MINUTE, SECOND
from twruntime.errors import InputError
from twruntime.instants import MAX_TIME, MICROSECOND, MIN_TIME, NAIVE_EPOCH
from twruntime.reading.spellings import LEAP_YEAR
from twruntime.source import Reading

# A smaller step back is taken for lines written out of order or, between entities, for clocks that disagree.
DISORDER = 10 * SECOND
SKEW = 5 * MINUTE

# A long step back is New Year, and a step of nearly a year ahead is a late line of the old one.
_NEW_YEAR_STEP = timedelta(days=183)
_STRAGGLER_STEP = timedelta(days=359)


class ClockState(Struct, array_like=True, frozen=True):
    """What the rows so far have told, as it is saved: the fields of `Years` and `RepeatedHours`."""

    last_dated: datetime | None = None
    last_repeated: int = MIN_TIME
    previous: tuple[str | None, int] = (None, MIN_TIME)
    is_inherited: bool = False


class Years:
    """Gives their years to the times of a log, which come in `LEAP_YEAR`."""

    def __init__(self, reading: Reading, now: datetime | None = None) -> None:
        self._reading, self._now = reading, _present_for(*reading.span) if reading.span else now
        self.is_guessed = False
        """Whether nothing but the present told the first year."""
        self.first: datetime | None = None
        self.first_in_file: datetime | None = None
        self.last: datetime | None = None
        self._ends_of_last_file: list[datetime] = []
        self._latest_end = datetime.min

    def next_file(self) -> None:
        """It may follow the last one, as tomorrow's does, or not, as an older rotation's or another host's."""
        if self.last and not self._ends_of_last_file:
            self._ends_of_last_file, self.first_in_file = [self.first_in_file or self.last, self.last], None
            self._latest_end = max(self._latest_end, self.last)

    def set_back(self) -> "Years | None":
        """If the guess has made a file end in the future, the years with which to read all files again."""
        if not (self.is_guessed and self.first and self.last):
            return None
        end = max(self._latest_end, self.last)
        if (excess := end.year - self._latest_year(end.replace(year=LEAP_YEAR))) <= 0:
            return None
        years = Years(replace(self._reading, year=self.first.year - excess), self._now)
        years.is_guessed = True
        return years

    def add_to(self, moment: datetime) -> datetime:
        wall = moment.replace(tzinfo=None) if moment.tzinfo else moment
        year = self._year_of(wall)
        try:
            self.last = wall.replace(year=year)
        except ValueError:
            raise InputError(f"there is no {wall:%b %d} in {year}; give the log's first year with --year") from None
        if not self.first_in_file:
            self.first, self.first_in_file, self._ends_of_last_file = self.first or self.last, self.last, []
        return self.last if wall is moment else moment.replace(year=year)

    def _year_of(self, wall: datetime) -> int:
        if self._ends_of_last_file:
            return min(
                (abs(wall - end.replace(year=LEAP_YEAR) + timedelta(days=366 * years)), end.year + years)
                for end in self._ends_of_last_file
                for years in (-1, 0, 1)
            )[1]
        if self.last is not None:
            step = wall - self.last.replace(year=LEAP_YEAR)
            return self.last.year + (step < -_NEW_YEAR_STEP) - (step > _STRAGGLER_STEP)
        if self._reading.year is not None:
            return self._reading.year
        if (start := self._reading.log_start) and start.replace(year=LEAP_YEAR) == wall:
            return start.year
        self.is_guessed = not self._reading.span
        return self._latest_year(wall)

    def _latest_year(self, wall: datetime) -> int:
        # A day ahead, since the log's clock may be in any zone.
        limit = (self._now or datetime.now(UTC)).replace(tzinfo=None) + timedelta(days=1)
        year = limit.year - (wall > limit.replace(year=LEAP_YEAR))
        while (wall.month, wall.day) == (2, 29) and not isleap(year):
            year -= 1
        return year


def _present_for(start: int, end: int) -> datetime:
    """The end of the twelve months around a span or, if that is longer, of its first twelve."""
    # Two days short, as a time may be a day ahead of the present, and its zone a day behind.
    return NAIVE_EPOCH + MICROSECOND * min((start + end + 363 * DAY) // 2, start + 363 * DAY, MAX_TIME - DAY)


class RepeatedHours:
    """Places times in an hour that their zone repeats: in its first pass, until the rows step back."""

    def __init__(self, reading: Reading) -> None:
        # Where rows are sent twice, a short step back is a copy rather than the clock's.
        self.disorder = SKEW if reading.drop_duplicates else DISORDER
        self.forget()

    def forget(self) -> None:
        self.last = MIN_TIME
        """The latest row's time, of those in such an hour."""
        self.previous: tuple[str | None, int] = (None, MIN_TIME)
        self.is_inherited = False
        """Whether these come from the file before, and so hold only if this one begins within the hour."""

    def place(self, first: int, second: int, entity: str | None = None) -> int:
        """Choose between a row's two instants, which are the same outside such an hour."""
        time = first
        if second > first:
            # In a file sorted by entity, `last` is another entity's, and only the row just before tells.
            is_same = entity is not None and entity == self.previous[0]
            before, slack = (self.previous[1], self.disorder) if is_same else (self.last, SKEW)
            if first + slack < before < second + (second - first):
                time = second
            self.last, self.is_inherited = time, False
        elif self.is_inherited:
            self.forget()
        self.previous = entity, time
        return time
