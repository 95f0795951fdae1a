"""rct-jax serve"""

import gc
import logging
import os
import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import rct_jax
from rct_jax.cli.flags import AT_USE, command
from rct_jax.cli.prediction import parse_thresholds
from rct_jax.cli.server import limits
from rct_jax.errors import UserError
from rct_jax.runtime.signals import handling

log = logging.getLogger("rct_jax.cli.server")

_LAST_PORT = 65535
_INTERRUPTED_STATUS = 130
_BACKLOG = 2048
"""The connections that may wait to be accepted."""
_KEEP_ALIVE_SECONDS = 75
"""How long an idle connection stays open. Proxies keep theirs for a minute, and must close them first."""


@command(settings=[name for name in AT_USE if not name.startswith("data.")])
def serve(
    run: str | None = None,
    /,
    *,
    host: str = "127.0.0.1",
    port: int = 8080,
    api_key_env: str | None = None,
    threshold: Sequence[str] = (),
    offensive_labels: str | None = None,
    threads: int | None = None,
    settings: dict[str, Any],
) -> None:
    """
    Args:
        run: A run, an export, a Hugging Face name or a name such as builtin:english. By default the built-in
            detector.
        host: The address to listen on. By default 127.0.0.1. An address that other machines can reach needs
            --api-key-env.
        port: The port to listen on, by default 8080. With 0, the system picks a free one.
        api_key_env: The environment variable that holds the key which clients must send.
        threshold: A threshold to use in place of the model's, as TASK=VALUE or TASK.LABEL=VALUE. It may be
            repeated.
        offensive_labels: The model's labels that count as toxic, separated by commas. Write those of a run as
            TASK.LABEL.
        threads: The CPU threads of this process. By default one for each core.
    """
    thresholds = parse_thresholds(threshold)
    key = _read_key(api_key_env)
    with _bound_socket(host, port, has_key=key is not None) as listener:
        from rct_jax.cli.server.app import make_app
        from rct_jax.runtime.process import limit_threads

        limit_threads(threads)
        detector = rct_jax.Detector.load(
            run, thresholds=thresholds, offensive_labels=offensive_labels, settings=settings
        )
        log.info("Warming up. The first start compiles the model's programs, and later ones reuse them.")
        detector.warm_up(multilingual=True)
        _run(make_app(detector, key), listener)


def _read_key(variable: str | None) -> str | None:
    if variable is None:
        return None
    if not (key := os.environ.get(variable, "").strip()):
        # The name is not repeated, since users may have put the key itself in its place.
        raise UserError("The environment variable that --api-key-env names is not set, or is empty.")
    if not (key.isascii() and key.isprintable()):
        raise UserError("The key must consist of printable ASCII characters, so that it fits a header.")
    return key


def _bound_socket(host: str, port: int, has_key: bool) -> socket.socket:
    """Return a socket that does not listen yet. A port that is taken is noticed before the model loads."""
    from rct_jax.cli.server.access import is_loopback

    if not 0 <= port <= _LAST_PORT:
        raise UserError(f"--port must be from 0 to {_LAST_PORT}, not {port}.")
    if not (has_key or is_loopback(host)):
        raise UserError(
            f"Other machines may reach '{host}', so the server needs a key. Put one into an environment "
            "variable, and name that with --api-key-env."
        )
    try:
        with ExitStack() as stack:
            addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            family, kind, protocol, _, address = min(addresses, key=lambda entry: entry[0])  # IPv4 first
            listener = stack.enter_context(socket.socket(family, kind, protocol))
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            if (
                sys.platform == "linux"
            ):  # a client that stops reading would hold its answer in memory for ever
                listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * limits.BODY_SECONDS)
            listener.bind(address)
            stack.pop_all()
            return listener
    except OSError as error:
        raise UserError(f"Cannot listen on {host} at port {port}: {error.strerror}.") from None


def _run(app: Any, listener: socket.socket) -> None:
    """Print the address, and serve until SIGINT or SIGTERM has come and the requests in hand are answered."""
    import uvicorn

    # An access log would hold the keys in URLs. The parser h11 limits the size of headers, and httptools
    # does not.
    config = uvicorn.Config(
        app,
        http="h11",
        ws="none",
        lifespan="off",
        access_log=False,
        log_config=None,
        server_header=False,
        backlog=_BACKLOG,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
    )

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: object) -> None:
            if self.should_exit and sig == signal.SIGINT:
                os._exit(_INTERRUPTED_STATUS)
            self.should_exit = True
            os.write(sys.stderr.fileno(), b"Finishing the requests in hand. Ctrl-C stops at once.\n")

    server = Server(config)
    # The library's warnings are about one call's texts, and an LLM's errors may quote them.
    log.setLevel(logging.INFO)
    logging.getLogger("rct_jax").setLevel(logging.CRITICAL)
    logging.getLogger("uvicorn").setLevel(logging.ERROR)  # any client could fill the log with its warnings
    gc.freeze()  # a full collection of the model's objects would stall every request
    with handling(server.handle_exit, signal.SIGINT, signal.SIGTERM):
        listener.listen(_BACKLOG)
        host, port, *_ = listener.getsockname()
        print(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}", flush=True)
        server.run([listener])
