"""A loopback port of the simulator, with a thread for each connection."""

import contextlib
import ipaddress
import socket
import sys
import threading

from .channel import Channel
from .connection import Connection, Service
from .primitives import ProtocolError


def require_loopback(host: str) -> None:
    if not ipaddress.IPv4Address(host).is_loopback:
        raise ValueError(f"{host} is not a loopback address")


class Listener:
    def __init__(self, service: Service, host: str = "127.0.0.1", port: int = 0) -> None:
        require_loopback(host)
        self.service = service
        self._socket = socket.create_server((host, port), backlog=128)
        self.port: int = self._socket.getsockname()[1]
        self._channels: set[Channel] = set()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def close(self) -> None:
        """Also cuts the open connections."""
        self._socket.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._socket.close()
        for channel in self._channels.copy():
            channel.disconnect()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                link, (address, _) = self._socket.accept()
                channel = Channel(link)
                self._channels.add(channel)
                threading.Thread(target=self._serve, args=(link, channel, address), daemon=True).start()

    def _serve(self, link: socket.socket, channel: Channel, address: str) -> None:
        try:
            with link, contextlib.suppress(EOFError, OSError):
                Connection(self.service, channel, address, self.port).serve()
        except ProtocolError as error:
            print(f"Closed a connection: {error}.", file=sys.stderr, flush=True)
        finally:
            self._channels.discard(channel)
