"""An HTTP client that reads the proxy variables as git does, and requests that end on time."""

import ipaddress
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar
from urllib.request import getproxies_environment, proxy_bypass

import httpx

from lessonbook.errors import RefusedError
from lessonbook.waiting import network_wait

Answer = TypeVar("Answer")


def client_for(url: httpx.URL, timeout: httpx.Timeout, headers: Mapping[str, str]) -> httpx.Client:
    """httpx's own reading fails on variables that do not even apply to this host."""
    try:
        transport = httpx.HTTPTransport(proxy=_proxy_for(url))
    except ImportError:
        cause = "A SOCKS proxy needs `pip install 'httpx[socks]'` where lessons is installed."
    except (ValueError, httpx.InvalidURL):
        cause = "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY names no HTTP or SOCKS5 proxy. Correct it."
    except OSError:
        cause = "SSL_CERT_FILE or SSL_CERT_DIR names no certificates that can be read. Correct it."
    else:
        return httpx.Client(headers=headers, timeout=timeout, transport=transport)
    raise RefusedError(f"{url.host} was not asked. {cause}")


def _proxy_for(url: httpx.URL) -> str | None:
    proxies = getproxies_environment()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    for entry in proxies.get("no", "").split(","):
        with suppress(ValueError):
            if ipaddress.ip_address(url.host) in ipaddress.ip_network(entry.strip(), strict=False):
                return None
    return proxy if "://" in proxy else f"http://{proxy}"


def within(seconds: int, host: str, ask: Callable[[], Answer]) -> Answer:
    """httpx limits each read, so a server that sends a byte now and then would hold us for ever."""
    answer: Future[Answer] = Future()

    def work() -> None:
        try:
            answer.set_result(ask())
        except BaseException as error:
            answer.set_exception(error)

    with network_wait(host, seconds) as left:
        threading.Thread(target=work, daemon=True).start()
        return answer.result(left)
