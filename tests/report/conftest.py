import base64
import io
import re
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="module")
def tabs(browser):
    """Opening a tab takes longer than most tests, so those with the same options share one."""
    faults = []

    def note_request(request):
        is_own = request.is_navigation_request() and request.url.startswith("file:")
        if not (is_own or request.url.startswith("data:")):
            faults.append(request.url)

    @cache
    def tab(**options):
        page = browser.new_page(offline=True, **options)
        page.set_default_timeout(10_000)
        page.on("request", note_request)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        return page

    return tab, faults


@pytest.fixture
def visit(tabs):
    """Open a report. The test fails if the page asks for anything, or has an error or a dialog."""
    (tab, faults), visits = tabs, count()
    faults.clear()

    def open_page(path, width=1000, height=640, **options):
        page = tab(**options)
        page.set_viewport_size({"width": width, "height": height})
        page.emulate_media(media="screen")
        # With the same address, the browser would restore the last test's scroll position.
        page.goto(f"{Path(path).absolute().as_uri()}?{Path.cwd().name}-{next(visits)}")
        return page

    yield open_page
    assert not faults


@pytest.fixture
def layer():
    """Decode the picture of the layer with this name, as rows x columns x RGBA."""

    def decode(path, name):
        pattern = rf'data-name="{name}"[^>]*>\s*<image[^>]*base64,([^"]+)'
        content = base64.b64decode(re.search(pattern, Path(path).read_text("utf-8"))[1])
        return np.array(Image.open(io.BytesIO(content)).convert("RGBA"))

    return decode
