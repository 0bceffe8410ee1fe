"""The deployments of docs/serve.md."""

import json
import os
import re
import shutil
import socket
import sysconfig
from pathlib import Path
from urllib.parse import urljoin

import httpx
import pytest
from manual.steps import Command, read_steps
from manual.terminal import Terminal
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from benchmarks.proxy import NGINX, behind_nginx
from spoken_lid import Recognizer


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


@pytest.mark.skipif(not all(map(shutil.which, ["bash", "curl"])), reason="needs bash and curl")
def test_a_downloaded_folder_serves_with_no_network_and_a_read_only_home(tmp_path, clip):
    manual = (Path(__file__).parents[2] / "docs/serve.md").read_text("utf-8")
    download, *serving = read_steps(re.search(r"## With no network(.*?)\n## ", manual, re.S)[1])
    programs = {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])}
    Terminal(tmp_path, os.environ | programs).follow([download])

    def stored():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "models").rglob("*")}

    before = stored()
    (home := tmp_path / "home").write_text("a file, so that not even root can write under it")
    shutil.copy(clip, tmp_path / "call.wav")
    upload = Command("curl -F audio=@call.wav http://127.0.0.1:8000/identify")
    with socket.create_server(("127.0.0.1", 0)) as way_out:
        bare = programs | {"HOME": str(home), "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
        bare["https_proxy"] = bare["HF_ENDPOINT"] = f"http://127.0.0.1:{way_out.getsockname()[1]}"
        terminal = Terminal(tmp_path, bare)
        terminal.follow([*serving, upload])
        way_out.setblocking(False)
        with pytest.raises(BlockingIOError):
            way_out.accept()
    expected = Recognizer.load("ready-fast").identify(clip).to_dict()["scores"]
    assert json.loads(terminal.output("call.wav"))["scores"] == pytest.approx(expected, abs=0.01)
    assert stored() == before
