"""Real web servers on loopback, whose pages a test writes."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def article(topic, *links, head=""):
    """A page whose words no other topic's page has."""
    words = " ".join(f"{topic}{letter}{other}" for letter in "abcdefgh" for other in "abcdefgh")
    menu = "".join(f'<a href="{link}">link</a>' for link in links)
    return (
        f"<!doctype html><html><head><title>{topic}</title>{head}</head>"
        f"<body><nav>{menu}</nav><main><p>{words}.</p></main></body></html>"
    )


def reply(body="", status=200, **headers):
    """Headers are named as in `retry_after`. A body may be an iterator, sent as it comes."""
    headers = {"content_type": "text/html; charset=utf-8"} | headers
    return status, {name.replace("_", "-"): value for name, value in headers.items() if value}, body


def redirect(target, status=301):
    return reply(status=status, location=target)


class Site:
    """Serves `pages` inside a `with`: each path has HTML, a `reply`, or a function of the path.

    The entry `*` answers all other paths but robots.txt. `asked` lists the requests' paths.
    """

    def __init__(self, pages=(), address="127.0.0.1", tls=None):
        self.pages, self.asked, self.headers = dict(pages), [], []
        self._server = ThreadingHTTPServer((address, 0), _Handler)
        self._server.site = self
        self._server.handle_error = lambda *_: None  # Clients hang up at their limits.
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://{address}:{self.port}"
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server.site
        site.asked.append(self.path)
        site.headers.append(self.headers)
        others = None if self.path == "/robots.txt" else site.pages.get("*")
        page = site.pages.get(self.path, others) or reply(status=404)
        page = page(self.path) if callable(page) else page
        status, headers, body = page if isinstance(page, tuple) else reply(page)
        body = body.encode() if isinstance(body, str) else body
        whole = isinstance(body, bytes)
        length = {"content-length": len(body)} if whole else {"connection": "close"}
        with suppress(OSError):
            self.send_response(status)
            for name, value in (length | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            for chunk in [body] if whole else body:
                self.wfile.write(chunk)

    def log_message(self, *_):
        pass
