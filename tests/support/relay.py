"""A link to a server that a test can mute, slow down or cut."""

import socket
import threading
import time
from contextlib import suppress


class Relay:
    """Stands between a client and a server. While `is_muted`, what the server says is lost."""

    def __init__(self, port):
        self._port = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self.url = f"nats://127.0.0.1:{self._listener.getsockname()[1]}"
        self.is_muted = False
        self.swallowed = b""
        self.bytes_per_second = None  # at most, in each direction
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self._port))
                self._sockets += [client, server]
                threading.Thread(target=self._copy, args=(client, server, False), daemon=True).start()
                threading.Thread(target=self._copy, args=(server, client, True), daemon=True).start()

    def _copy(self, source, sink, can_be_muted):
        with suppress(OSError):
            while data := source.recv(4096 if self.bytes_per_second else 65536):
                if can_be_muted and self.is_muted:
                    self.swallowed += data
                else:
                    sink.sendall(data)
                if self.bytes_per_second:
                    time.sleep(len(data) / self.bytes_per_second)

    def cut(self):
        sockets, self._sockets = self._sockets, []
        for one in sockets:
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
            one.close()
        self.is_muted = False

    def close(self):
        self._sockets.append(self._listener)
        self.cut()
