"""Firings as a table, or as CSV."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

import twdsl
from twlearn.events import Events, Indices
from twlearn.matching.chunking import ChunkMatcher
from twlearn.matching.firings import Firings, find_firings
from twlearn.reading import Source, iso_times, read_events
from twlearn.reading.chunks import in_chunks_or_whole
from twlearn.reading.manytexts import ManyTexts
from twruntime.durations import SECOND
from twruntime.model import Ruleset
from twruntime.source import Reading

_ROWS_PER_WRITE = 200_000
_PIECE_BYTES = 2**20


def score(rules: twdsl.Rules, events: Source, *, reading: Reading = Reading()) -> pl.DataFrame:
    """Every firing of every rule as `row`, `time`, `entity` and `rule`, ordered by row and then by rule."""
    ruleset = reading.applied_to(twdsl.load(rules))

    def of_chunks(chunks: Iterator[Events]) -> pl.DataFrame:
        parts = [_table(ruleset, *matched) for matched in ChunkMatcher(ruleset).match(chunks)]
        return pl.concat(parts) if parts else of_whole()

    def of_whole() -> pl.DataFrame:
        return _table(ruleset, *_match_whole(ruleset, events))

    return in_chunks_or_whole(events, ruleset, None, of_chunks, of_whole)


def score_as_csv(rules: twdsl.Rules, events: Source, *, reading: Reading = Reading()) -> Iterator[bytes]:
    """`score` as pieces of whole lines. They wait in a temporary file, as the input's last row could still be bad."""
    ruleset = reading.applied_to(twdsl.load(rules))
    with tempfile.SpooledTemporaryFile(32 * _PIECE_BYTES) as spool:

        def write(matched: Iterable[tuple[Events, Firings]]) -> None:
            spool.seek(0)
            spool.truncate()
            spool.write(b"row,time,entity,rule\n")
            for part in matched:
                spool.writelines(map(firings_csv, _table(ruleset, *part, for_csv=True).iter_slices(_ROWS_PER_WRITE)))

        in_chunks_or_whole(
            events,
            ruleset,
            None,
            lambda chunks: write(ChunkMatcher(ruleset).match(chunks)),
            lambda: write([_match_whole(ruleset, events)]),
        )
        spool.seek(0)
        while piece := spool.read(_PIECE_BYTES):
            yield piece + spool.readline()


def _match_whole(ruleset: Ruleset, source: Source) -> tuple[Events, Firings]:
    events = read_events(source, ruleset)
    return events, find_firings(ruleset, events)


def _table(ruleset: Ruleset, events: Events, firings: Firings, for_csv: bool = False) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "row": events.rows_at(firings.events),
            "time": pl.Series(events.times[firings.events]).cast(pl.Datetime("us", "UTC")),
            "entity": texts_of(events.entities.values, events.entities.codes[firings.events], for_csv),
            "rule": texts_of([rule.name for rule in ruleset.rules], firings.rules, for_csv),
        }
    )


def texts_of(values: Sequence[str | None], codes: Indices, for_csv: bool) -> pl.Series:
    few = len(codes) < len(values)
    if isinstance(values, ManyTexts):
        texts = values.series.gather(codes) if few else values.series
    else:
        texts = pl.Series([values[code] for code in codes.tolist()] if few else values, dtype=pl.String)
    if for_csv:
        # An apostrophe goes before a name that a spreadsheet would run as a formula.
        name = pl.first()
        is_formula = name.str.contains(r"(?s)^([=+@\t\r]|-.)") & ~name.str.contains(r"^-[0-9]*\.?[0-9]+$")
        texts = texts.to_frame().select(pl.when(is_formula).then("'" + name).otherwise(name)).to_series()
    return texts if few else texts.gather(codes)


def firings_csv(firings: pl.DataFrame) -> bytes:
    return firings.with_columns(time=_spelled(firings["time"])).write_csv(include_header=False).encode()


def _spelled(times: pl.Series) -> pl.Series:
    """`iso_times` is slow, so it spells only each run of equal minutes."""
    minutes, past = times.to_physical() // (60 * SECOND), times.to_physical() % (60 * SECOND)
    runs = (minutes.rle().struct.field("value") * (60 * SECOND)).cast(times.dtype)
    heads = pl.select(iso_times(pl.lit(runs)).str.strip_suffix("00Z")).to_series().gather(minutes.rle_id())
    tails = pl.Series([f"{second:02}Z" for second in range(60)]).gather(past // SECOND)
    if (has_fraction := past % SECOND != 0).any():
        digits = past.cast(pl.String).str.zfill(8)
        tails = (digits.str.head(2) + "." + digits.str.tail(6) + "Z").zip_with(has_fraction, tails)
    return heads + tails
