"""Slices, periods and past alarms, in Chromium."""

import time

from playwright.sync_api import expect

from lingdrift.monitor.policy import Policy
from tests.support import corpus
from tests.support.pages import MARKUP
from tests.support.processes import serving


def send(http, rows, **more):
    examples = [row | more for row in corpus.unlabelled(rows)]
    http.post("/score/batch", json={"examples": examples}).raise_for_status()


def incident(http, ready):
    for _ in range(600):
        if (found := http.get("/profiles/films/incidents").json()["incidents"]) and ready(found[-1]):
            return found[-1]
        time.sleep(0.1)
    raise AssertionError(found)


def test_from_an_alarm_to_its_slice_and_back_to_it_once_it_has_cleared(page, profile_path, tmp_path, annotator):
    with serving(profile_path, tmp_path / "s.db", annotator, policy=Policy(alarm_window="last_200")) as http:
        send(http, corpus.reviews(100, 5), metadata={"tenant": "calm"})
        send(http, corpus.reviews(100, 6, accuracy=0.1), metadata={"tenant": MARKUP})
        incident(http, lambda found: found["slices"])
        fired = time.time()
        page.goto(f"{http.base_url}/?profile=films&alarm=expected_accuracy")
        expect(page.locator("#hurt")).to_contain_text(f"Slice tenant = {MARKUP}")
        page.locator("#hurt a").first.click()
        expect(page.locator("#focus")).to_contain_text(MARKUP)
        page.locator("#tabs").get_by_text("Errors").click()
        expect(page.locator("#view-errors")).to_contain_text("of 100")
        send(http, corpus.reviews(200, 7))
        incident(http, lambda found: any(a["cleared"] for a in found["alarms"] if a["kind"] == "expected_accuracy"))
        page.goto(f"{http.base_url}/?profile=films&alarm=expected_accuracy&at={fired}")
        expect(page.locator("#alert")).to_contain_text("and cleared")
        expect(page.locator("#alert")).to_contain_text(f"Slice tenant = {MARKUP}")
        page.get_by_text("What was known then").click()
        page.locator("#alert").get_by_text("Open that period").click()
        expect(page.locator("#focus")).to_contain_text("of the examples from")


def test_a_new_sample_is_drawn_from_the_slice_and_the_period_in_view(page, http):
    send(http, corpus.reviews(60, 4), metadata={"tenant": "a"}, timestamp=time.time() - 600)
    send(http, corpus.reviews(40, 5), metadata={"tenant": "a"})
    send(http, corpus.reviews(50, 6), metadata={"tenant": "b"})
    page.goto(f'{http.base_url}/?profile=films&view=review&where={{"tenant":"a"}}&from={time.time() - 300}')
    expect(page.locator("#verdict")).to_contain_text("from 40 examples")
    first = page.url
    page.get_by_text("Draw a new sample").click()
    page.wait_for_url(lambda url: url != first)
    assert [each["examples"] for each in http.get("/profiles/films/reviews").json()["reviews"]] == [40, 40]
