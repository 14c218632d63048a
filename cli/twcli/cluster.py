"""The options that move a command to Spark."""

import argparse
import atexit
import warnings
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from twcli.arguments import given
from twruntime.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def add_spark(parser: argparse.ArgumentParser) -> None:
    spark = parser.add_argument_group("on Spark", "EVENTS are then Parquet or CSV files, or folders of them.")
    spark.add_argument("--spark", metavar="MASTER", help="run on Spark, such as 'local[*]' or spark://HOST:7077")
    spark.add_argument(
        "--order-by", metavar="COL", help="orders events of equal time (default: the order of the files and their rows)"
    )


def spark_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return given(arguments, "order_by", "skip_bad_rows")


def given_dataframe(arguments: argparse.Namespace) -> "DataFrame":
    if arguments.attributes is not None:
        raise InputError("--attributes does not work with --spark; join that table to the events first")
    if not all(map(find_spec, ("pyspark", "pyarrow", "pandas"))):
        raise InputError("--spark needs PySpark; in Timeweaver's source folder, run `pip install '.[spark]'`")

    from twlearn.spark import read, session

    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # Only Arrow is used.
    # Failures come back as messages, and Spark's log would bury them in Java traces.
    spark = session(arguments.spark, {"spark.log.level": "OFF"})
    atexit.register(spark.stop)  # Or else the cluster takes the executors for lost, and starts new ones.
    return read(spark, arguments.events)
