"""The pages name only files, commands, options and functions that exist."""

import re
from importlib import import_module

import pytest

from tests.docs.pages import BLOCK, PAGES, ROOT, blocks, text_of
from twcli.main import NAMES, command_parser
from twruntime.running.options import new_parser

OPTIONS = {f"timeweaver {name}": command_parser(name)._option_string_actions for name in NAMES}
OPTIONS["twrun"] = new_parser()._option_string_actions
OF_OTHER_PROGRAMS = {"benchmarks.md", "learning-results.md"}

pytestmark = pytest.mark.parametrize("name", PAGES)


def inline_code(name):
    return re.findall(r"`([^`]+)`", BLOCK.sub("", text_of(name)))


def test_links(name):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(name)):
        linked = PAGES[name].parent / target if target else PAGES[name]
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], target
    assert name == "README.md" or f"(docs/{name})" in text_of("README.md")


def test_commands_and_options_in_running_text(name):
    for code in inline_code(name):
        words = code.removeprefix("timeweaver ").split()
        assert not code.startswith("timeweaver ") or words[0] in (*NAMES, "COMMAND"), code
        known = OPTIONS.get(words[0]) or OPTIONS.get(f"timeweaver {words[0]}")
        if code.startswith("--") and name not in OF_OTHER_PROGRAMS and code != "--all":  # That one is journalctl's.
            known = set().union(*OPTIONS.values())
        assert not known or all(option in known for option in re.findall(r"--[a-z-]+", code)), code


def test_python_names_are_public_and_files_exist(name):
    for code in inline_code(name):
        if (dotted := re.match(r"(twlearn|twdsl|twruntime)\.(\w+)", code)) and dotted[2] not in ("spark", "grammar"):
            assert dotted[2] in import_module(dotted[1]).__all__, code
        elif re.fullmatch(r"[\w/]+\.pyi?", code):
            folders = "runtime/twruntime", "learner/twlearn", "cli/twcli", "twdsl", "tests", "benchmarks"
            assert any(path.match(code) for folder in folders for path in (ROOT / folder).rglob("*.py*")), code


def test_no_command_hides_in_a_block_that_is_not_run(name):
    unrun = "".join(code for language, code in blocks(name) if language not in ("sh", "python"))
    assert not re.findall(r"(?m)^(?:timeweaver|twrun|python3?|pip|amtool|systemctl) .*", unrun)
