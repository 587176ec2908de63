import base64
import io
import os
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

CHROMIUM = Path("/usr/bin/chromium")
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def browser():
    """It stops with each module, since its event loop would get in the way of Dask's."""
    if not CHROMIUM.exists():
        if os.environ.get("RSELM_REQUIRE_CHROMIUM"):
            pytest.fail(f"{CHROMIUM} is missing")
        pytest.skip(f"{CHROMIUM} is missing; install Debian's package chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Open a report. The test fails if the page asks for anything, or has an error or a dialog."""
    contexts, faults = [], []

    def open_page(path, width=1000, height=640, **options):
        size, uri = {"width": width, "height": height}, Path(path).absolute().as_uri()
        contexts.append(browser.new_context(viewport=size, offline=True, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(10_000)
        page.on("request", lambda r: r.url.startswith(("data:", uri)) or faults.append(r.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.goto(uri)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def layer():
    """Decode the picture of the layer with this name, as rows x columns x RGBA."""

    def decode(path, name):
        pattern = rf'data-name="{name}"[^>]*>\s*<image[^>]*base64,([^"]+)'
        content = base64.b64decode(re.search(pattern, Path(path).read_text("utf-8"))[1])
        return np.array(Image.open(io.BytesIO(content)).convert("RGBA"))

    return decode
