"""Webhooks: each notification is posted to an endpoint, signed to the Standard Webhooks specification."""

import asyncio
import base64
import datetime as dt
import secrets
from typing import ClassVar

import httpx
from standardwebhooks import webhooks

from streamfilter.delivery.channels.base import Channel, Message, Recipient, Wording
from streamfilter.delivery.errors import SendError
from streamfilter.errors import RecordError
from streamfilter.inbox.notifications import Item
from streamfilter.locales import N_
from streamfilter.runtime import address_guard

_LONGEST_RETRY_AFTER = 3600


class Webhook(Channel):
    """Posts the event that the filter wrote. Another kind of endpoint needs only its own `alert` and `headers`."""

    signs = True
    refusing_statuses: ClassVar[frozenset[int]] = frozenset()
    """The answers by which the receiver refuses one message for good."""
    final_statuses: ClassVar[frozenset[int]] = frozenset({410})
    """Those by which it says that it will take no more."""
    wording = Wording(
        N_("Webhooks"),
        N_(
            "For your own software. Each notification is posted as JSON, signed to the Standard Webhooks specification."
        ),
        N_("Add an endpoint"),
        N_("Add endpoint"),
        "https://example.org/alerts",
    )

    @staticmethod
    def new_secret() -> str:
        return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"

    def check(self, target: str) -> str:
        return str(address_guard.check(target.strip(), self.settings.webhook_allowed_networks)[0])

    def alert(self, to: Recipient, item: Item) -> Message:
        return Message(item.event_id, item.event)

    def headers(self, secret: str, message: Message) -> dict[str, str]:
        now = dt.datetime.now(dt.UTC)
        return {
            "Content-Type": "application/cloudevents+json",
            "webhook-id": message.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": webhooks.Webhook(secret).sign(message.id, now, message.body.decode()),
        }

    def send(self, target: str, secret: str, message: Message) -> None:
        headers = {"User-Agent": "streamfilter"} | self.headers(secret, message)
        try:
            response = asyncio.run(self._post(httpx.Request("POST", target, headers=headers, content=message.body)))
        except RecordError as error:
            raise SendError(str(error)) from None
        except (TimeoutError, httpx.TimeoutException):
            raise SendError(f"no answer in {self.settings.webhook_timeout:g} seconds") from None
        except (httpx.TransportError, OSError) as error:
            cause = (
                N_("its certificate is not trusted")
                if "CERTIFICATE_VERIFY" in str(error)
                else N_("the connection failed")
            )
            raise SendError(cause) from None
        if not response.is_success:
            wait = response.headers.get("retry-after", "")
            raise SendError(
                f"it answered {response.status_code}" + ", and redirects are not followed" * response.is_redirect,
                retry_after=min(float(wait), _LONGEST_RETRY_AFTER) if wait.isdecimal() else 0,
                refused=response.status_code in self.refusing_statuses,
                final=response.status_code in self.final_statuses,
            )

    async def _post(self, request: httpx.Request) -> httpx.Response:
        """A bare transport follows no redirect and logs no URL. The answer's body is not read."""
        allowed, seconds = self.settings.webhook_allowed_networks, self.settings.webhook_timeout
        async with asyncio.timeout(seconds), address_guard.GuardedTransport(allowed, seconds) as transport:
            response = await transport.handle_async_request(request)
            await response.aclose()
            return response
