"""Running the application on a socket."""

import asyncio
import gc
import logging
import socket
import sys

import uvicorn
from uvicorn.protocols.http.auto import AutoHTTPProtocol

from lingdrift.errors import InputError
from lingdrift.service.app import create_app
from lingdrift.service.service import Service

log = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 30
IDLE_SECONDS = 10.0


class IdleClosingProtocol(AutoHTTPProtocol):  # type: ignore[misc,valid-type]
    """Closes a connection that sends no complete request head. uvicorn's own time-out starts only after a reply."""

    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(transport)
        self._watch: asyncio.TimerHandle = self.loop.call_later(IDLE_SECONDS, self._check, None)

    def connection_lost(self, error: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(error)

    def _check(self, answered: object) -> None:
        """`answered` is the request that had been answered at the last check."""
        if self.cycle is answered:
            self.transport.close()
        else:
            idle = self.cycle if self.cycle.response_complete else None
            self._watch = self.loop.call_later(IDLE_SECONDS, self._check, idle)


def bind(host: str, port: int) -> socket.socket:
    """Before the models load, so that a port in use is reported at once. Nothing is accepted until `run`."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}. Pass another --port or --host.") from error
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def configuration(service: Service) -> uvicorn.Config:
    return uvicorn.Config(
        create_app(service),
        log_config=None,
        access_log=False,  # a query string may hold a key
        server_header=False,
        http=IdleClosingProtocol,
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )


def run(service: Service, listener: socket.socket) -> None:
    """Until SIGINT or SIGTERM, and then until the requests in flight are answered."""
    config = configuration(service)
    if service.webhook and not service.webhook.base_url:
        service.webhook.base_url = url_of(listener)
        log.warning("The webhook's links lead to %s. Pass --public-url if people reach it elsewhere.", url_of(listener))
    sys.set_int_max_str_digits(640)  # the least; reading a number takes quadratic time, during which nothing else runs
    gc.freeze()  # else every full collection walks torch's and spaCy's objects, and pauses all requests
    sys.setswitchinterval(0.0005)  # the model's thread needs the interpreter between any two of its steps
    log.info("Listening on %s", url_of(listener))
    uvicorn.Server(config).run([listener])
