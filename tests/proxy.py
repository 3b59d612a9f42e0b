"""A TCP proxy on loopback, to put distance or a fault between a client and a server of ours."""

import socket
import threading
import time
from contextlib import suppress
from queue import SimpleQueue
from urllib.parse import urlsplit


class Proxy:
    """`with Proxy(cluster.port, delay=0.02) as proxy:`, then connect to `proxy.url(url)`.

    `delay` is the seconds added to each round trip, half in each direction. It may be changed
    at any time, and so may `target`, the port that new connections go to.
    """

    def __init__(self, target, delay=0.0):
        self.target = target
        self.delay = delay
        self._is_silent = False
        self._links = []
        self._lock = threading.Lock()
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self._acceptor = _spawn(self._accept)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        server, self._server = self._server, None
        socket.create_connection(("127.0.0.1", self.port)).close()  # Ends the wait in `accept`.
        self._acceptor.join()
        server.close()
        self.disconnect()

    @property
    def connections(self):
        """How many it has accepted since the last `disconnect`."""
        return len(self._links)

    def url(self, url):
        """The same database, through the proxy."""
        return url.replace(f":{urlsplit(url).port}/", f":{self.port}/", 1)

    def go_silent(self):
        """Keep every connection open and acknowledge its data, but forward nothing."""
        with self._lock:
            self._is_silent = True
            for link in self._links:
                link.is_silent = True

    def resume(self):
        """New connections work again. Those that went silent stay so."""
        self._is_silent = False

    def disconnect(self):
        """Close the connections that are open now."""
        with self._lock:
            links, self._links = self._links, []
        for link in links:
            link.close()

    def _accept(self):
        while server := self._server:
            client = server.accept()[0]
            try:
                upstream = socket.create_connection(("127.0.0.1", self.target))
            except OSError:
                client.close()
                continue
            with self._lock:
                self._links.append(_Link(self, client, upstream, self._is_silent))


class _Link:
    """Each direction has a reader and a writer, so that a delay does not limit the bandwidth."""

    def __init__(self, proxy, client, upstream, is_silent):
        self.is_silent = is_silent
        self._proxy = proxy
        self._sockets = (client, upstream)
        for end in self._sockets:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for source, sink in ((client, upstream), (upstream, client)):
            chunks = SimpleQueue()
            _spawn(self._read, source, chunks)
            _spawn(self._write, sink, chunks)

    def close(self):
        for end in self._sockets:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()

    def _read(self, source, chunks):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if not self.is_silent:
                    chunks.put((time.monotonic() + self._proxy.delay / 2, data))
        chunks.put(None)

    def _write(self, sink, chunks):
        with suppress(OSError):
            for due_at, data in iter(chunks.get, None):
                time.sleep(max(0, due_at - time.monotonic()))
                sink.sendall(data)
        if not self.is_silent:
            self.close()


def _spawn(work, *arguments):
    thread = threading.Thread(target=work, args=arguments, name="proxy", daemon=True)
    thread.start()
    return thread
