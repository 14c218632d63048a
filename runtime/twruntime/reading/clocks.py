"""What a local clock leaves out, and the order of the rows tells: the year, and which pass of a repeated hour."""

from calendar import isleap
from datetime import UTC, datetime, timedelta

from twruntime.durations import MINUTE, SECOND
from twruntime.errors import InputError
from twruntime.instants import MIN_TIME
from twruntime.reading.spellings import LEAP_YEAR

# A smaller step back is taken for lines written out of order or, between entities, for clocks that disagree.
DISORDER = 10 * SECOND
SKEW = 5 * MINUTE

# A long step back is New Year, and a step of nearly a year ahead is a late line of the old one.
_NEW_YEAR_STEP = timedelta(days=183)
_STRAGGLER_STEP = timedelta(days=359)


class Years:
    """Gives their years to the times of a log, which come in `LEAP_YEAR`."""

    def __init__(self, first_year: int | None, now: datetime | None = None) -> None:
        self._first_year, self._now = first_year, now
        self.last: datetime | None = None
        self._first_in_file: datetime | None = None
        self._ends_of_last_file: list[datetime] = []

    def next_file(self) -> None:
        """It may follow the last one, as tomorrow's does, or not, as an older rotation's or another host's."""
        if self._first_in_file and self.last:
            self._ends_of_last_file, self._first_in_file = [self._first_in_file, self.last], None

    def add_to(self, moment: datetime) -> datetime:
        wall = moment.replace(tzinfo=None) if moment.tzinfo else moment
        year = self._year_of(wall)
        try:
            self.last = wall.replace(year=year)
        except ValueError:
            raise InputError(f"there is no {wall:%b %d} in {year}; give the log's first year with --year") from None
        self._first_in_file, self._ends_of_last_file = self._first_in_file or self.last, []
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
        if self._first_year is not None:
            return self._first_year
        # A day ahead, since the log's clock may be in any zone.
        limit = (self._now or datetime.now(UTC)).replace(tzinfo=None) + timedelta(days=1)
        year = limit.year - (wall > limit.replace(year=LEAP_YEAR))
        while (wall.month, wall.day) == (2, 29) and not isleap(year):
            year -= 1
        return year


class RepeatedHours:
    """Places times in an hour that their zone repeats: in its first pass, until the rows step back."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.last = MIN_TIME
        """The latest row's time, of those in such an hour."""
        self._previous: tuple[object, int] = (None, MIN_TIME)

    def place(self, first: int, second: int, entity: object = None) -> int:
        """Choose between a row's two instants, which are the same outside such an hour."""
        time = first
        if second > first:
            # In a file sorted by entity, `last` is another entity's, and only the row just before tells.
            is_same = entity is not None and entity == self._previous[0]
            before, slack = (self._previous[1], DISORDER) if is_same else (self.last, SKEW)
            if first + slack < before < second + (second - first):
                time = second
            self.last = time
        self._previous = entity, time
        return time
