"""The audit against a real llama.cpp server. Its model is too small to judge by, so this tests the protocol alone."""

import time
from collections import Counter
from contextlib import closing

import pytest

from lingdrift.examples.set_tasks import MultiLabel, Spans
from lingdrift.examples.targets import Span
from lingdrift.labels.audit.llm import Llm
from lingdrift.labels.audit.prompt import AuditText, Prompt
from lingdrift.labels.audit.settings import AuditSettings
from lingdrift.monitor.policy import Policy
from tests.support import corpus
from tests.support.processes import eventually, gauge, serving

pytestmark = [pytest.mark.release, pytest.mark.xdist_group("llama")]


def test_a_service_gets_a_reading_from_it(llama, profile_path, files, tmp_path, annotator):
    audit = AuditSettings(audit_url=llama, audit_model="smol", audit_examples=files.train, audit_timeout=600)
    policy = Policy(keep_text=True, alarm_window="last_30")
    with serving(profile_path, tmp_path / "s.db", annotator, policy=policy, audit=audit) as http:
        http.post("/score/batch", json={"examples": corpus.unlabelled(corpus.reviews(30, 3))}).raise_for_status()
        (monitor,) = http.service.engine.monitors()
        eventually(lambda: time.sleep(5) or monitor.window().audit, 1800)
        found = http.get("/profiles/films/status").json()["windows"]["last_30"]
        assert gauge(http.get("/metrics").text, "audit_calls_total", outcome="labelled") == 30
    assert (found["accuracy"]["basis"], found["audit"]["labels"], found["audit"]["unanswered"]) == ("llm", 30, 0)


@pytest.mark.parametrize(
    ("task", "label"), [(MultiLabel(("people", "food")), ("people",)), (Spans(("person",)), (Span(0, 5, "person"),))]
)
def test_it_takes_the_schemas_of_sets_and_entities_and_counts_its_tokens(llama, task, label):
    prompt = Prompt(task, examples=[(AuditText("Alice came home."), label)])
    with closing(Llm(AuditSettings(audit_url=llama, audit_model="smol", audit_timeout=600))) as llm:
        ((_, reply),) = llm.label(prompt, {"one": AuditText("Peter came home.")}, Counter())
    assert reply.outcome == "labelled" and reply.tokens[0] > reply.tokens[1] > 0
