import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from twlearn.reading.interning import intern

# Two letters make texts that share their start, their end or all but one byte, on both sides of the inline limit.
texts = st.none() | st.text("ab", min_size=10, max_size=18) | st.text("a\0é", max_size=40)


@given(st.lists(st.lists(texts, max_size=20), min_size=1, max_size=3), st.integers(0, 5))
def test_codes_stand_for_their_texts(chunks, skipped):
    cells = pl.concat([pl.Series(chunk, dtype=pl.String) for chunk in chunks * 2], rechunk=False)[skipped:]
    expected = [text or "" for text in cells.to_list()]
    codes, distinct = intern(cells)
    assert distinct.to_list() == list(dict.fromkeys(expected))
    assert distinct.gather(codes).to_list() == expected


def test_the_table_grows():
    names = [f"{'host-' * (number % 5)}{number}" for number in range(50_000)]
    codes, distinct = intern(pl.Series(names * 2))
    assert distinct.to_list() == names
    assert codes.tolist() == list(range(50_000)) * 2
