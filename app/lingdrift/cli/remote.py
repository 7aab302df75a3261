"""The flags of the commands that read from a service."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING
from urllib.parse import quote, urlencode

from pydantic import BaseModel, Field, SecretStr

from lingdrift.errors import InputError

if TYPE_CHECKING:
    from lingdrift.client.connection import Connection


class Remote(BaseModel):
    url: str = Field("http://127.0.0.1:8000", description="The service.")
    read_key: SecretStr | None = Field(None, description="If the service has keys.")
    window: str | None = Field(None, description="One of the service's windows, such as last_1000 or 24h.")
    from_: str | None = Field(None, description="In place of a window: a time such as 2026-03-01T09:00:00Z.")
    to: str | None = Field(None, description="Default: now.")
    where: str | None = Field(None, description="""A slice, as JSON: '{"platform": "android"}'.""")
    segment: str | None = Field(None, description="Default: all traffic.")

    @property
    def chosen(self) -> dict[str, str]:
        """The parameters that say which examples."""
        given = {"window": self.window, "from": self.from_, "to": self.to, "where": self.where, "segment": self.segment}
        return {name: value for name, value in given.items() if value is not None}

    @contextmanager
    def asking(
        self, profile: str | None, route: str, query: Mapping[str, object]
    ) -> Iterator[tuple["Connection", str]]:
        """A connection, and the path and query of a profile's route. The only profile served is the default."""
        from lingdrift.client.connection import Connection

        key = self.read_key.get_secret_value() if self.read_key else None
        with closing(Connection(self.url, key, timeout=600)) as connection:
            if profile is None:
                names = [each["name"] for each in connection.call("/profiles")["profiles"]]
                if len(names) != 1:
                    raise InputError(f"Name the profile. The service has: {', '.join(names) or 'none'}.")
                profile = names[0]
            given = {**self.chosen, **query}
            parameters = urlencode({name: value for name, value in given.items() if value is not None})
            yield connection, f"/profiles/{quote(profile, safe='')}/{route}?{parameters}"


class VersionFlags(BaseModel):
    baseline: str | None = Field(
        None, description="The `model_version` in use. Default: of the two commonest, the older."
    )
    candidate: str | None = Field(None, description="The `model_version` that might replace it.")
