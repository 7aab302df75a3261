"""In headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import lingdrift
from lingdrift.monitor.policy import Policy
from tests.support import corpus
from tests.support.processes import program, serving

MARKUP = "<img src=x onerror=window.hit=1></script>"
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program("chromium", "chromium-browser", "google-chrome"), args=QUIET
        )


@pytest.fixture
def page(browser):
    page, errors, requests = browser.new_page(), [], []
    page.on("pageerror", errors.append)
    page.on("request", lambda request: requests.append(request.url))
    yield page
    assert not errors and not page.evaluate("window.hit") and page.locator("img").count() == 0
    assert all(url.startswith(("http://127.0.0.1:", "file:")) for url in requests)
    page.set_viewport_size({"width": 360, "height": 740})
    for _ in range(100):  # the charts follow a moment later
        if page.evaluate("document.documentElement.scrollWidth") <= 360:
            break
        page.wait_for_timeout(100)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.close()


def marked_up(rows):
    """With markup in a class and in the texts."""
    name = {"positive": MARKUP, "negative": "negative"}
    return [
        row | {"label": name[row["label"]], "probabilities": {name[k]: p for k, p in row["probabilities"].items()}}
        for row in rows
    ]


DRIFTED = [
    row | {"text": f"{row['text']} {MARKUP}"}
    for row in marked_up(corpus.reviews(300, 3, accuracy=0.6, nouns=corpus.GADGETS))
]


@pytest.fixture(scope="module")
def profile(tmp_path_factory, annotator):
    path = tmp_path_factory.mktemp("pages") / "<b>films"
    lingdrift.build(marked_up(corpus.reviews(400, 1)), marked_up(corpus.reviews(450, 2)), out=path, annotator=annotator)
    return path


def test_the_live_page_from_empty_to_drifted_to_down(page, profile, tmp_path, annotator):
    with serving(profile, tmp_path / "s.db", annotator, policy=Policy(keep_text=True, alarm_window="last_200")) as http:
        page.goto(http.url)
        expect(page.locator("#empty")).to_be_visible()
        http.post("/score/batch", json={"examples": [row | {"segment": MARKUP} for row in DRIFTED]})
        expected = http.get("/profiles/<b>films/status").json()["windows"]["last_200"]["expected_accuracy"]
        expect(page.locator("#tiles")).to_contain_text(f"{expected:.1%}")
        expect(page.locator("canvas")).to_have_count(4)
        expect(page.locator("#alarms li").first).to_contain_text("firing")
        expect(page.locator("#segments")).to_contain_text(MARKUP)
        expect(page.locator("#shifts")).to_contain_text(MARKUP)
        page.locator("summary").first.press("Enter")
        expect(page.locator("blockquote").first).to_contain_text(MARKUP)

        page.locator("#text").fill(f"😀 The router was great {MARKUP}")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator("#tried .vocabulary mark", has_text="router")).to_have_text("router")
        expect(page.locator("#tried .marked").first).to_have_text(f"😀 The router was great {MARKUP}")
        assert http.get("/profiles/<b>films/status").json()["windows"]["1h"]["examples"] == 300
        page.locator("#window").select_option("1h")
        expect(page.locator("#tiles .tile").last).to_contain_text("300")
        expect(page.locator("#error")).to_be_hidden()
    expect(page.locator("#error")).to_contain_text("out of date")


def test_the_page_asks_for_the_read_key(page, profile_path, tmp_path):
    with serving(profile_path, tmp_path / "s.db", None, write_key="w", read_key="r") as http:
        page.goto(http.url)
        expect(page.locator("#key")).to_be_focused()
        page.keyboard.type("w\n")
        expect(page.locator("#error")).to_contain_text("not the read key")
        page.locator("#key").fill("r")
        page.keyboard.press("Enter")
        expect(page.locator("#content")).to_be_visible()
        page.locator("#text").fill("A film.")
        page.get_by_role("button", name="Explain").click()
        expect(page.locator("#tried")).to_contain_text("no model")


@pytest.mark.parametrize("keep_text", [False, True])
def test_the_report_is_one_file(page, cli, profile, tmp_path, keep_text):
    traffic = corpus.write_jsonl(tmp_path / "<i>t.jsonl", DRIFTED)
    assert cli("report", profile, traffic, "--out", tmp_path / "r.html", *["--keep-text"] * keep_text).code == 0
    (tmp_path / "elsewhere").mkdir()
    page.goto(f"file://{shutil.move(tmp_path / 'r.html', tmp_path / 'elsewhere')}")
    expect(page.locator("canvas")).to_have_count(4)
    expect(page.locator("header")).to_contain_text("<i>t.jsonl")
    expect(page.locator("#tiles")).to_contain_text(f"{corpus.accuracy_of(DRIFTED):.1%}")
    expect(page.locator("#findings .vocabulary li")).to_have_count(6)
    assert (page.locator("blockquote").count() > 0) == keep_text


def test_the_backtest_page_has_its_three_plots(page, cli, profile, tmp_path):
    traffic = corpus.write_jsonl(tmp_path / "t.jsonl", DRIFTED)
    assert cli("backtest", profile, traffic, "--html", tmp_path / "b.html").code == 0
    page.goto(f"file://{tmp_path / 'b.html'}")
    expect(page.locator("canvas")).to_have_count(3)
    expect(page.locator("table").last).to_contain_text(MARKUP)
