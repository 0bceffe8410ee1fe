"""Who may use the service: this machine's programs and our own page, or holders of the token."""

import ipaddress
import re
import secrets
from contextlib import suppress

from starlette.requests import HTTPConnection

from spoken_lid.service.limits import Refusal


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


def check_site(connection: HTTPConnection, token: str | None) -> None:
    """Refuse what another site's page asks through its visitor's browser.

    Such a page either shows its own Origin, or points its own name at this machine (DNS
    rebinding), which shows in Host. A token foils the second, so with one any name will do.
    """
    host = connection.headers.get("host", "").lower()
    if token is None and not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
        raise Refusal(403, "without a token, this server answers only to localhost or 127.0.0.1")
    origin = connection.headers.get("origin")
    if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
        raise Refusal(403, "pages of other sites may not use this server")


def check_token(connection: HTTPConnection, token: str | None) -> None:
    if token is None:
        return
    scheme, _, given = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        # Browsers cannot give a WebSocket a header.
        is_call = connection.scope["type"] == "websocket"
        given = connection.query_params.get("token", "") if is_call else ""
    if not secrets.compare_digest(given.strip().encode(), token.encode()):
        raise Refusal(401, "send this server's token, as the header Authorization: Bearer TOKEN")
