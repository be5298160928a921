"""The HTML page, in a real browser."""

import math
import os
import shutil
from dataclasses import replace
from itertools import pairwise

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.color import Color
from stored_results import audited, document, mixed, result, saying, timed, wrong

from hloeval.evaluator.report.page.render import render_page
from hloeval.evaluator.results.records import Kernel, Phase, Regression

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1280,900"
)


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if not (chromium and (driver := shutil.which("chromedriver"))):
        refuse = pytest.fail if os.environ.get("HLOEVAL_REQUIRE_BROWSER") else pytest.skip
        refuse("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    def show(*runs):
        path = tmp_path / "report.html"
        path.write_text(render_page(runs), encoding="utf-8")
        browser.get(path.as_uri())
        return browser

    yield show
    # A script's error shows here, as does anything that the page's policy had to block.
    assert browser.get_log("browser") == []


def every(parent, selector):
    return parent.find_elements(By.CSS_SELECTOR, selector)


def one(parent, selector):
    (found,) = every(parent, selector)
    return found


def texts(parent, selector):
    return [found.text for found in every(parent, selector) if found.is_displayed()]


def row(page, program):
    return one(page, f'.result[data-words^="{program} "]')


def middle(element):
    box = element.parent.execute_script("return arguments[0].getBoundingClientRect()", element)
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_summary_and_order(show):
    page = show(mixed())
    assert texts(page, "#correct b, #mean b, #faster b") == ["4 of 8", "1.26×", "1 faster"]  # noqa: RUF001
    order = ["broken", "crashes", "unreadable", "chaotic", "gains", "steady", "loses", "untouched"]
    assert texts(page, ".result summary .name") == order
    assert not every(page, "#history")
    assert not page.execute_script("return performance.getEntriesByType('resource')")


def test_a_failed_gate_opens_with_a_red_banner_that_names_its_baseline(show):
    slowed = replace(timed("a", 1e-3, 4e-3), regressions=(Regression("run_time", "slower"),))
    fields = {"command": "gate", "settings": {"baseline": "v1"}, "baseline_commit": "0123456789"}
    page = show(document(slowed, timed("b"), **fields))
    banner = one(page, "#outcome")
    assert texts(banner, "b, span") == [
        "Gate failed: 1 regression",
        "against the baseline 0123456 (v1)",
    ]
    colour = Color.from_string(banner.value_of_css_property("background-color"))
    assert colour.red > 3 * max(colour.green, colour.blue)
    assert banner.rect["y"] < one(page, "h1").rect["y"]
    assert not every(page, ".tiles .good")
    assert page.title.startswith("hloeval: failed")
    assert texts(show(document(timed("b"), **fields)), "#outcome b") == ["Gate passed"]


def test_a_speedup_and_its_interval_lie_where_the_axis_says(show):
    noisy = timed("noisy", 4e-3, 1e-3, spread=0.1)
    page = show(document(noisy, timed("far", 16e-3, 1e-3)))
    ticks = {tick.text[:-1]: middle(tick)[0] for tick in every(page, ".scale span")}
    octave = (ticks["8"] - ticks["1"]) / 3
    dot, line = (one(row(page, "noisy"), f".speedup {part}") for part in ("circle", ".interval"))
    assert middle(dot)[0] == pytest.approx(ticks["1"] + octave * math.log2(noisy.speedup), abs=1)
    low, high = noisy.interval
    assert line.rect["width"] == pytest.approx(octave * math.log2(high / low), abs=1)


@pytest.mark.parametrize("speedup", [0.6, 1, 1.4, 3, 20, 5000])
def test_the_labels_of_the_axis_do_not_overlap(show, speedup):
    runs = [document(timed("a", speedup * 1e-3), timed("b", 0.7e-3), day=day) for day in (1, 2)]
    boxes = [label.rect for label in every(show(*runs), ".scale span")]
    assert len(boxes) > 1
    assert all(left["x"] + left["width"] < right["x"] for left, right in pairwise(boxes))


def test_a_row_opens_to_its_modules_and_remarks(show):
    gains = row(show(mixed()), "gains")
    assert not texts(gains, "pre")
    one(gains, "summary").click()
    assert [line.split()[2] for line in texts(gains, "del, ins")] == [
        "stablehlo.subtract",
        "stablehlo.constant",
    ]
    assert texts(gains, ".remarks td") == ["declined", "batch", "a true recurrence", "a.py:3"]


def test_a_counterexample_shows_at_once(show):
    found = one(show(mixed()), ".counterexample")
    facts = dict(zip(texts(found, "dt"), texts(found, "dd"), strict=True))
    assert (facts["baseline"], facts["candidate"], facts["input 0"]) == (
        "nan",
        "0.0",
        "[1, 2, inf, 4]",
    )
    assert "stablehlo.subtract" in one(found, "pre").text


def test_filters(show):
    page = show(mixed())
    one(page, "#filter").send_keys("LOOPS")
    assert texts(page, ".result summary .name") == ["gains", "steady", "loses"]
    one(page, 'button[data-verdict="slower"]').click()
    assert texts(page, ".result summary .name") == ["loses"]
    one(page, "#filter").send_keys(" nothing")
    assert texts(page, ".result, #none") == ["No results."]


def test_findings_are_grouped_and_filtered_and_show_both_modules(show):
    page = show(audited())
    assert not every(page, "#faster, .scale")
    order = ["plain", "crashes", "infinite", "both", "mended", "listed"]
    assert texts(page, ".problem .name") == order
    one(page, "#filter").send_keys("fold")
    (title,) = texts(page, ".group h2")
    assert "passes under --assume finite" in title
    found = one(page, ".problem:not([hidden])")
    one(found, "summary").click()
    removed, added = one(found, ".sides del"), one(found, ".sides ins")
    assert ("subtract" in removed.text, "constant" in added.text) == (True, True)
    assert middle(removed)[0] < added.rect["x"]


def test_phase_and_kernel_bars_are_to_scale(show):
    phases = (Phase("trace", 0.1), Phase("simplify", 0.1), Phase("simplify", 0.2))
    kernels = (Kernel("baseline", "dot", (4e-3,)), Kernel("candidate", "dot", (1e-3,)))
    page = show(document(replace(timed("a"), phases=phases, kernels=kernels)))
    trace, simplify = (bar.rect["width"] for bar in every(page, "#phases .bar i"))
    assert simplify == pytest.approx(3 * trace, abs=3)
    assert texts(page, ".legend span") == ["trace", "simplify"]
    one(page, ".result summary").click()
    before, after = (bar.rect["width"] for bar in every(page, ".twin i"))
    assert before == pytest.approx(4 * after, abs=4)


def test_history(show):
    page = show(
        document(result("a"), timed("b", spread=0), day=1),
        document(timed("a", 4e-3, spread=0), wrong("b"), day=2),
        document(timed("a", spread=0), timed("b"), timed("c"), day=3, versions={"jax": "0.12.1"}),
    )
    # Only `a` has a figure in every run.
    assert [float(mean[:-1]) for mean in texts(page, "#history td.number")] == [2, 4, 1]
    first, second, third = map(middle, every(page, "#history circle"))
    assert first[0] < second[0] < third[0]
    assert third[1] == pytest.approx((first[1] + second[1]) / 2, abs=1)
    assert texts(page, "#history .warning") == ["jax differs: 0.10.2 before, 0.12.1 now"]
    assert every(row(page, "b"), '.spark [data-verdict="different"] .gap')


def test_users_text_stays_text(show):
    count = (
        "return [document.querySelectorAll('*').length, document.querySelectorAll('[x-x]').length]"
    )
    plain = show(saying("plain", 1), saying("plain", 2)).execute_script(count)
    words = """</title></script></pre>"' x-x=1 ><b x-x>&lt; {{ 6 * 7 }}<!--"""
    page = show(saying(words + "\0\ud800", 1), saying(words + "\0\ud800", 2))
    assert page.execute_script(count) == plain
    assert texts(page, ".problem[data-verdict=different] .message") == [words + r"\x00\ud800"]


@pytest.mark.parametrize("runs", [[document()], [document(), document(result("a"), day=2)]])
def test_runs_with_little_in_them(show, runs):
    assert "nothing was timed" in one(show(*runs), "#mean").text


def test_a_phone_needs_no_sideways_scrolling(show):
    page = show(mixed(1), mixed(2))
    size = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    width = page.execute_script("return document.documentElement.scrollWidth")
    page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width <= 390
