"""Folders of Parquet or CSV files as a Spark DataFrame."""

import os
import re
from collections.abc import Sequence
from urllib.parse import unquote

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as sql

from twlearn.reading.parquet import is_parquet
from twlearn.reading.sources import FilePath
from twlearn.spark.sessions import plain_errors
from twruntime.errors import InputError
from twruntime.reading.dialects import find_dialect, find_encoding

FILE_ORDER = "_file_order"
"""The column by which the rows of `read` sort as they stand in their files."""

_LINES_SEEN = 1000


def read(spark: SparkSession, paths: FilePath | Sequence[FilePath]) -> DataFrame:
    """Read files, globs or folders, all Parquet or all CSV in UTF-8 that starts with the same header.

    CSV cells stay text, so that they are read as on one machine. A row of the wrong width is an error.
    The added column `_file_order` keeps events of equal time in the order that they have on one machine.
    """
    names = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not names:
        raise InputError("there are no files to read events from")
    with plain_errors():
        files = [file for name in names for file in _files_in(spark, name)]
        lines = spark.read.text(names, recursiveFileLookup=True)
        head = b"\n".join(row[0] for row in lines.select(lines["value"].cast("binary")).head(_LINES_SEEN))
        # Spark takes columns from folders named like `day=1`, but passes over all other folders unless told.
        nested = set(files) != set(spark.read.text(names).inputFiles())
        reader = spark.read.option("recursiveFileLookup", nested)
        if is_parquet(head):
            return _with_file_order(_parquet(reader, names), files)
        separator = _separator(names[0], head)
        _check_text(lines, separator)
        return _with_file_order(_csv(reader, names, separator, files), files)


def _files_in(spark: SparkSession, name: str) -> list[str]:
    if files := spark.read.text(name, recursiveFileLookup=True).inputFiles():
        return sorted(files, key=unquote)
    raise InputError(f"{name}: there is no file to read; Spark passes over those whose names start with _ or .")


def _parquet(reader: DataFrameReader, names: list[str]) -> DataFrame:
    try:
        return reader.parquet(*names, mergeSchema=True)
    except (AnalysisException, Py4JJavaError) as error:
        if "TIMESTAMP(NANOS" not in str(error):
            raise
        raise InputError(f"{names[0]}: Spark cannot read times in nanoseconds; save them in microseconds") from None


def _csv(reader: DataFrameReader, names: list[str], separator: str, files: list[str]) -> DataFrame:
    table = reader.options(multiLine=True, columnPruning=False).csv(
        names,
        sep=separator,
        header=True,
        enforceSchema=False,
        escape='"',
        ignoreLeadingWhiteSpace=True,
        unescapedQuoteHandling="RAISE_ERROR",
        mode="FAILFAST",
    )
    # A spreadsheet saves an empty row as separators alone. Folders may add columns that are never empty.
    cells = [sql.col("`" + name.replace("`", "``") + "`") for name in table.columns if f"/{name}=" not in files[0]]
    return table.where(sql.coalesce(*cells).isNotNull())


def _check_text(lines: DataFrame, separator: str) -> None:
    """Spark's CSV reader replaces bytes that are not UTF-8, and lets an unclosed quote take in the rest of a file."""
    bare, between = sql.replace("value", sql.lit('""'), sql.lit("")), re.escape(separator)
    placed = lines.withColumns({"file": sql.input_file_name(), "place": sql.struct(*_place_in_file())})
    files = placed.groupBy("file").agg(
        sql.bool_and(sql.is_valid_utf8("value")).alias("is_utf8"),
        sql.max_by(bare, sql.when(bare.contains('"'), placed["place"])).alias("last_quoted"),
    )
    # A closing quote is followed by a separator or by the end of its line.
    is_unclosed = files["last_quoted"].rlike(f'(^|{between}) *" *[^"{between} ][^"]*$')
    for file, is_utf8 in files.where(~files["is_utf8"] | is_unclosed).select("file", "is_utf8").sort("file").head(1):
        fault = "a quote is never closed; check its quotes" if is_utf8 else "not all is UTF-8; save the file as UTF-8"
        raise InputError(f"{shown_path(file)}: {fault}")


def shown_path(address: str) -> str:
    return unquote(address.removeprefix("file://"))


def _place_in_file() -> tuple[Column, Column]:
    """Spark reads files, and the pieces of a large one, in an order of its own, but each piece from start to end."""
    return sql.input_file_block_start().alias("piece"), sql.monotonically_increasing_id().alias("row")


def _with_file_order(table: DataFrame, files: list[str]) -> DataFrame:
    distinct = list(dict.fromkeys(files))
    name, number = f"{FILE_ORDER}_name", f"{FILE_ORDER}_number"
    numbers = table.sparkSession.createDataFrame(pa.table({name: distinct, number: range(len(distinct))}))
    placed = table.withColumns({name: sql.input_file_name(), FILE_ORDER: sql.struct(*_place_in_file())})
    numbered = placed.join(sql.broadcast(numbers), name, "left")
    return numbered.withColumn(FILE_ORDER, sql.struct(number, f"{FILE_ORDER}.*")).drop(name, number)


def _separator(name: str, head: bytes) -> str:
    if b"\0" in head[:1024] or find_encoding(head) != "utf-8-sig" or head.lstrip().startswith(b"{"):
        raise InputError(f"{name}: on Spark the events are Parquet, or CSV in UTF-8; save them as one of these")
    dialect = find_dialect(head.decode("utf-8-sig", "replace").strip("\n").split("\n")[:1], ())
    if dialect is None or sum(bool(cell.strip()) for cell in dialect.header) < 2:
        raise InputError(f"{name}: on Spark the first line must name the columns; remove any title above them")
    return dialect.separator
