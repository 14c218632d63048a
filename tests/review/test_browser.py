"""The report in headless Chromium, with markup in every text that a user supplies."""

import io
import json
import os
import shutil

import polars as pl
import pytest
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

import twdsl
import twlearn

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")

PLACES = "value", "rule", "comment", "entity", "title", "feature", "column", "target"
MARKED = {place: f"</title></svg><img src=x><u>{place}&amp;{{{{7*7}}}}" for place in PLACES}
RULES = 30
A4_TEXT_WIDTH = 680


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """The page, its console messages and its requests."""
    value, rule, _, _, _, feature, column, target = map(json.dumps, MARKED.values())
    source = f"time t entity {column} features {feature} target <{target}> warning 10s monitoring 100s\n"
    source += f"# {MARKED['comment']}\nrule {rule} = 20s: <{value}>{{2}}\n"
    source += "".join(f"rule {'n' * 60}{at} = 1s: <{'W' * 150}end{at}.>\n" for at in range(RULES))
    rows = [(0, "value"), (5, "value"), (60, "target"), (500, "value"), (505, "value"), (900, "value"), (950, "target")]
    events = pl.DataFrame(
        [(time, MARKED["entity"], MARKED[place]) for time, place in rows],
        schema=["t", MARKED["column"], MARKED["feature"]],
        orient="row",
    )
    path = tmp_path_factory.mktemp("review") / "review.html"
    twlearn.review(twdsl.compile_text(source), events, title=MARKED["title"]).save(path)

    messages, requests = [], []
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, chromium_sandbox=not as_root)
        page = browser.new_page(offline=True)
        page.on("console", lambda message: messages.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        yield page, messages, requests
        browser.close()


def test_it_loads_alone_and_without_complaint(opened):
    page, messages, requests = opened
    assert (messages, requests) == ([], [page.url])
    assert page.locator("script").count() == 0
    assert page.locator(".sample").count() == 3


def test_markup_is_shown_literally(opened):
    page, *_ = opened
    text = page.inner_text("body")
    assert [place for place, marked in MARKED.items() if marked not in text] == []
    assert page.title() == f"Review of {MARKED['title']}"
    assert page.locator("img, u").count() == 0


def test_it_prints_without_clipping(opened):
    page, *_ = opened
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth") <= A4_TEXT_WIDTH
    sheets = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    printed = "".join("".join(sheet.extract_text().split()) for sheet in sheets)
    assert [at for at in range(RULES) if f"Wend{at}." not in printed] == []
    assert printed.count("+0false") == RULES
