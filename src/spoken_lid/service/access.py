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
    headers = connection.headers
    host = headers.get("host", "").lower()
    if token is None and not is_loopback(_without_port(host).strip("[]")):
        raise Refusal(403, "without a token, this server answers only to localhost or 127.0.0.1")
    if (origin := headers.get("origin")) is None:
        return
    # A proxy may drop the port from Host. Only the browser can then tell another port's page.
    if host == _without_port(host) and headers.get("sec-fetch-site") in (None, "same-origin"):
        origin = _without_port(origin)
    if origin.lower() not in (f"http://{host}", f"https://{host}"):
        raise Refusal(403, "pages of other sites may not use this server")


def _without_port(address: str) -> str:
    return re.sub(r":\d+$", "", address)


def given_token(connection: HTTPConnection) -> str | None:
    scheme, _, given = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return given
    # Browsers cannot give a WebSocket a header.
    return connection.query_params.get("token") if connection.scope["type"] == "websocket" else None


def check_token(given: str | None, token: str | None) -> None:
    if token and not secrets.compare_digest((given or "").strip().encode(), token.encode()):
        raise Refusal(401, "send this server's token, as the header Authorization: Bearer TOKEN")
