"""A check's result in Markdown, for a pull request or a job's summary."""

import re

from lingdrift.analysis.slices import SLICES_NAMED
from lingdrift.evaluate.check import Check, Judged
from lingdrift.examples.example import ALL
from lingdrift.monitor.alarms.diagnosis import in_figures

_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")


def check_summary(check: Check) -> str:
    window, metric, diagnosis = check.window, check.window.metric, check.diagnosis
    sampled = f"a random {window.examples:,} of " * (window.examples < check.rows)
    lines = [
        f"### lingdrift: {_plain(check.profile)} {'passed' if check.passed else 'failed'}",
        "",
        f"**{_plain(diagnosis.title)}.** {_plain(diagnosis.reason)}",
        "",
    ]
    if window.accuracy:
        lines.append(f"- {metric[0].upper()}{metric[1:]}: {in_figures(window)}")
    for name, value in (("Threshold", check.threshold), ("On validation", check.validation_accuracy)):
        lines += [] if value is None else [f"- {name}: {value:.1%}"]
    lines += [f"- Slice {_plain(each.summary)}" for each in check.slices[:SLICES_NAMED]]
    lines += [f"- Class {_plain(each.summary)}" for each in diagnosis.classes]
    lines += [f"- New topic: {_plain(topic)}" for topic in check.topics]
    lines += [f"- {_plain(note)}" for note in window.notes]
    lines += ["", "| Alarm | Segment | Result | Detail |", "|---|---|---|---|"]
    shown = [alarm for alarm in check.alarms if alarm.segment == ALL or alarm.firing]
    for alarm in sorted(shown, key=lambda alarm: (not alarm.fails, not alarm.firing)):
        lines.append(f"| {alarm.kind} | {_plain(alarm.segment)} | {_result(alarm)} | {_plain(alarm.detail)} |")
    lines += ["", f"Judged on {sampled}the {check.rows:,} rows of {_plain(check.source)}.", ""]
    if window.band and window.accuracy and window.accuracy.basis != "estimate":
        lines.append(f"- Expected {metric}: {window.expected_accuracy:.1%} ({window.lower:.1%} to {window.upper:.1%})")
    if micro := window.micro:
        figures = {"precision": micro.precision, "recall": micro.recall, "macro F1": window.macro_f1}
        lines += [f"- Expected {k}: {v.value:.1%} ({v.lower:.1%} to {v.upper:.1%})" for k, v in figures.items() if v]
    if window.observed_accuracy is not None and window.labelled < window.examples:
        lines.append(f"- Observed {metric}: {window.observed_accuracy:.1%}, on {window.labelled:,} labels")
    return "\n".join(lines).rstrip() + "\n"


def _result(alarm: Judged) -> str:
    return "**fails**" if alarm.fails else {True: "warns", False: "passes", None: "not judged"}[alarm.firing]


def _plain(text: str) -> str:
    """Names and words from the data make no markup, link or mention."""
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"[@#]|:(?=//)", "\\g<0>\N{WORD JOINER}", escaped)
