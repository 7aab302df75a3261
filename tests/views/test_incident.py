"""From a webhook to an export in Chromium: Redis, two replicas, real models, and traffic that keeps arriving."""

import csv
import itertools
import re
import threading

import pytest
from playwright.sync_api import expect

import lingdrift
from tests.support import corpus, router
from tests.support.pages import fits_a_phone
from tests.support.processes import BIN, eventually, free_port, web

pytestmark = pytest.mark.slow
READ, WRITE = {"X-API-Key": "reader"}, {"X-API-Key": "writer"}


class Stream:
    """Two in five of the app's requests are of the unseen kind. The replicas take batches in turn."""

    def __init__(self, model, urls):
        self.truth, self.sent, self._model, self._urls = {}, 0, model, urls
        self._stop, self._seeds = threading.Event(), itertools.count(100)

    def send(self, size):
        kinds = ((3, router.REQUESTS, "app"), (2, router.UNSEEN, "app"), (3, router.REQUESTS, "web"))
        rows = [
            row | {"segment": segment}
            for share, kind, segment in kinds
            for row in router.requests(size * share, next(self._seeds), kind)
        ]
        self.truth |= {row["id"]: row["label"] for row in rows}
        body = {"examples": corpus.unlabelled(self._model.predict(rows))}
        url = f"{self._urls[self.sent % 2]}/score/batch"  # it waits for the reply, so a slow machine gets less
        web.post(url, json=body, headers=WRITE, timeout=300).raise_for_status()
        self.sent += 1

    def __enter__(self):
        for _ in range(8):
            self.send(8)
        self._thread = threading.Thread(target=self._trickle)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def _trickle(self):
        while not self._stop.wait(1):
            self.send(1)


def test_from_a_webhooks_link_to_a_verdict_and_an_export(page, spawn, redis_server, webhook, tmp_path):
    model = router.trained(train := router.requests(500, 1))
    options = lingdrift.BuildOptions(preset="small")
    lingdrift.build(train, model.predict(router.requests(500, 2)), out=tmp_path / "router", options=options)
    ports = [free_port(), free_port()]
    urls = [f"http://127.0.0.1:{port}" for port in ports]
    flags = ["--profiles", tmp_path / "router", "--store", redis_server.url, "--alarm-window", "last_300"]
    flags += ["--keep-text", "--webhook", webhook.url, "--public-url", urls[0]]
    keys = {"LINGDRIFT_READ_KEY": "reader", "LINGDRIFT_WRITE_KEY": "writer"}
    replicas = [spawn(BIN / "lingdrift", "serve", *flags, "--port", port, env=keys) for port in ports]
    for replica, url in zip(replicas, urls, strict=True):
        replica.until(lambda url=url: web.get(f"{url}/readyz").is_success, 300)

    def links():
        return [notice["link"] for notice in webhook.received if notice["status"] == "firing"]

    with Stream(model, urls) as stream:
        page.goto(eventually(links, 300)[0])
        arrived = stream.sent
        expect(page.locator("#key")).to_be_focused()
        page.keyboard.type("reader\n")
        expect(page.locator("#hurt")).to_contain_text(re.compile("New topic .*credit"))
        page.locator("#segment").select_option("app")
        expect(page.locator("#figure")).to_contain_text("examples")
        expect(page.locator("#tabs a").nth(1)).to_have_attribute("href", re.compile("segment=app"))
        fits_a_phone(page)

        page.locator("#tabs").get_by_role("link", name="Classes").click()
        page.locator("#classes tbody tr").first.click()
        expect(page.locator("#view-errors li").first).to_contain_text("credit score")
        fits_a_phone(page)

        page.locator("#tabs").get_by_role("link", name="Topics").click()
        page.locator("#topics a", has_text="credit").first.click()
        expect(page.locator("#view-errors .title")).to_contain_text(re.compile("Topics / .*credit"))
        topic = page.url
        fits_a_phone(page)

        page.locator("#tabs").get_by_role("link", name="Review").click()
        expect(page.locator("#write-key")).to_be_focused()
        page.keyboard.type("reader\n")
        expect(page.locator("#wrong-key")).to_be_visible()
        page.keyboard.type("writer\n")
        expect(page.locator("#example")).to_be_focused()
        given = {}
        for _ in range(30):
            facts = dict(text.split(" ", 1) for text in page.locator("#example .fact").all_inner_texts())
            label = given[facts["id"]] = stream.truth[facts["id"]]
            page.keyboard.type("y" if label == facts["predicted"] else f"c{label}\n")
        expect(page.locator("#verdict")).to_contain_text("With 30 labels")
        expect(page.locator("#verdict")).to_contain_text("You can stop: accuracy is below the threshold")
        fits_a_phone(page)

        # The other replica has the same verdict, and knows the topic by the same link.
        (review,) = web.get(f"{urls[1]}/profiles/router/status?segment=app", headers=READ).json()["reviews"]
        expect(page.locator("#verdict .figure strong")).to_have_text(f"{review['combined']['value']:.1%}")
        assert {row["id"]: row["label"] for row in exported(page, "Export all labels")} == given
        page.goto(topic.replace(urls[0], urls[1]))
        expect(page.locator("#key")).to_be_focused()
        page.keyboard.type("reader\n")
        members = [stream.truth[row["id"]] for row in exported(page, "Export")]
        assert len(members) > 30 and members.count("credit_score") > 0.9 * len(members)
        assert stream.sent > arrived and len({notice["incident"] for notice in webhook.received}) == 1


def exported(page, menu):
    page.get_by_text(menu, exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    return list(csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines()))
