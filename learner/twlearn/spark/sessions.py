"""Starting Spark, and saying plainly why it failed."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from twruntime.errors import InputError

_LOOPBACK = "127.0.0.1"
_MASTER = re.compile(r"local(\[(\*|[1-9]\d*)(, *\d+)?\])?|local-cluster\[.+\]|yarn|(spark|k8s)://.+")
_SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    # Or else the folder `host=017` would name the entity 17.
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",
}
_CAUSE = re.compile(r"^Caused by: [\w.$]+: (.+)", re.MULTILINE)
_CHARACTERS_SHOWN = 400


def has_java() -> bool:
    return bool(os.environ.get("JAVA_HOME") or shutil.which("java"))


def session(master: str, settings: Mapping[str, str] | None = None) -> SparkSession:
    """The running session, or else a new one without a web UI. With a local master it listens on loopback only."""
    if not _MASTER.fullmatch(master):
        raise InputError(f"{master!r} is not a Spark master; give one such as 'local[*]', spark://HOST:7077 or yarn")
    if not has_java():
        raise InputError("Spark needs Java 17 or later; install it, and put it on PATH or set JAVA_HOME")
    chosen = dict(_SETTINGS)
    if master.startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", _LOOPBACK)
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        chosen |= {"spark.driver.host": _LOOPBACK, "spark.driver.bindAddress": _LOOPBACK}
    with plain_errors():
        builder = SparkSession.Builder().master(master).appName("timeweaver")
        return builder.config(map={**chosen, **(settings or {})}).getOrCreate()


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn a failure within Spark into an InputError with its first and its deepest reason, but no Java trace."""
    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        raise InputError("\n  ".join(["Spark failed:", *_reasons(error)])) from error


def _reasons(error: Exception) -> list[str]:
    text = str(error).strip()
    lines = text.splitlines() or [type(error).__name__]
    if "Traceback (most recent call last)" in text:
        reasons = re.findall(r"^[\w.]+(?:Error|Exception): .*", text, re.MULTILINE)[-1:] or lines[:1]
    else:
        first = error.java_exception.getMessage() if isinstance(error, Py4JJavaError) else None
        reasons = [(first or lines[0]).splitlines()[0], *_CAUSE.findall(text)[-1:]]
    return [reason[:_CHARACTERS_SHOWN] for reason in dict.fromkeys(reasons)]
