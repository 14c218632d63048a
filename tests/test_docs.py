"""The tutorial runs as printed, and the pages link only to what exists."""

import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def test_tutorial(shared, tmp_path):
    with tarfile.open(shared / "data/huawei_alarms/18V_55N_Wireless.tar.gz") as archive:
        (tmp_path / "Alarm.csv").write_bytes(archive.extractfile("18V_55N_Wireless/Alarm.csv").read())
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    output = ""
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text(), re.M | re.S):
        if not language:
            with (tmp_path / "rules.tw").open("a") as rules:
                rules.write(f"\n{code}")
            continue
        command = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}[language]
        done = subprocess.run([*command, code], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        output += done.stdout
    assert '"entity":"28"' in output
    assert ",thrice\n" in (tmp_path / "firings.csv").read_text()


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], target
