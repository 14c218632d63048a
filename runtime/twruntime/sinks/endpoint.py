"""Where a sink is, and how a request gets there: its URL, its login, TLS and a proxy.

Any part of a URL may be a secret, and an answer may quote it. So messages call a sink by its kind and number, and hold
neither an argument, nor the text of an answer, nor that of an exception which could quote the request.
"""

import base64
import hashlib
import ipaddress
import re
import ssl
from collections.abc import Callable
from pathlib import Path
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3

from twruntime.sinks.sink import Sink, SinkError

_TIMEOUT_SECONDS = 30
_ANSWER_BYTES = 2**16
_PORTS = {"http": 80, "https": 443}


class Endpoint:
    """`path_for` gives the path to post to from that of the URL."""

    def __init__(self, sink: Sink, name: str, path_for: Callable[[str], str]) -> None:
        self._name, self._token_file = name, sink.token_file
        url = self._secret_in(sink.url[1:], "its @FILE") if sink.url.startswith("@") else sink.url
        parts, origin = self._split(url, "the URL")
        self._url = origin + path_for(parts.path) + (f"?{parts.query}" if parts.query else "")
        # A password is left out, as a weak one could be found from the digest.
        self.digest = hashlib.sha256(self._url.encode(errors="replace")).hexdigest()[:12]
        self._login = _login(parts, "Authorization")
        if self._login and sink.token_file:
            raise SinkError(f"{name}: give a user in the URL or a --token-file, not both")
        self._authorization()
        self._pool = self._new_pool(parts, origin)

    def post(self, body: bytes, headers: dict[str, str]) -> int:
        """The status of the answer. A redirect is not followed."""
        headers = {"User-Agent": "twrun", **headers, **self._authorization()}
        try:
            answer = self._pool.request(
                "POST", self._url, body=body, headers=headers, redirect=False, preload_content=False
            )
            # A connection whose answer is read to its end is used again.
            answer.read(_ANSWER_BYTES, decode_content=False)
            answer.close()
            answer.release_conn()
        except (urllib3.exceptions.HTTPError, OSError) as error:
            way = " through the proxy" if isinstance(self._pool, urllib3.ProxyManager) else ""
            raise SinkError(f"{self._name}{way}: {_cause(error)}") from None
        return answer.status

    def hang_up(self) -> None:
        """The next request opens a new connection."""
        self._pool.clear()

    def _new_pool(self, parts: SplitResult, origin: str) -> urllib3.PoolManager:
        # Left to itself, urllib3 would load the system's certificates anew for each connection.
        tls = ssl.create_default_context() if parts.scheme == "https" else None
        proxy = getproxies().get(parts.scheme)
        if not proxy or _is_loopback(parts.hostname or "") or proxy_bypass(urlsplit(origin).netloc):
            return urllib3.PoolManager(timeout=_TIMEOUT_SECONDS, retries=False, ssl_context=tls)
        parts, origin = self._split(proxy if "://" in proxy else f"http://{proxy}", f"{parts.scheme}_proxy")
        login = _login(parts, "Proxy-Authorization")
        return urllib3.ProxyManager(
            origin, proxy_headers=login, timeout=_TIMEOUT_SECONDS, retries=False, ssl_context=tls
        )

    def _split(self, url: str, what: str) -> tuple[SplitResult, str]:
        """Its parts, and SCHEME://HOST:PORT in ASCII."""
        try:
            parts = urlsplit(url)
            host, usual_port = (parts.hostname or "").encode("idna").decode(), _PORTS[parts.scheme]
            origin = f"{parts.scheme}://{f'[{host}]' if ':' in host else host}:{parts.port or usual_port}"
            if urllib3.util.parse_url(origin).host:
                return parts, origin
        except (KeyError, ValueError):
            pass
        raise SinkError(f"{self._name}: write {what} as http://HOST[:PORT][/PATH] or https://...")

    def _authorization(self) -> dict[str, str]:
        if self._token_file:  # Read each time, so that it can be replaced while the monitor runs.
            return {"Authorization": f"Bearer {self._secret_in(self._token_file, 'its --token-file')}"}
        return self._login

    def _secret_in(self, path: str, what: str) -> str:
        # The path is not quoted, as the secret itself is often given in its place.
        try:
            secret = Path(path).read_text("utf-8-sig", "replace").strip()
        except OSError as error:
            raise SinkError(f"{self._name}: cannot read {what}: {error.strerror}") from None
        if not re.fullmatch("[!-~]+", secret):
            raise SinkError(f"{self._name}: {what} should hold one line of ASCII without spaces")
        return secret


def _login(parts: SplitResult, header: str) -> dict[str, str]:
    if parts.username is None:
        return {}
    return {header: "Basic " + base64.b64encode(unquote_to_bytes(f"{parts.username}:{parts.password or ''}")).decode()}


def _is_loopback(host: str) -> bool:
    """A proxy would take such a host for itself."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _cause(error: BaseException) -> str:
    """In the words of the system or of OpenSSL, which know nothing of the request."""
    while not isinstance(error, OSError) and (inner := error.__cause__ or error.__context__):
        error = inner
    if isinstance(error, ssl.SSLCertVerificationError):
        # What follows a comma is the host.
        reason = error.verify_message.partition(",")[0]
        return f"its certificate is not trusted ({reason}); SSL_CERT_FILE can name those to trust"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason})"
    if isinstance(error, TimeoutError):
        return f"no answer within {_TIMEOUT_SECONDS} s"
    if refusal := re.match(r"Tunnel connection failed: (\d{3})", str(error)):
        return f"the answer was HTTP {refusal[1]}"
    return getattr(error, "strerror", None) or type(error).__name__
