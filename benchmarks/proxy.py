"""Debian's nginx in front of the service, set up as docs/serve.md says."""

import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
_MANUAL = Path(__file__).parents[1] / "docs/serve.md"
_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    scgi_temp_path .; uwsgi_temp_path .;
    server { listen 127.0.0.1:PORT; include spoken-lid.conf; }
}
"""


@contextmanager
def behind_nginx(service_port: int) -> Iterator[str]:
    """The address, without its scheme, at which nginx offers the service on loopback."""
    location = re.search(r"```nginx\n(.*?)```", _MANUAL.read_text("utf-8"), re.S)[1]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "spoken-lid.conf").write_text(location.replace(":8000", f":{service_port}"))
        Path(folder, "nginx.conf").write_text(_CONFIGURATION.replace("PORT", str(port)))
        with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
            try:
                # It writes this file once it is listening.
                while not Path(folder, "nginx.pid").exists():
                    if nginx.poll() is not None:
                        raise RuntimeError("nginx did not start")
                    time.sleep(0.05)
                yield f"127.0.0.1:{port}/lid"
            finally:
                nginx.terminate()
