"""Who may ask: this machine's own programs, or whoever has the token."""

from __future__ import annotations

import base64
import hmac
import os
import re
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from twinsift.errors import SettingError
from twinsift.service.options import TOKEN, Options


def read_token(options: Options) -> bytes | None:
    if (path := options.token_file) is None:
        return os.fsencode(os.environ.get(TOKEN, "")).strip() or None
    try:
        token = path.read_bytes().strip()
    except OSError as fault:
        raise SettingError(f"Cannot read {path}: {fault.strerror}. Check --token-file.") from None
    if not re.fullmatch(rb"[ -~]+", token):
        raise SettingError(f"{path} must hold the token, as one line of ASCII.")
    return token


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ip_address(host).is_loopback
    return False


class Guard:
    """Middleware. It sends no CORS headers, so a browser refuses JSON from other origins too."""

    def __init__(self, app: ASGIApp, host: str, token: bytes | None) -> None:
        self._app, self._host, self._token = app, host.lower(), token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refusal(scope) or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, reads = Headers(scope=scope), scope["method"] in ("GET", "HEAD")
        host = headers.get("host", "")
        if self._token is None:
            # A stranger's page can point its own name at this machine, but it sends that name.
            if not self._is_own(host):
                return _no(400, "The Host header names another machine. Use localhost, or a token.")
        elif scope["path"] != "/health" and not hmac.compare_digest(
            _offered(headers, reads), self._token
        ):
            refusal = _no(401, "Send the token, as in Authorization: Bearer TOKEN.")
            for scheme in ("Bearer", "Basic")[: 1 + reads]:
                refusal.headers.append("WWW-Authenticate", f'{scheme} realm="twinsift"')
            return refusal
        if not reads and headers.get("origin", f"//{host}").partition("//")[2] != host:
            return _no(403, "A page of another origin cannot write here.")
        return None

    def _is_own(self, host: str) -> bool:
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            return "@" not in host and (name == self._host or is_loopback(name))
        return False


def _offered(headers: Headers, reads: bool) -> bytes:
    """Browsers and feed readers can only send a password. They do so unasked, so it only reads."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic" and reads:
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""


def _no(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status)
