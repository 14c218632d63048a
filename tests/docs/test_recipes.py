"""The commands of docs/recipes.md find the events and targets that the standard library finds in the same files."""

import csv
import io
import json
import lzma
import re
import shlex
import subprocess
import zipfile
from contextlib import nullcontext
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import pytest

from tests.docs.pages import text_of
from twcli.main import main, parse

PAGE = text_of("recipes.md")
RECIPES = {
    re.search(r"-o (\w+)\.tw", block)[1]: [shlex.split(line) for line in block.replace("\\\n", "").splitlines()]
    for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
}


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def seconds(text, spelling):
    return datetime.strptime(text, spelling).replace(tzinfo=UTC).timestamp()


def huawei(network, alarm):
    rows = table(Path(network, "Alarm.csv").read_text())
    return len(rows), [(row["device_id"], int(row["start_timestamp"])) for row in rows if row["alarm_id"] == alarm]


def azure():
    errors, maint, failures = (table(Path(f"{name}.csv").read_text()) for name in ("errors", "maint", "failures"))
    return len(errors + maint), [(row["machineID"], seconds(row["datetime"], "%Y-%m-%d %H:%M:%S")) for row in failures]


def bgl():
    def located(name):
        lines = lzma.decompress(Path(f"{name}.full-loc.xz").read_bytes()).decode().splitlines()
        return [(place[:6], stamp) for stamp, place, _ in (line.split(" ", 2) for line in lines) if place[3:5] == "-M"]

    best = [(midplane, seconds(stamp, "%Y-%m-%d-%H.%M.%S.%f")) for midplane, stamp in located("Best")]
    return len(located("Undet")) + len(best), best


def cern():
    with zipfile.ZipFile("2014_2017_contains_3L4.zip") as archive:
        rows = table("\n".join(dict.fromkeys(archive.read(archive.namelist()[0]).decode().splitlines())))
    chosen = [row for row in rows if (row["PRIORITY"], row["ACTIVE"]) == ("3", "Y")]
    return len(rows), [
        (row["FAULT_MEMBER"], datetime.fromisoformat(row["SYSTEM_TS"] + "Z").timestamp()) for row in chosen
    ]


def hbm():
    rows = table(Path("dataset(opensource).csv").read_text())
    return len(rows), [(row["Server"], int(row["Time"])) for row in rows if row["EccType"] == "UER"]


def lanl():
    text = lzma.decompress(Path("LA-UR-05-7318-failure-data-1996-2005.csv.xz").read_bytes()).decode()
    rows = [row for row in table(text) if row["nodenum"]]
    chosen = [row for row in rows if row["Hardware"] == "Memory Dimm"]
    return len(rows), [
        ((row["System"], row["nodenum"]), seconds(row["Prob Started"], "%m/%d/%Y %H:%M")) for row in chosen
    ]


EXPECTED = {
    "huawei18": ("huawei_alarms", lambda: huawei("18V_55N_Wireless", "10")),
    "huawei24": ("huawei_alarms", lambda: huawei("24V_439N_Microwave", "16")),
    "huawei25": ("huawei_alarms", lambda: huawei("25V_474N_Microwave", "16")),
    "azure": ("azure_pdm", azure),
    "bgl": ("bgl_fatal", bgl),
    "cern": ("cern_psb_alarms", cern),
    "hbm": ("hbm_errors", hbm),
    "lanl": ("lanl_failures", lanl),
}


def interrupt_the_search(stage, done):
    """As a user would with Ctrl-C: these tests are about reading."""
    if stage == "searching":
        raise KeyboardInterrupt


def test_every_recipe_is_checked_and_is_valid_usage():
    assert RECIPES.keys() == EXPECTED.keys()
    for name, commands in RECIPES.items():
        assert parse(commands[-1][1:]).output == f"{name}.tw"


@pytest.mark.parametrize("name", RECIPES)
def test_recipe(name, shared, tmp_path, monkeypatch, capsys):
    folder, read_independently = EXPECTED[name]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("twcli.commands.learn.progress", lambda description: nullcontext(interrupt_the_search))
    for path in (shared / "data" / folder).iterdir():
        Path(path.name).symlink_to(path)
    *preparations, (_, *learn) = RECIPES[name]
    for command in preparations:
        subprocess.run(command, check=True)
    assert main(learn) == 0
    capsys.readouterr()

    given = parse(learn)
    files = [f"--{option}={path}" for option in ("targets", "attributes") if (path := getattr(given, option))]
    assert main(["evaluate", given.output, *given.events, *files, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    events, rows = read_independently()
    merge = given.merge.total_seconds()
    targets = 1 + sum(one[0] != other[0] or other[1] - one[1] > merge for one, other in pairwise(sorted(rows)))
    assert (found["events"], found["targets"]) == (events, targets)
