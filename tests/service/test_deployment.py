"""The deployments of docs/serve.md."""

import json
import re
from pathlib import Path
from urllib.parse import urljoin

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from benchmarks.proxy import NGINX, behind_nginx


@pytest.fixture(scope="module")
def proxy(serve):
    """A client of nginx, which serves under /lid/ and drops the port from Host."""
    if not NGINX:
        pytest.skip("needs nginx")
    with (
        behind_nginx(serve().base_url.port) as address,
        httpx.Client(base_url=f"http://{address}/", timeout=120, trust_env=False) as client,
    ):
        yield client


def test_the_pages_work_under_a_proxys_path(proxy):
    for route in ("", "docs"):
        page = proxy.get(route)
        links = re.findall(r"""(?:src=|href=|url: )["'](?!data:)([^"']+)""", page.text)
        assert links and all(proxy.get(urljoin(str(page.url), link)).is_success for link in links)
    assert "openapi.json" in links
    description = proxy.get("openapi.json")
    root = urljoin(str(description.url), description.json()["servers"][0]["url"])
    assert proxy.get(f"{root}health").json() == {"status": "ok"}


def test_the_page_may_upload_and_call_through_a_proxy_and_other_sites_may_not(proxy, clip, raw):
    own = f"http://127.0.0.1:{proxy.base_url.port}"
    address = f"ws://127.0.0.1:{proxy.base_url.port}/lid/listen?rate=8000&encoding=s16le&within=1"
    for origin, status in ((own, 200), ("http://other.example", 403)):
        response = proxy.post(
            "identify", content=Path(clip).read_bytes(), headers={"origin": origin}
        )
        assert response.status_code == status
    with connect(address, proxy=None, origin=own) as connection:
        connection.send(raw)
        assert [*map(json.loads, connection)][-1]["decided_by"] == "deadline"
    with pytest.raises(InvalidStatus, match="403"):
        connect(address, proxy=None, origin="http://other.example")
    over_nginxs_default = proxy.post("identify?rate=8000&encoding=s16le", content=bytes(2_000_000))
    assert over_nginxs_default.json()["speech_seconds"] == 0
