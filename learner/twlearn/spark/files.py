"""Folders of Parquet or CSV files as a Spark DataFrame."""

import os
from collections.abc import Sequence

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from twlearn.reading.parquet import is_parquet
from twlearn.reading.sources import FilePath
from twlearn.spark.sessions import plain_errors
from twruntime.errors import InputError
from twruntime.reading.dialects import find_dialect, find_encoding

_LINES_SEEN = 1000


def read(spark: SparkSession, paths: FilePath | Sequence[FilePath]) -> DataFrame:
    """Read files, globs or folders, all Parquet or all CSV in UTF-8 that starts with the same header.

    CSV cells stay text, so that they are read as on one machine. A row of the wrong width is an error.
    """
    names = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not names:
        raise InputError("there are no files to read events from")
    with plain_errors():
        lines = spark.read.text(names, recursiveFileLookup=True)
        head = b"\n".join(row[0] for row in lines.select(lines["value"].cast("binary")).head(_LINES_SEEN))
        # Spark takes columns from folders named like `day=1`, but passes over all other folders unless told.
        files = lines.inputFiles()
        nested = len(files) != len(spark.read.text(names).inputFiles())
        reader = spark.read.option("recursiveFileLookup", nested)
        if is_parquet(head):
            try:
                return reader.parquet(*names, mergeSchema=True)
            except (AnalysisException, Py4JJavaError) as error:
                if "TIMESTAMP(NANOS" not in str(error):
                    raise
                raise InputError(
                    f"{names[0]}: Spark cannot read times in nanoseconds; save them in microseconds"
                ) from None
        table = reader.options(multiLine=True, columnPruning=False).csv(
            names,
            sep=_separator(names[0], head),
            header=True,
            enforceSchema=False,
            escape='"',
            ignoreLeadingWhiteSpace=True,
            mode="FAILFAST",
        )
    # A spreadsheet saves an empty row as separators alone. Folders may add columns that are never empty.
    cells = [sql.col("`" + name.replace("`", "``") + "`") for name in table.columns if f"/{name}=" not in files[0]]
    return table.where(sql.coalesce(*cells).isNotNull())


def _separator(name: str, head: bytes) -> str:
    if b"\0" in head[:1024] or find_encoding(head) != "utf-8-sig" or head.lstrip().startswith(b"{"):
        raise InputError(f"{name}: on Spark the events are Parquet, or CSV in UTF-8; save them as one of these")
    dialect = find_dialect(head.decode("utf-8-sig", "replace").strip("\n").split("\n")[:1], ())
    if dialect is None:
        raise InputError(f"{name}: there are no events, nor a header that names the columns")
    return dialect.separator
