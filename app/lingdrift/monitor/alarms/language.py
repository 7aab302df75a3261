"""The alarms on the text itself: its wording, its language, its topics and its age."""

from lingdrift.analysis.topics.describing import FoundTopics
from lingdrift.estimate.languages import new_languages
from lingdrift.monitor.alarms.verdict import Verdict, Watched, judged, listing, split_chance
from lingdrift.monitor.reports import Severity
from lingdrift.window.reader import FEWEST_EXAMPLES

LANGUAGE_WINDOW, LANGUAGE_FIRES, LANGUAGE_CLEARS = 200, 5.0, 3.0  # examples; standard errors
LENGTH_FIRES, LENGTH_CLEARS = 2.0, 1.5  # times as long, or as short
BLANK_FIRES, BLANK_CLEARS = 0.2, 0.1  # the rise in the share of texts with no content word
RISE_FIRES, RISE_CLEARS = 0.03, 0.015  # in a new language's share of the texts
CHANCE_FIRES, CHANCE_CLEARS = 1e-3, 0.05  # that sampling error alone would give such a rise
FEWEST_TEXTS = 5  # in the language, since a short text is now and then taken for another
_BLANK = "vocabulary_undefined"
_IN_WORDS = {
    "vocabulary": "the words used", "structural": "sentence structure", "semantic": "what the words mean",
    "non_english": "the share that is not English", "vocabulary_undefined": "the share with no content word",
    "structural_undefined": "the share of very short texts", "semantic_undefined": "the share with no known word",
}  # fmt: skip


def language(now: Watched, was: Severity | None) -> Verdict:
    every, window = now.recent, judged(now.recent)
    if every.scored < LANGUAGE_WINDOW / 2 or (usual := every.validation) is None:
        return Verdict(None, f"{every.scored} of the {LANGUAGE_WINDOW // 2} examples needed.")
    # Blank texts are all one text, but a flood of them means that something upstream has broken.
    blank = every.flags.get(_BLANK, 0.0)
    if blank - usual.flags.get(_BLANK, 0.0) > (BLANK_CLEARS if was else BLANK_FIRES):
        return Verdict(True, f"{blank:.0%} of the examples are empty or have no content word.")
    if (texts := round(window.effective_examples)) < FEWEST_EXAMPLES or window.words is None:
        return Verdict(None, f"Only about {texts} different texts among {every.examples} examples.")
    moved = {name: z for name, z in window.changes.items() if abs(z) > (LANGUAGE_CLEARS if was else LANGUAGE_FIRES)}
    times = max(window.words, usual.words) / max(min(window.words, usual.words), 0.5)
    # Lengths have a long tail, so a change of length alone must be large as well as sure.
    if not moved or (list(moved) == ["length"] and times <= (LENGTH_CLEARS if was else LENGTH_FIRES)):
        return Verdict(False, "Within the normal range.")
    listed = [_IN_WORDS.get(name, name) for name in sorted(moved, key=lambda name: -abs(moved[name]))]
    length = f" Texts have {window.words:.0f} words on average, against {usual.words:.0f} on validation."
    also = f", and also in {' and '.join(listed[1:3])}" * (len(listed) > 1)
    return Verdict(
        True, f"The wording has moved from validation's, most in {listed[0]}{also}.{length * ('length' in moved)}"
    )


def new_language(now: Watched, was: Severity | None) -> Verdict:
    window = judged(now.window)
    if (usual := window.validation) is None or not usual.languages:
        return Verdict(None, "This profile is from an earlier release, and knows no languages. Build it again.")
    if (total := round(window.effective_examples) * bool(window.languages)) < FEWEST_EXAMPLES:
        return Verdict(None, f"{total} of the {FEWEST_EXAMPLES} different texts needed.")
    rise, chance = (RISE_CLEARS, CHANCE_CLEARS) if was else (RISE_FIRES, CHANCE_FIRES)
    said = []
    for code, share in new_languages(window.languages, usual.languages).items():
        before, count = usual.languages.get(code, 0.0), round(share * total)
        sure = split_chance(count, total, before * usual.examples, usual.examples) < chance
        if sure and count >= FEWEST_TEXTS and share - before > max(rise, before):
            said.append(f"{code} is {share:.0%} of the texts, against {before:.0%} on validation")
    if not said:
        return Verdict(False, "No language that validation lacked has risen beyond chance.")
    return Verdict(True, f"The language {listing(said)}.")


def new_topic(found: FoundTopics) -> Verdict:
    """It names no word, since alarms are logged."""
    if found.note:
        return Verdict(None, found.note)
    if not (sure := found.confident):
        return Verdict(False, "No group of texts is new beyond chance.")
    more = {1: "", 2: " There is one more such topic."}.get(len(sure), f" There are {len(sure) - 1} more topics.")
    count = f"{len(sure[0].members)} of the newest {len(found.texts)} different texts"
    return Verdict(True, f"{count} are about one topic that training lacks.{more}")


def stale(age: float | None, limit: int) -> Verdict:
    if age is None:
        return Verdict(None, "No example has come yet.")
    shown = f"{age:.0f} s" if age < 120 else f"{age / 60:.0f} min" if age < 7200 else f"{age / 3600:.0f} h"
    return Verdict(age > limit, f"The newest example is {shown} old.")
