"""The watched folders, the feeds and the mailbox."""

import json
import re
from itertools import combinations
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    HttpUrl,
    IPvAnyNetwork,
    PositiveFloat,
    SecretStr,
    model_validator,
)
from pydantic_settings import NoDecode

from streamfilter.oauth import checked_token_url
from streamfilter.settings.base import CommonSettings


def _addresses(value: object) -> object:
    if isinstance(value, str):
        return json.loads(value) if value.lstrip().startswith("[") else value.split()
    return value


def _web_address(value: str) -> str:
    try:
        return str(HttpUrl(value))
    except ValueError:
        raise ValueError("a feed's address must be an http:// or https:// URL") from None


def _sender(value: str) -> str:
    if not re.fullmatch(r"[^\s@<>,;*]*@[^\s@<>,;*]+", value):
        raise ValueError("write each sender as table@example.org, or a whole domain as @example.org")
    return value.lower()


_Feeds = Annotated[tuple[Annotated[str, AfterValidator(_web_address)], ...], NoDecode, BeforeValidator(_addresses)]


class IngestSettings(CommonSettings):
    """The watched folders, the feeds and the mailbox."""

    watch_documents: Path | None = None
    """A folder whose files are published as documents."""
    watch_backfill: Path | None = None
    """A folder whose files are published as [a backfill](backfill.md)."""
    watch_interventions: Path | None = None
    """A folder whose files are published as interventions."""
    watch_settle: PositiveFloat = 5
    """Seconds for which a file must stay unchanged before it is read."""
    watch_columns: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    """As `--column`, for tables in the watched folders: for a field, the column that holds it."""
    watch_dates: Literal["day-first", "month-first"] | None = None
    """As `--dates`, for the watched folders."""
    watch_encoding: str | None = None
    """As `--encoding`, for the watched folders."""
    ocr: str | None = None
    """As `--ocr`, for every source: Tesseract's languages, such as `eng+spa`, or `off`."""
    feeds: _Feeds = ()
    """Addresses of RSS, Atom and JSON feeds. In a variable, put spaces between them."""
    full_feeds: _Feeds = ()
    """Like `feeds`, and each item gets the text of the page or file that it links to."""
    feed_allowed_networks: tuple[IPvAnyNetwork, ...] = ()
    """Private or loopback networks that those links may lead to, such as `["10.20.0.0/16"]`."""
    feed_interval: PositiveFloat = 300
    """Seconds between two requests to a feed."""
    imap_host: str | None = None
    """The IMAP server of a mailbox whose messages and attachments are published as documents."""
    imap_port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """By default 993 with `tls`, and otherwise 143."""
    imap_security: Literal["tls", "starttls", "none"] = "tls"
    """How the connection to that server is encrypted. Its certificate is always checked."""
    imap_username: str | None = None
    """The mailbox's account."""
    imap_password: SecretStr | None = None
    """That account's password or, with `imap_oauth_token_url`, the client's secret."""
    imap_oauth_token_url: Annotated[str, AfterValidator(checked_token_url)] | None = None
    """An OAuth 2.0 token endpoint. With it, the login is by XOAUTH2, as Microsoft 365 needs."""
    imap_oauth_client_id: str | None = None
    """The client that asks for the token."""
    imap_oauth_scope: str = "https://outlook.office365.com/.default"
    """The scope that it asks for."""
    imap_folder: str = "INBOX"
    """The folder to read."""
    imap_senders: Annotated[
        tuple[Annotated[str, AfterValidator(_sender)], ...], NoDecode, BeforeValidator(_addresses)
    ] = ()
    """Whose mail is read: addresses, or whole domains as `@example.org`. In a variable, put spaces between them."""
    imap_interval: PositiveFloat = 60
    """Seconds between two polls of the mailbox."""

    @property
    def ingest_configured(self) -> bool:
        return any((*self._watched().values(), self.feeds, self.full_feeds, self.imap_host))

    def _watched(self) -> dict[str, Path]:
        names = "watch_documents", "watch_backfill", "watch_interventions"
        return {name: path.resolve() for name in names if (path := getattr(self, name))}

    @model_validator(mode="after")
    def _mailbox_is_whole(self) -> Self:
        if self.imap_host and not (self.imap_username and self.imap_senders):
            raise ValueError("imap_host needs imap_username, and imap_senders to say whose mail is read")
        if self.imap_oauth_token_url and not self.imap_oauth_client_id:
            raise ValueError("imap_oauth_token_url needs imap_oauth_client_id")
        return self

    @model_validator(mode="after")
    def _folders_are_apart(self) -> Self:
        for (first, one), (second, other) in combinations(self._watched().items(), 2):
            if one.is_relative_to(other) or other.is_relative_to(one):
                raise ValueError(f"{first} and {second} must not lie one inside the other")
        return self
