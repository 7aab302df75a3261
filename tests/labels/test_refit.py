import shutil

import pytest

from lingdrift import Label, Profile
from lingdrift.estimate.evidence import Evidence, Labelled
from lingdrift.examples.targets import Grade
from lingdrift.labels.refit import Judged, correction_from
from lingdrift.monitor.monitor import Monitor
from lingdrift.monitor.policy import Policy
from lingdrift.stats.sums import summed
from tests.support import corpus
from tests.support.worlds import gauge_of, window_of, world


def relabelled(rows):
    """A third of the answers are now wrong for a reason that neither the model nor a judge can see."""
    rows.correct[::3] = 0
    return rows


def judged(gauge, rows):
    return [Judged(terms, Grade(right)) for terms, right in zip(gauge.terms(rows.evidence), rows.correct, strict=True)]


def test_labels_correct_traffic_like_theirs_and_leave_the_rest_alone():
    gauge, home, away = gauge_of(world(0, 1500)), world(1), relabelled(world(2, abroad=True))
    elsewhere = world(3)
    elsewhere.evidence.scores["semantic"][:] -= 3
    before = [window_of(gauge, rows) for rows in (home, away, elsewhere)]
    labels = judged(gauge, world(4, 300)) + judged(gauge, relabelled(world(5, 300, abroad=True)))
    gauge.calibration.correction = correction_from(gauge, labels)
    assert gauge.calibration.correction.labels == 300
    after = [window_of(gauge, rows) for rows in (home, away, elsewhere)]
    assert before[1].expected_accuracy - away.correct.mean() > 0.2
    assert after[1].expected_accuracy == pytest.approx(away.correct.mean(), abs=0.05)
    assert after[1].lower < away.correct.mean() < after[1].upper < before[1].expected_accuracy
    for index in (0, 2):
        assert after[index].expected_accuracy == pytest.approx(before[index].expected_accuracy, abs=0.005)
    half = window_of(gauge, Labelled(Evidence.joined([home.evidence, away.evidence]), None, None))
    assert half.expected_accuracy == pytest.approx((home.correct.mean() + away.correct.mean()) / 2, abs=0.06)


def test_the_command_refits_in_place_on_random_labels_and_can_be_run_again(
    cli, tmp_path, profile_path, location, store, observe
):
    path = shutil.copytree(profile_path, tmp_path / "films")
    monitor, rows = Monitor(Profile.load(path), store, Policy()), corpus.reviews(150, 9, nouns=corpus.GADGETS)
    monitor.record(scored := observe(corpus.unlabelled(rows)))
    command = ["calibrate", path, "--from-store", "--store", location]
    monitor.label([Label(id=row["id"], correct=False, random=False) for row in rows[100:]])
    assert (refused := cli(*command)).code == 2 and "has 0 labels" in refused.err

    monitor.label([Label(id=row["id"], correct=index % 2 == 0, random=True) for index, row in enumerate(rows[:100])])
    for _ in range(2):
        assert (done := cli(*command)).code == 0 and "100 labels on live traffic" in done.out
        window = Profile.load(path).gauge.window(summed(each.terms for each in scored))
        assert window.expected_accuracy == pytest.approx(0.5, abs=0.04)
    assert cli("calibrate", path).code == cli(*command[:3], "--store", tmp_path / "none.db").code == 2
