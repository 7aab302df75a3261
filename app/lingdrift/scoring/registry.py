"""The profiles in a folder, kept current, with one set of models for all that can share it."""

import logging
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from lingdrift.annotate.annotator import Annotator
from lingdrift.annotate.options import Runtime
from lingdrift.errors import InputError, LingdriftError, ProfileError, UnavailableError, UnknownProfileError
from lingdrift.profile.folder import MANIFEST
from lingdrift.profile.profile import Profile
from lingdrift.scoring.scorer import Scorer, annotator_for

log = logging.getLogger(__name__)


EXPECTED_BACK = 900  # seconds for which a profile that has gone may only be on its way


class ProfileUnavailableError(UnavailableError):
    """A profile that has just gone, is being copied or does not load. The same call may succeed later."""


class Served(NamedTuple):
    profile: Profile
    scorer: Scorer | None


class ProfileRegistry:
    """With no `runtime`, no model is loaded. `folder` may itself be a profile."""

    def __init__(self, folder: Path, runtime: Runtime | None, annotator: Annotator | None = None) -> None:
        self._folder, self._runtime = folder, runtime
        self.annotators = [annotator] if annotator else []
        self.served: Mapping[str, Served] = {}  # replaced whole, so readers need no lock
        self.problems: dict[str, str] = {}
        self._stamps: dict[str, object] = {}
        self._missing: set[str] = set()
        self._gone: dict[str, float] = {}  # until when each is expected back
        self._lock = threading.Lock()
        self.refresh()
        if not self.served:
            raise ProfileError(
                " ".join(self.problems.values())
                or f"{folder} holds no profile. Run `lingdrift build --out {folder}/NAME`, or pass --profiles."
            )

    @property
    def has_models(self) -> bool:
        return self._runtime is not None

    def get(self, name: str | None) -> Served:
        served = self.served
        if name is not None and name in served:
            return served[name]
        if name is None and len(served) == 1:
            return next(iter(served.values()))
        names = ", ".join(served) or "none"
        if name is None and served:
            raise InputError(f"Several profiles are served ({names}). Name one in `profile`.")
        expected = {*self.problems, *(each for each, until in self._gone.items() if time.monotonic() < until)}
        # A folder without a manifest may be a copy that has just begun.
        if name in expected or (name is None and expected) or name in self._folders():
            raise ProfileUnavailableError(
                self.problems.get(name or "", "That profile is missing or incomplete just now.") + " Retry soon."
            )
        raise UnknownProfileError(f"No such profile is served. These are: {names}.")

    def refresh(self) -> None:
        """Load what is new or rebuilt. A profile that no longer loads goes on being served as it was."""
        with self._lock:
            served, found = dict(self.served), self._scan()
            for name, (path, stamp) in found.items():
                if self._stamps.get(name) != stamp:
                    self._stamps[name] = stamp
                    try:
                        served[name] = self._load(path)
                        self.problems.pop(name, None)
                    except Exception as error:  # whatever it is, the others must still load
                        known = isinstance(error, LingdriftError)
                        self.problems[name] = str(error) if known else f"{path} does not load: {error!r}."
                        if self.served or len(found) > 1 or not known:
                            log.error("%s", self.problems[name], exc_info=not known)
            # A rebuild takes the folder away for an instant, so it must be missed twice.
            missing = self._stamps.keys() - found.keys()
            for name in missing & self._missing:
                served.pop(name, None)
                self.problems.pop(name, None)
                del self._stamps[name]
                self._gone = self._gone | {name: time.monotonic() + EXPECTED_BACK}
                log.info("The profile %s was removed.", name)
            self.served, self._missing = dict(sorted(served.items())), missing

    def close(self) -> None:
        for annotator in self.annotators:
            annotator.close()

    def _folders(self) -> list[str]:
        return [path.name for path in self._folder.glob("[!.]*") if path.is_dir()]

    def _scan(self) -> dict[str, tuple[Path, object]]:
        alone = (self._folder / MANIFEST).exists()
        found: dict[str, tuple[Path, object]] = {}
        for path in [self._folder.resolve()] if alone else sorted(self._folder.glob("[!.]*")):
            try:
                if (path / MANIFEST).exists():
                    # Every file, so that a copy that was still under way is tried again.
                    stats = (file.stat() for file in sorted(path.iterdir()))
                    found[path.name] = path, [(stat.st_ino, stat.st_mtime_ns, stat.st_size) for stat in stats]
            except OSError:
                continue
        return found

    def _load(self, path: Path) -> Served:
        profile = Profile.load(path)
        scorer = None
        if self._runtime:
            recipe = profile.manifest.recipe
            alike = [each for each in self.annotators if recipe.encoder.same_as(each.encoder.identity)]
            annotator = next((each for each in alike if each.tagger.identity.name == recipe.tagger.name), None)
            scorer = Scorer(profile, annotator or annotator_for(recipe, self._runtime, profile.name, *alike[:1]))
            if annotator is None:
                self.annotators.append(scorer.annotator)
        log.info("Serving the profile %s (%s).", profile.name, profile.hash[:12])
        return Served(profile, scorer)
