"""A new profile's language, and whether it has a tagger."""

import logging
from collections import Counter
from collections.abc import Iterable
from heapq import nsmallest

from lingdrift.annotate.fetch import TAGGERS, check_tagger_folder, find_tagger
from lingdrift.annotate.language import ENGLISH, SEVERAL, UNDETERMINED, identify
from lingdrift.annotate.options import Runtime
from lingdrift.errors import ModelError
from lingdrift.examples.example import Example

log = logging.getLogger(__name__)

_SAMPLE = 500


def language_of(examples: Iterable[Example]) -> str:
    """That of most of the texts, or `mul` if there is none. English, unless most are clearly in other languages."""
    sample = nsmallest(_SAMPLE, examples, key=lambda example: example.digest)  # a file may be sorted by language
    counts = Counter(identify(example.joined).code for example in sample)
    unknown, english = counts.pop(UNDETERMINED, 0), counts.pop(ENGLISH, 0)
    if counts.total() <= unknown + english:
        return ENGLISH
    ((code, count),) = counts.most_common(1)
    return code if 2 * count > english + counts.total() else SEVERAL


def has_tagger(language: str, runtime: Runtime) -> bool:
    """Without English's, the build stops. Without another's, it goes on and says what is lost."""
    from lingdrift.annotate.tagger import Tagger

    if language == ENGLISH:
        return True
    if runtime.tagger:
        check_tagger_folder(runtime.tagger)
    try:
        Tagger(find_tagger(runtime.tagger, language))
    except ModelError as error:
        if language in TAGGERS:
            log.warning("Building without a tagger, so with no structural drift. %s", error)
        return False
    return True
