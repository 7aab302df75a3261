"""What a window and its alarms come to: whether a fall is real, and what to do next."""

from collections.abc import Mapping, Sequence

from lingdrift.examples.result import Window
from lingdrift.labels.corrected import FEWEST_LABELS
from lingdrift.monitor.alarms.accuracy import is_familiar
from lingdrift.monitor.alarms.classes import fallen_classes
from lingdrift.monitor.alarms.verdict import Verdict, judged, listing
from lingdrift.monitor.reports import Alarm, Conclusion, Diagnosis, Status, Step

_CHANGES = {
    "new_topic": "a new topic has appeared",
    "new_language": "some texts are in a new language",
    "language": "the wording has changed",
    "class_mix": "the mix of predictions has changed",
}
_ERRORS = Step(text="See the likely errors", query={"view": "errors"})
_RETRAIN = Step(text="Label errors to retrain on", query={"view": "review", "queue": "errors"})
_TOPICS = Step(text="See the new topic", query={"view": "topics"})
_DRIFT = Step(text="See what changed", query={"view": "drift"})


def diagnose(window: Window, alarms: Mapping[str, Alarm | Verdict], paging: Sequence[str] = ()) -> Diagnosis:
    """`paging` names the window's segments that page on their own."""
    firing = {kind: alarm for kind, alarm in alarms.items() if alarm.firing}
    pages = {kind for kind, alarm in firing.items() if alarm.severity == "page"}
    known, metric, name = window.accuracy, window.metric, window.metric[0].upper() + window.metric[1:]
    changes = [said for kind, said in _CHANGES.items() if kind in firing]
    fallen = fallen_classes(window) if firing else []
    labelled = bool(known and known.basis == "labels")
    low = bool(known and known.lower < (window.threshold or 0.0))
    failing = fallen[0].name if fallen else "a watched class"
    its_errors = next((Step(text=f"See the errors of {each.name}", query=each.query) for each in fallen), _ERRORS)
    wanted = f"{window.labels_wanted or FEWEST_LABELS}{' more' * labelled}"
    label = Step(text=f"Label {wanted} examples", query={"view": "review"})

    def found(verdict: Conclusion, title: str, reason: str, advice: str, *steps: Step) -> Diagnosis:
        topics = [_TOPICS] * ("new_topic" in firing and _TOPICS not in steps)
        reason = " ".join(filter(None, [reason, _sentence(changes)]))
        return Diagnosis(
            verdict=verdict, title=title, reason=reason, advice=advice, steps=[*steps, *topics], classes=fallen
        )

    if pages and window.model_suspect:
        reason, changes = "Its predictions have little to do with what the texts say.", []
        advice = "Check the last deployment for swapped classes or a constant answer, and roll it back."
        return found("broken", "The model looks broken", reason, advice, _ERRORS)
    if pages - {"class_quality"}:
        if known and labelled and known.value < (window.threshold or 0.0):
            advice = "Roll back a recent change, or retrain on the texts that the model gets wrong."
            return found("fallen", f"{name} has fallen", "Labels confirm it.", advice, _RETRAIN, _ERRORS)
        advice = "Read the errors to find the cause."
        return found("fallen", f"{name} has fallen", _evidence(window, firing, pages), advice, _ERRORS, label)
    if pages:
        reason, advice = firing["class_quality"].detail, "Read its errors to find the cause."
        return found("fallen", f"The model is failing on {failing}", reason, advice, its_errors)
    if paging:
        step = Step(text=f"Open {paging[0]}", query={"segment": paging[0]})
        reason = "The total hides it, since the rest of the traffic does better."
        return found("fallen", f"The model is failing in {listing(paging)}", reason, "Look at it alone.", step)
    if (low or not labelled) and (falls := firing.keys() & {"expected_accuracy", "unverified"}):
        title = f"{name} needs checking" if falls == {"unverified"} else f"{name} may have fallen"
        if labelled and not window.labels_wanted:
            advice = "There is little margin. Retraining on the errors would gain some."
            return found("unconfirmed", f"{name} is near its threshold", "Labels show it.", advice, _RETRAIN)
        reason = "The labels so far leave it open." if labelled else "Without labels, it is too uncertain to tell."
        return found("unconfirmed", title, reason, "Label a random sample to find out.", label)
    if "class_quality" in firing:
        reason, advice = "The texts are unlike training, so this is not sure.", "Read its errors, or label a sample."
        return found("unconfirmed", f"The model may be failing on {failing}", reason, advice, its_errors, label)
    if "stale" in firing:
        advice = "Check whatever sends the examples. Until then, these figures are old."
        return found("stale", "No recent traffic", firing["stale"].detail, advice)
    if known is None or window.threshold is None:
        title = f"{name} is not known" if known is None else f"{name} has no threshold"
        steps = [_DRIFT] * bool(changes)
        return found("unknown", title, alarms["expected_accuracy"].detail, "", *steps)
    best = known if known.basis != "estimate" else judged(window).accuracy or known
    if (best.lower if alarms["expected_accuracy"].firing is None else best.value) < window.threshold:
        advice = "More examples, or labels, will tell."
        return found("unknown", "Too early to tell", alarms["expected_accuracy"].detail, advice, label)
    sure = "Labels show no fall." if labelled else "There is no sign of a fall."
    reason = "It is above its threshold, though not by much." if low else sure
    if "new_topic" in firing:
        changes.remove(_CHANGES["new_topic"])
        advice = "Nothing is urgent. Read the topic, and decide whether the model should learn it."
        return found("changed", f"A new topic has appeared, but {metric} holds", reason, advice, _TOPICS)
    if firing:
        return found("changed", f"The traffic has changed, but {metric} holds", reason, "Nothing needs doing.", _DRIFT)
    return found("fine", f"{name} holds", reason, "Nothing needs doing.")


def in_words(status: Status) -> str:
    window = status.windows[status.alarm_window]
    limit = "" if window.threshold is None else f"; the threshold is {window.threshold:.1%}"
    return status.diagnosis.sentence + f" The {window.metric} is {in_figures(window)}{limit}." * bool(window.accuracy)


def in_figures(window: Window) -> str:
    """The one figure, its interval and what it rests on."""
    if (known := window.accuracy) is None:
        return ""
    if known.basis == "llm" and window.audit:
        basis = f"with an LLM's {window.audit.labels:,} labels"
    elif known.basis == "estimate":
        basis = "estimated without labels"
    elif known.labels and known.lower < known.upper:
        basis = f"with {known.labels:,} random label{'s' * (known.labels > 1)}"
    else:
        return f"{known.value:.1%}, measured on all {window.examples:,} labels"
    return f"{known.value:.1%} (90% interval {known.lower:.1%} to {known.upper:.1%}), {basis}"


def _evidence(window: Window, firing: Mapping[str, Alarm | Verdict], pages: set[str]) -> str:
    if "observed_accuracy" in pages:
        return f"Labels show it: {firing['observed_accuracy'].detail}"
    if is_familiar(window):
        return "The estimate is sound, since most texts are familiar."
    if max((each.value for each in window.readings.values()), default=1.0) < (window.threshold or 0.0):
        return "Every way of estimating it shows the fall."
    return "This rests on the estimate alone."


def _sentence(clauses: Sequence[str]) -> str:
    said = " and ".join(filter(None, [", ".join(clauses[:-1]), *clauses[-1:]]))
    return said and f"{said[0].upper()}{said[1:]}."
