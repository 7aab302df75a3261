from dataclasses import replace

from lingdrift.estimate.statistics import FLAGS, LANGUAGES
from tests.support.traffic import firing, profile, rebuilt, window


def knowing(**shares):
    own = rebuilt("with languages")
    own.manifest.normal.languages = shares
    return own


def send(traffic, monitor, segment=None, **counts):
    batch = []
    for code, count in counts.items():
        terms = LANGUAGES.of([code]) | FLAGS.of(["non_english"] * (code not in ("en", "und")))
        for scored in traffic.make(count, segment=segment):
            result = scored.result.model_copy(update={"language": code})
            batch.append(replace(scored, result=result, terms=scored.terms | terms))
    traffic.random.shuffle(batch)
    monitor.record(batch)


def test_a_new_language_fires_and_is_named_then_holds_over_a_restart_and_clears(embedded):
    monitor = embedded.monitor(own := knowing(en=0.7, fr=0.25, und=0.05))
    send(embedded, monitor, en=300, fr=580, und=100, es=10, pt=10)
    assert monitor.status().alarms["new_language"].firing is False
    send(embedded, monitor, en=940, de=60)
    assert "new_language" in firing(monitor) and window(monitor).languages == {"en": 0.94, "de": 0.06}
    assert "de is 6% of the texts, against 0%" in monitor.status().alarms["new_language"].detail
    send(embedded, restarted := embedded.monitor(own), en=975, de=25)
    assert "new_language" in firing(restarted)
    send(embedded, restarted, en=995, de=5)
    assert "new_language" not in firing(restarted)


def test_light_traffic_is_judged_from_thirty_texts_and_a_few_strays_are_not_enough(embedded):
    send(embedded, monitor := embedded.monitor(knowing(en=1.0)), en=25, de=4)
    assert monitor.status().alarms["new_language"].firing is None
    send(embedded, monitor, en=1)
    assert monitor.status().alarms["new_language"].firing is False
    send(embedded, monitor, de=3)
    assert "new_language" in firing(monitor)


def test_a_profile_of_an_earlier_release_reports_shares_and_raises_no_alarm_on_them(embedded):
    assert not profile().manifest.normal.languages
    embedded.send(monitor := embedded.monitor(), 500)  # as that release recorded them
    send(embedded, monitor, tr=500)
    assert firing(monitor) == set() and window(monitor).languages == {"tr": 1.0}
    assert "Build it again" in monitor.status().alarms["new_language"].detail
    assert not monitor.explanation().flags


def test_common_languages_become_segments_and_stay_so_after_a_restart(traffic):
    monitor = traffic.monitor(own := knowing(en=0.95, und=0.05), segment_by_language=True)
    send(traffic, monitor, en=3, de=40, pt=2, und=30)
    send(traffic, monitor, "web", de=5, pt=1)
    send(traffic, restarted := traffic.monitor(own, segment_by_language=True), de=1)
    counts = {name: window(restarted, segment=name).examples for name in restarted.status().segments}
    assert counts == {"all": 82, "de": 41, "en": 3, "web": 1, "web/de": 5}
