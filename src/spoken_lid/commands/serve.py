"""The command that runs the service."""

import logging
from collections.abc import Callable

import click

from spoken_lid.commands import options
from spoken_lid.errors import import_extra
from spoken_lid.recognition.ready import DEFAULT_MODEL, load_recognizer
from spoken_lid.service.limits import Limits


def _limit(option: str, meaning: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    name = option.removeprefix("--max-").removeprefix("--min-").replace("-", "_")
    return click.option(
        option,
        name,
        type=click.IntRange(1),
        default=getattr(Limits, name),
        show_default=True,
        metavar="N",
        help=meaning,
    )


@click.command()
@click.argument("model", default=DEFAULT_MODEL)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. One that other machines can reach needs a token.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 takes any free one.",
)
@click.option(
    "--token",
    envvar="SPOKEN_LID_TOKEN",
    show_envvar=True,
    help="A secret that clients must send.",
)
@_limit("--max-megabytes", "The largest upload.")
@_limit("--max-minutes", "The longest recording or call.")
@_limit("--max-idle-seconds", "The longest wait for a client.")
@_limit("--min-bytes-per-second", "The slowest that a client may go on sending.")
@_limit("--max-uploads", "Uploads in hand at once, those that wait included.")
@_limit("--max-calls", "Live calls at once.")
@_limit("--max-stop-seconds", "The longest that a stop waits for the uploads in hand.")
@click.option("--log-requests", is_flag=True, help="Log a line of JSON for each request.")
@options.workers
@options.device
def serve(
    model: str,
    host: str,
    port: int,
    token: str | None,
    log_requests: bool,
    workers: int | None,
    device: str,
    **limits: int,
) -> None:
    """Identify over HTTP and WebSocket, with a page to try it on."""
    for module in (
        "fastapi_offline",
        "prometheus_client",
        "python_multipart",
        "uvicorn",
        "websockets",
    ):
        import_extra(module, extra="serve", purpose="spoken-lid serve")
    from spoken_lid.core.arrays import use_device
    from spoken_lid.service.monitoring import request_log
    from spoken_lid.service.server import reserve, run
    from spoken_lid.service.state import Service

    if log_requests:
        request_log.setLevel(logging.DEBUG)
    with reserve(host, port, token) as listener, use_device(device):
        run(Service(load_recognizer(model), Limits(**limits), token, workers), listener)
