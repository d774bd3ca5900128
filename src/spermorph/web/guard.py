"""What every request must pass: these are patients' images, and any page in the browser can send to this computer."""

import secrets
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = ("127.0.0.1", "localhost", "::1")
MAX_UPLOAD_BYTES = 4_000_000_000
MAX_JSON_BYTES = 1_000_000

_COOKIE = "spermorph-token"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = self._instead(Request(scope)) if scope["type"] == "http" else None
        await (answer or self.app)(scope, receive, with_headers)

    def _instead(self, request: Request) -> Response | None:
        headers, host = request.headers, request.headers.get("host", "")
        opening = request.method == "GET" and request.scope["path"] == "/"
        # A page can make its own domain resolve to this computer. It then has this origin, but not this host name.
        if not self.token and _host_name(host) not in LOOPBACK:
            return _refusal(403, "Open this server as 127.0.0.1 or localhost.")
        foreign = headers.get("origin", f"//{host}").partition("//")[2] != host
        if foreign or (headers.get("sec-fetch-site", "none") not in ("same-origin", "none") and not opening):
            return _refusal(403, "Requests from other web pages are refused.")
        if self.token:
            if opening and self._is_token(request.query_params.get("token", "")):
                welcome = RedirectResponse("/", 303)
                welcome.set_cookie(_COOKIE, self.token, httponly=True, samesite="lax")
                return welcome
            bearer = headers.get("authorization", "").removeprefix("Bearer ")
            if not (self._is_token(bearer) or self._is_token(request.cookies.get(_COOKIE, ""))):
                return _refusal(401, "Open /?token=TOKEN, or send the header Authorization: Bearer TOKEN.")
        if "transfer-encoding" in headers:
            return _refusal(411, "Send a Content-Length.")
        is_upload = headers.get("content-type", "").startswith("multipart/form-data")
        limit = MAX_UPLOAD_BYTES if is_upload else MAX_JSON_BYTES
        if int(headers.get("content-length", 0)) > limit:
            return _refusal(413, f"The limit for this request is {limit // 10**6:,} MB. Send the files in parts.")
        return None

    def _is_token(self, shown: str) -> bool:
        return secrets.compare_digest(shown.encode(), (self.token or "").encode())


def _host_name(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None


def _refusal(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status)
