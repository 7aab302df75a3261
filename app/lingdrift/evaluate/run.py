"""A file or a table on its way through a profile, for every command and function that scores one."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache

from lingdrift.annotate.annotator import Annotator
from lingdrift.annotate.classifier import Classifier
from lingdrift.annotate.options import Runtime
from lingdrift.building.options import BuildOptions
from lingdrift.building.scan import Census
from lingdrift.examples.example import Example
from lingdrift.formats.rows import Row
from lingdrift.formats.source import Data, Source
from lingdrift.formats.tables.metadata import unread_metadata
from lingdrift.profile.profile import Profile
from lingdrift.scoring.progress import chunks, tracked
from lingdrift.scoring.scorer import Scored, Scorer, annotator_for
from lingdrift.scoring.templates import TemplateWatch

log = logging.getLogger(__name__)


class Run:
    """Data whose rows have all been checked, and a copy of the profile that decides as the options say.

    The data's `timestamp` and `segment` are read only if they are `wanted`, and only if every row's can be.
    With `strict` both are read, and a row whose own cannot be is refused. An `annotator` is used, and left open.
    """

    def __init__(
        self,
        profile: Profile,
        data: Data,
        options: BuildOptions,
        runtime: Runtime,
        *,
        name: str = "the data",
        wanted: Collection[str] = (),
        strict: bool = False,
        annotator: Annotator | None = None,
    ) -> None:
        (task := options.applied_to(profile.task)).check()
        unread = ("profile", "record", *(() if strict else ("timestamp", "segment")))
        self.source = Source(data, options.reading, name=name, ignore=unread, task=task)
        task = replace(task, class_map=profile.known_names(self.source.class_names) | dict(task.class_map))
        recipe = profile.manifest.recipe.deciding_as(task)
        self.profile = replace(profile, manifest=profile.manifest.model_copy(update={"recipe": recipe}))
        self._runtime, self._annotator = runtime, annotator
        self._classifier = Classifier.if_named(options.model, runtime)
        census = Census(self.source, self.profile.task, self._classifier)
        census.require_known(profile.manifest.classes)
        self.source.require_named_columns()
        for field in wanted:
            if problem := self.source.read_too(field):
                log.warning("Going on without the %ss. %s", field, problem)
        self.rows = census.rows

    def scored(
        self,
        *,
        explain: bool = False,
        baselines: bool = False,
        marks: bool = False,
        only: Collection[int] | None = None,
        every_column: bool = False,
    ) -> Iterator[tuple[Scored, Row]]:
        """`only` has the numbers of the examples to score, from 1. `every_column` makes metadata of the unread ones."""
        chosen = (each for each in enumerate(self.source.with_rows(), 1) if only is None or each[0] in only)
        with self.scoring(marks=marks) as score:
            for chunk in tracked(chunks(chosen), self.rows if only is None else len(only), "Scoring"):
                examples, rows = [], []
                for number, (example, row, unread) in chunk:
                    example.id = example.id or str(number)
                    example.explain |= explain
                    example.baselines |= baselines
                    if every_column:
                        example.metadata = unread_metadata(row.cells, unread) | (example.metadata or {}) or None
                    examples.append(example)
                    rows.append(row)
                yield from zip(score(examples), rows, strict=True)

    @contextmanager
    def scoring(self, *, marks: bool) -> Iterator[Callable[[Sequence[Example]], list[Scored]]]:
        """The models are loaded for the first chunk, so a run with nothing to score needs none."""
        profile, watch = self.profile, TemplateWatch(self.profile, quoted=True)
        with ExitStack() as stack:

            @cache
            def scorer() -> Scorer:
                if self._annotator:
                    return Scorer(profile, self._annotator)
                own = annotator_for(profile.manifest.recipe, self._runtime, profile.name)
                return Scorer(profile, stack.enter_context(closing(own)))

            def score(chunk: Sequence[Example]) -> list[Scored]:
                watch.see(chunk)
                return scorer().observe(self._classifier(chunk) if self._classifier else chunk, marks=marks)

            yield score
