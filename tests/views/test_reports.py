"""The report and the backtest, as files in Chromium."""

import random
import re
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from lingdrift.evaluate.timeline import Timeline
from tests.support import corpus
from tests.support.pages import DRIFTED, MARKUP, chart, column, hover, marked_up

MARCH = datetime(2026, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize("keep_text", [False, True])
def test_the_report_is_one_file(page, cli, marked_profile, tmp_path, keep_text):
    traffic, out = corpus.write_jsonl(tmp_path / "<i>t.jsonl", DRIFTED), tmp_path / "r.html"
    assert cli("report", marked_profile, traffic, "--out", out, *["--keep-text"] * keep_text).code == 0
    written = out.read_text()
    assert any(row["text"][:40] in written for row in DRIFTED) == keep_text
    (tmp_path / "elsewhere").mkdir()
    page.goto(f"file://{shutil.move(out, tmp_path / 'elsewhere')}")
    expect(page.locator("canvas")).to_have_count(4)
    expect(page.locator("header")).to_contain_text("<i>t.jsonl")
    expect(page.locator("#figure")).to_contain_text(f"{corpus.accuracy_of(DRIFTED):.1%}")
    expect(page.locator("#finding")).to_contain_text("Accuracy has fallen")
    expect(page.locator("#findings .vocabulary li")).to_have_count(6)
    expect(page.locator("#topics .topic").first).to_contain_text(re.compile(r"new topic\d+ texts.*Routed to"))
    assert (page.locator("blockquote").count() > 0) == keep_text
    page.locator("#classes tbody tr", has=page.get_by_role("link", name="negative")).click()
    expect(page.locator("#errors li")).to_contain_text(["predicted negative"] * 10)
    assert page.locator("#errors .users").count() == 10 * keep_text


def test_the_report_follows_segments_and_times_and_its_pills_judge_the_whole(page, cli, marked_profile, tmp_path):
    """The drift comes first, so the chart ends in the normal range; and the rows are out of order."""
    stream = [row | {"segment": MARKUP} for row in DRIFTED]
    stream += [row | {"segment": "web"} for row in marked_up(corpus.reviews(300, 7))]
    days = [number // 100 + 10 * (number >= 300) for number in range(600)]
    rows = [row | {"timestamp": f"{MARCH + timedelta(day):%Y-%m-%d}"} for row, day in zip(stream, days, strict=True)]
    traffic = corpus.write_jsonl(tmp_path / "t.jsonl", random.Random(0).sample(rows, 600))
    assert cli("report", marked_profile, traffic, "--out", tmp_path / "r.html").code == 0
    page.goto(f"file://{tmp_path / 'r.html'}")
    expect(page.locator("#verdict-vocabulary .pill")).to_have_text("above normal")
    page.locator("#drift-card > summary").click()
    x, upper, _, scores = chart(page, "#drift-vocabulary", "chart.data")
    assert [score is None for score in scores] == [False] * 3 + [True] + [False] * 3 and scores[-1] < upper[-1]
    expect(hover(page, "#accuracy", x[1])).to_contain_text("Mar 2, 2026")
    assert column(page, "#segments", 1) == ["All traffic", MARKUP, "web"]
    page.get_by_role("link", name="web").click()
    page.reload()
    expect(page.locator("#verdict-vocabulary .pill")).to_have_text("normal")
    expect(page.locator("#figure")).to_contain_text("300 examples, Mar 14, 2026")
    page.go_back()
    expect(page.locator("#figure")).to_contain_text("600 examples, Mar 1, 2026")


@pytest.mark.slow
def test_dates_are_the_same_in_any_zone_and_undated_rows_go_by_row(browser, cli, profile_path, tmp_path):
    dated = [
        row | {"segment": "web", "timestamp": f"2026-03-0{1 + n % 2}"} for n, row in enumerate(corpus.reviews(80, 7))
    ]
    traffic = corpus.write_jsonl(tmp_path / "t.jsonl", dated + corpus.reviews(40, 8))
    assert cli("report", profile_path, traffic, "--out", tmp_path / "r.html").code == 0
    for zone in ("America/Los_Angeles", "Pacific/Auckland"):
        with browser.new_page(locale="en-US", timezone_id=zone) as page:
            page.goto(f"file://{tmp_path / 'r.html'}")
            assert chart(page, "#accuracy", "chart.axes[0].label") == "row"
            page.locator("#segment").select_option("web")
            expect(page.locator("#figure")).to_contain_text("80 examples, Mar 1, 2026 to Mar 2, 2026.")
            expect(hover(page, "#accuracy", chart(page, "#accuracy", "chart.data[0][0] + 600"))).to_contain_text(
                "Mar 1,"
            )
            assert chart(page, "#accuracy", "chart.axes[0]._values")[0].startswith("Mar ")


@pytest.mark.parametrize("seconds", [0, 3, 500, 86_400, 40_000_000, 2_000_000_000])
def test_a_timeline_is_bounded_and_loses_no_row(scorer, observe, seconds):
    draw, timeline = random.Random(seconds), Timeline(2000)
    (scored,) = observe(corpus.reviews(1, 0))
    for number in range(1, 2001):
        time = MARCH - timedelta(seconds=seconds if number <= 30 else draw.uniform(0, seconds))
        timeline.add(number, time, scored.terms)
    history = timeline.history(scorer.profile.reader, 200)
    assert len(history.points) <= 201 and (history.step is None) == (seconds == 0)
    assert sum(point.arrived for point in history.points) == (2000 if seconds else 1980)  # 20 rows give no point


def test_the_backtest_page_has_its_three_plots_and_names_its_files(page, cli, marked_profile, tmp_path):
    usual = marked_up(corpus.reviews(200, 7))
    files = [corpus.write_jsonl(tmp_path / name, rows) for name, rows in (("<i>a.jsonl", DRIFTED), ("b.jsonl", usual))]
    assert cli("backtest", marked_profile, *files, "--html", tmp_path / "b.html").code == 0
    page.goto(f"file://{tmp_path / 'b.html'}")
    expect(page.locator("canvas")).to_have_count(3)
    expect(page.locator("table.numbers").nth(1)).to_contain_text(MARKUP)
    expect(page.locator("table").last.locator("tbody tr")).to_have_count(10)
    expect(hover(page, "#truth", corpus.accuracy_of(DRIFTED))).to_contain_text("<i>a.jsonl")
    expect(hover(page, "#truth", corpus.accuracy_of(usual))).to_contain_text("b.jsonl")
