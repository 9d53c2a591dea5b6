"""The inbox database, email, webhooks and the web pages."""

import re
from email.utils import parseaddr, unquote
from typing import TYPE_CHECKING, Annotated, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, HttpUrl, IPvAnyNetwork, SecretStr, model_validator

from streamfilter.locales import check_language
from streamfilter.oauth import checked_token_url
from streamfilter.settings.base import CommonSettings

WEB_PORT = 8000


def check_time_zone(name: str) -> str:
    """The name, if it is that of an IANA time zone."""
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("not a time zone: write one such as Europe/Madrid") from None
    return name


def _check_site(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or parts.query:
        raise ValueError("write it as https://HOST[:PORT], without a path")
    return str(HttpUrl(f"{parts.scheme}://{parts.netloc}")).rstrip("/")  # in ASCII, as headers need it


class OfficeSettings(CommonSettings):
    """The inbox database, email, webhooks and the web pages."""

    database_url: SecretStr | None = None
    """The inbox database: `postgresql://USER:PASSWORD@HOST/NAME`. By default, `inbox.db` in the data folder."""
    public_url: Annotated[str, AfterValidator(_check_site)] | None = None
    """Where offices reach `serve`, for links in email, feeds and sign-in. With `https`, cookies are marked Secure."""
    time_zone: Annotated[str, AfterValidator(check_time_zone)] = "UTC"
    """The parliament's time zone. It groups the inbox by day, and times the digests of offices that choose no other."""
    reader_language: Annotated[str, AfterValidator(check_language)] = "en"
    """The language of pages and messages for a reader who has chosen none: `en`, `de`, `es` or `fr`."""
    session_days: Annotated[int, Field(ge=1)] = 30
    """How long a browser stays signed in."""
    oidc_issuer: Annotated[str, AfterValidator(checked_token_url)] | None = None
    """An OpenID Connect provider to sign in through, exactly as it names itself: `https://accounts.google.com`."""
    oidc_client_id: str | None = None
    """This service's client at that provider."""
    oidc_client_secret: SecretStr | None = None
    """That client's secret."""
    backfill_days: Annotated[int, Field(ge=1)] = 14
    """A document dated longer than this before its notification is filed under its own date, and awaits a digest."""
    archive_days: Annotated[int, Field(ge=1, le=36_500)] | None = None
    """Delete a document's text and original file this long after its last version. By default, they are kept."""
    originals: str | None = None
    """Where original files are kept: a folder or an fsspec URL. By default, `originals` in the data folder."""
    smtp_host: str | None = None
    """The mail server. Without it, no email is sent."""
    smtp_port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """By default 587 with `starttls`, 465 with `tls` and 25 with `none`."""
    smtp_security: Literal["starttls", "tls", "none"] = "starttls"
    """How the connection to the mail server is encrypted. Its certificate is always checked."""
    smtp_username: str | None = None
    """The account on the mail server, if it needs one."""
    smtp_password: SecretStr | None = None
    """That account's password or, with `smtp_oauth_token_url`, the client's secret."""
    smtp_oauth_token_url: Annotated[str, AfterValidator(checked_token_url)] | None = None
    """An OAuth 2.0 token endpoint. With it, the login is by XOAUTH2, as Microsoft 365 needs."""
    smtp_oauth_client_id: str | None = None
    """The client that asks for the token."""
    smtp_oauth_scope: str = "https://outlook.office365.com/.default"
    """The scope that it asks for."""
    mail_from: Annotated[str, Field(pattern=r"^[^\x00-\x1f]+@[^\x00-\x1f]+$")] = "streamfilter@localhost"
    """The sender of all email, as `alerts@example.org` or `Library alerts <alerts@example.org>`."""
    emails_per_hour: Annotated[int, Field(ge=1)] = 10
    """The most immediate emails to one address, at once or in a steady hour. The rest wait for its digest."""
    digest_size: Annotated[int, Field(ge=1, le=1000)] = 150
    """The most notifications in one digest: the best 20 in full, then titles. The rest wait for the next."""
    webhooks_per_minute: Annotated[int, Field(ge=1)] = 60
    """The most notifications to one endpoint, at once or in a steady minute. The rest queue."""
    webhook_timeout: Annotated[float, Field(gt=0, le=30)] = 15
    """The seconds in which an endpoint must answer."""
    webhook_allowed_networks: tuple[IPvAnyNetwork, ...] = ()
    """Private or loopback networks that webhooks may reach, such as `["10.20.0.0/16"]`."""

    if TYPE_CHECKING:  # `Settings` takes them from `ServiceSettings`
        host: str = ""
        port: int | None = None

    @model_validator(mode="after")
    def _mail_is_whole(self) -> Self:
        if not re.fullmatch(r"[!-~]+@[^\s@]+", self.mail_sender[1]):
            raise ValueError("write mail_from as alerts@example.org or Library alerts <alerts@example.org>")
        if self.smtp_oauth_token_url and not (self.smtp_oauth_client_id and self.smtp_username and self.smtp_password):
            raise ValueError("smtp_oauth_token_url needs smtp_oauth_client_id, smtp_username and smtp_password")
        return self

    @model_validator(mode="after")
    def _provider_is_whole(self) -> Self:
        if len({not self.oidc_issuer, not self.oidc_client_id, not self.oidc_client_secret}) > 1:
            raise ValueError("give all of oidc_issuer, oidc_client_id and oidc_client_secret, or none")
        return self

    @property
    def mail_sender(self) -> tuple[str, str]:
        """The name and the address in `mail_from`. The name need not be quoted, whatever signs it holds."""
        name, bracket, address = self.mail_from.strip().rpartition("<")
        return (unquote(name.strip()), address.removesuffix(">").strip()) if bracket else parseaddr(self.mail_from)

    @property
    def site_url(self) -> str:
        """The address of the web pages. Without `public_url`, it is right only on this machine."""
        host = "127.0.0.1" if self.host in ("0.0.0.0", "::") else self.host
        return self.public_url or f"http://{f'[{host}]' if ':' in host else host}:{self.port or WEB_PORT}"
