"""A time inside Timeweaver: whole microseconds since 1970-01-01 UTC, in the years 1 to 9999."""

from datetime import UTC, datetime, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
NAIVE_EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)

MIN_TIME = (datetime.min - NAIVE_EPOCH) // MICROSECOND
MAX_TIME = (datetime.max - NAIVE_EPOCH) // MICROSECOND


def format_time(microseconds: int) -> str:
    """Spell a time as ISO 8601 in UTC, with six decimals or none.

    >>> format_time(0), format_time(1_500_000)
    ('1970-01-01T00:00:00Z', '1970-01-01T00:00:01.500000Z')
    """
    return (NAIVE_EPOCH + MICROSECOND * int(microseconds)).isoformat() + "Z"
