"""SQL Server Browser (MC-SQLR): tells the port of a named instance."""

import socket
import threading
from collections.abc import Mapping
from typing import Self

from .listener import require_loopback
from .primitives import us_varbyte

PORT = 1434
_LIST_REQUESTS = (b"\x02", b"\x03")
_INSTANCE_REQUEST = b"\x04"
_RESPONSE = b"\x05"


class Browser:
    """The port is fixed, so tests that run side by side each take a 127.x.y.z address of their own."""

    def __init__(self, host: str, instances: Mapping[str, int]) -> None:
        require_loopback(host)
        self.requests = 0
        self._instances = {name.upper(): port for name, port in instances.items()}
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind((host, PORT))
        self._closing = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self) -> None:
        if not self._closing:
            self._closing = True
            self._socket.sendto(b"", self._socket.getsockname())
            self._thread.join()
            self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _asked_for(self, request: bytes) -> list[str]:
        if request in _LIST_REQUESTS:
            return list(self._instances)
        name = request[1:].rstrip(b"\0").decode(errors="replace").upper()
        return [name] if request.startswith(_INSTANCE_REQUEST) and name in self._instances else []

    def _serve(self) -> None:
        while True:
            request, client = self._socket.recvfrom(1024)
            if self._closing:
                return
            self.requests += 1
            answer = "".join(
                f"ServerName;SQLSIM;InstanceName;{name};IsClustered;No;Version;16.0.1000.6;"
                f"tcp;{self._instances[name]};;"
                for name in self._asked_for(request)
            )
            if answer:
                self._socket.sendto(_RESPONSE + us_varbyte(answer.encode()), client)
