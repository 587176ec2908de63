"""Read from a server: try again after a dropped connection, and report an HTTP status."""

import logging
import re
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import TypeVar

import rasterio

from rselm.errors import InputError, without_secrets
from rselm.gis.locations import shown
from rselm.gis.signing import forget_tokens, signed

Value = TypeVar("Value")

ATTEMPTS = 4
PAUSE = 0.25  # Seconds before the second attempt. Each further pause is longer.
_STATUS = re.compile(r"HTTP (?:response|error) code: ([45]\d\d)")
_REMEDIES = {
    HTTPStatus.UNAUTHORIZED: "It needs a login or a signed URL.",
    HTTPStatus.FORBIDDEN: "Check that you may read it, and that the URL's signature is current.",
    HTTPStatus.NOT_FOUND: "Check the URL.",
}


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

    try:
        with urllib.request.urlopen(signed(url), timeout=60) as response:
            return response.read(most_bytes)
    except urllib.error.HTTPError as error:
        raise _refusal(url, error.code) from None
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", type(error).__name__)
        raise InputError(f"Cannot read {shown(url)} ({cause}). Check the connection.") from None


def is_remote(path: str) -> bool:
    return re.search(r"^\w{2,}://|/vsi(curl|s3|gs|az|adls|oss|swift)", path) is not None


def retried(url: str, fetch: Callable[[], Value], errors: tuple[type[Exception], ...]) -> Value:
    """Call ``fetch`` until it raises none of ``errors``. Raise its last error if it never does."""
    attempt, log, logger = 1, _StatusLog(), logging.getLogger("rasterio")
    logger.addHandler(log)
    try:
        while True:
            # By default GDAL retries, and so logs, only a few statuses.
            with rasterio.Env(**({"GDAL_HTTP_RETRY_CODES": "ALL"} if attempt > 1 else {})):
                try:
                    return fetch()
                except errors as error:
                    status, log.text = _STATUS.search(f"{error} {log.text}"), ""
                    if status and not (status[1] == "403" and attempt < 3 and forget_tokens(url)):
                        raise _refusal(url, int(status[1])) from None
                    if attempt == ATTEMPTS:
                        raise
            time.sleep(PAUSE * attempt)
            attempt += 1
    finally:
        logger.removeHandler(log)


def _refusal(url: str, status: int) -> InputError:
    phrase = f" ({HTTPStatus(status).phrase})" if status in list(HTTPStatus) else ""
    remedy = "Try again later." if status >= 500 or status == 429 else "Check the URL."
    return InputError(
        f"Cannot read {shown(url)}: the server answered with HTTP status {status}{phrase}. "
        f"{_REMEDIES.get(status, remedy)}"  # type: ignore[call-overload]
    )
