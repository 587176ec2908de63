"""Read files on a server: sign their URLs where that is needed, and try again after a failure."""

import datetime
import logging
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import TypeVar
from urllib.parse import parse_qs, urlsplit

import rasterio

from rselm.base.optional_packages import missing_extra
from rselm.errors import InputError, without_secrets
from rselm.gis.locations import shown

STORAGE_DOMAIN = ".blob.core.windows.net"
_MARGIN = datetime.timedelta(seconds=60)
Value = TypeVar("Value")

ATTEMPTS = 4
PAUSE = 0.25  # Seconds before the second attempt. Each further pause is longer.
# A server that is too busy is given these many times PAUSE, which is a minute in all.
BUSY_STATUSES, BUSY_PAUSES = (429, 503), (2, 4, 8, 16, 32, 48, 64, 64)
# For each kind of bucket: GDAL's prefix, its switch for anonymous requests, and the variables and
# files through which a user gives keys.
_BUCKETS = {
    "s3": ("/vsis3/", "AWS_NO_SIGN_REQUEST", ("AWS_ACCESS", "AWS_PROFILE", "AWS_DEFAULT_PROFILE",
           "AWS_REQUEST_PAYER", "AWS_ROLE", "AWS_CONTAINER", "AWS_CONFIG", "CPL_AWS"), ".aws"),
    "gs": ("/vsigs/", "GS_NO_SIGN_REQUEST", ("GS_", "GOOGLE_APPLICATION", "CPL_GS"), ".boto"),
}  # fmt: skip
_STATUS = re.compile(r"HTTP (?:response|error) code: ([45]\d\d)")
_REMEDIES = {
    HTTPStatus.UNAUTHORIZED: "It needs a login or a signed URL.",
    HTTPStatus.FORBIDDEN: "Check that you may read it, and that the URL's signature is current.",
    HTTPStatus.NOT_FOUND: "Check the URL.",
}


class AssetUrl(str):
    """The URL of a STAC asset on Azure. It is signed only at the moment when it is read."""

    __slots__ = ()


def as_asset(url: str) -> str:
    return AssetUrl(url) if urlsplit(url).netloc.endswith(STORAGE_DOMAIN) else url


def signed(path: str) -> str:
    """The address at which to read a file now. It changes when a token is renewed."""
    if not isinstance(path, AssetUrl) or _is_current(path):
        return path
    try:
        import planetary_computer
    except ImportError:
        raise missing_extra(f"Reading {shown(path)} from Planetary Computer", "stac") from None
    try:
        return planetary_computer.sign_url(path.partition("?")[0])
    except (OSError, ValueError) as error:
        raise InputError(
            f"Planetary Computer gave no token for {shown(path)} ({type(error).__name__}). Check "
            "the connection, and try again."
        ) from None


def gdal_address(path: str) -> tuple[str, dict[str, str]]:
    """The name and settings with which GDAL opens a file without looking for cloud credentials.

    For a link on amazonaws.com, rasterio would search for keys. For a bucket, GDAL's last resort
    is the cloud's metadata service. So a bucket is read anonymously unless the user has set keys.
    """
    scheme, _, rest = path.partition("://")
    if scheme.lower() in ("http", "https"):
        return f"/vsicurl/{path}", {}
    if scheme in _BUCKETS:
        prefix, switch, variables, file = _BUCKETS[scheme]
        has_keys = any(
            name.startswith((*variables, switch, "GDAL_CONFIG_FILE")) for name in os.environ
        )
        if not has_keys and not any((Path.home() / name).exists() for name in (file, ".gdal")):
            return prefix + rest, {switch: "YES"}
    return path, {}


def forget_tokens(path: str) -> bool:
    """After a refusal, make ``signed`` fetch a new token. Return whether that can help."""
    if not isinstance(path, AssetUrl) or _is_current(path):
        return False
    from planetary_computer.sas import TOKEN_CACHE

    TOKEN_CACHE.clear()
    return True


def _is_current(url: str) -> bool:
    """Whether the URL has a signature that is still valid. Saved searches hold expired ones."""
    query = parse_qs(urlsplit(url).query)
    with suppress(KeyError, ValueError):
        expiry = datetime.datetime.fromisoformat(query["se"][0]).replace(tzinfo=datetime.UTC)
        return expiry > datetime.datetime.now(datetime.UTC) + _MARGIN
    return "sig" in query


class _StatusLog(logging.Handler):
    """When a block cannot be fetched, GDAL gives the HTTP status only in its log of retries."""

    def __init__(self) -> None:
        super().__init__()
        self.text, self._thread = "", threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread and _STATUS.search(record.getMessage()):
            self.text = record.getMessage()


def _without_tokens(record: logging.LogRecord) -> bool:
    if "?" in (text := record.getMessage()):
        record.msg, record.args = without_secrets(text), ()
    return True


# GDAL names the whole URL in its warnings and errors, which rasterio passes to these loggers.
for _module in ("_env", "_err", "_base", "_io", "env"):
    logging.getLogger(f"rasterio.{_module}").addFilter(_without_tokens)


def download(url: str, most_bytes: int) -> bytes:
    """The start of a small document, such as a STAC item."""
    # These are slow to import, and few runs need them.
    import urllib.error
    import urllib.request
    from http.client import HTTPException

    pauses = iter(BUSY_PAUSES)
    while True:
        try:
            with urllib.request.urlopen(signed(url), timeout=60) as response:
                return response.read(most_bytes)
        except urllib.error.HTTPError as error:
            if not _waited(error.code, pauses):
                raise refusal(url, error.code) from None
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", type(error).__name__)
            raise InputError(f"Cannot read {shown(url)} ({cause}). Check the connection.") from None


def _waited(status: int, pauses: Iterator[int]) -> bool:
    """Pause if the server is only busy, and there are pauses left. Return whether to try again."""
    if status not in BUSY_STATUSES or not (pause := next(pauses, 0)):
        return False
    time.sleep(PAUSE * pause)
    return True


def is_remote(path: str) -> bool:
    return re.search(r"^\w{2,}://|/vsi(curl|s3|gs|az|adls|oss|swift)", path) is not None


def retried(url: str, fetch: Callable[[], Value], errors: tuple[type[Exception], ...]) -> Value:
    """Call ``fetch`` until it raises none of ``errors``. Raise its last error if it never does."""
    attempt, log, logger = 1, _StatusLog(), logging.getLogger("rasterio")
    pauses = iter(BUSY_PAUSES)
    logger.addHandler(log)
    try:
        while True:
            # By default GDAL retries, and so logs, only a few statuses.
            with rasterio.Env(**({"GDAL_HTTP_RETRY_CODES": "ALL"} if attempt > 1 else {})):
                try:
                    return fetch()
                except errors as error:
                    status, log.text = _STATUS.search(f"{error} {log.text}"), ""
                    if status and _waited(int(status[1]), pauses):
                        continue
                    if status and not (status[1] == "403" and attempt < 3 and forget_tokens(url)):
                        raise refusal(url, int(status[1])) from None
                    if attempt == ATTEMPTS:
                        raise
            time.sleep(PAUSE * attempt)
            attempt += 1
    finally:
        logger.removeHandler(log)


def refusal(url: str, status: int) -> InputError:
    phrase = f" ({HTTPStatus(status).phrase})" if status in list(HTTPStatus) else ""
    remedy = "Try again later." if status >= 500 or status == 429 else "Check the URL."
    return InputError(
        f"Cannot read {shown(url)}: the server answered with HTTP status {status}{phrase}. "
        f"{_REMEDIES.get(status, remedy)}"  # type: ignore[call-overload]
    )
