"""Everything that a score depends on besides the text."""

from pydantic import BaseModel

from lingdrift.annotate.options import EncoderIdentity, TaggerIdentity
from lingdrift.errors import ProfileError


class Recipe(BaseModel):
    encoder: EncoderIdentity
    tagger: TaggerIdentity
    fast: bool
    keep_case: bool
    class_map: dict[str, str]

    def require(self, encoder: EncoderIdentity, tagger: TaggerIdentity, name: str) -> None:
        """Other models give other numbers, and those would read as drift."""
        mine = self.encoder
        if not mine.same_as(encoder):
            raise ProfileError(
                f"{name} was built with the encoder {mine.name} ({mine.fingerprint[:8]}), and this is "
                f"{encoder.name} ({encoder.fingerprint[:8]}). Point --encoder at the original, or build it again."
            )
        if tagger != self.tagger:
            raise ProfileError(
                f"{name} was built with the tagger {self.tagger.name} {self.tagger.version}, and this is "
                f"{tagger.name} {tagger.version}. Point --tagger at the original, or build it again."
            )
