"""Sign the URLs of Planetary Computer's assets, with its own package."""

import datetime
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

from rselm.base.optional_packages import missing_extra
from rselm.errors import InputError
from rselm.gis.locations import shown

STORAGE_DOMAIN = ".blob.core.windows.net"
_MARGIN = datetime.timedelta(seconds=60)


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
