"""The alarm for a language that validation lacked."""

from lingdrift.estimate.distribution import ReferenceDistribution
from lingdrift.estimate.languages import new_languages
from lingdrift.estimate.statistics import LANGUAGES
from lingdrift.estimate.window import FEWEST_EXAMPLES
from lingdrift.monitor.alarms import Sample, Verdict, split_chance

RISE_FIRES, RISE_CLEARS = 0.03, 0.015  # in its share of the texts
CHANCE_FIRES, CHANCE_CLEARS = 1e-3, 0.05  # that sampling error alone would give such a rise
FEWEST_TEXTS = 5  # in the language, since a short text is now and then taken for another
_NAMED = 3


def new_language(sample: Sample, normal: ReferenceDistribution, firing: bool) -> Verdict:
    if not normal.languages:
        return Verdict(None, "This profile is from an earlier release, and knows no languages. Build it again.")
    total, before = sum(LANGUAGES.read(sample.distinct).values()), normal.examples
    if total < FEWEST_EXAMPLES:
        return Verdict(None, f"{total:.0f} of the {FEWEST_EXAMPLES} different texts needed.")
    rise, chance = (RISE_CLEARS, CHANCE_CLEARS) if firing else (RISE_FIRES, CHANCE_FIRES)
    said = []
    for code, share in new_languages(sample.distinct, normal).items():
        usual = normal.languages.get(code, 0.0)
        count = round(share * total)
        sure = split_chance(count, total, usual * before, before) < chance
        if sure and count >= FEWEST_TEXTS and share - usual > max(rise, usual):
            said.append(f"{code} is {share:.0%} of the texts, against {usual:.0%} on validation")
    if not said:
        return Verdict(False, "No language that validation lacked has risen beyond chance.")
    more = f"; and {len(said) - _NAMED} more" * (len(said) > _NAMED)
    return Verdict(True, f"The language {'; '.join(said[:_NAMED])}{more}.")
