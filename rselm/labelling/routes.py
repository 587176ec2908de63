"""The page's files and requests, and the guard that lets nobody else at them."""

import secrets
from collections.abc import Callable
from concurrent.futures import CancelledError
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import flask
import msgspec
import numpy as np

from rselm.errors import OutputError, RselmError
from rselm.labelling.requests import AnyEdit, Picture, Question
from rselm.labelling.viewing import Viewing

if TYPE_CHECKING:
    from rselm.labelling.session import Session

LARGEST_REQUEST = 1 << 20
# Windows' registry can hold wrong types for these, and browsers refuse a script of another type.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",  # A link to a web map must not carry the secret there.
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'",
}
# A report has its scripts within it. The sandbox keeps them away from the labels.
_REPORT_POLICY = "sandbox allow-scripts allow-modals; default-src data: 'unsafe-inline'"


def make_app(
    viewing: Viewing, session: Callable[[], "Session"], secret: str, port: int, close: Any
) -> flask.Flask:
    """``session`` waits until the labels are open, and ``close`` stops the server."""
    app = flask.Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST
    page = flask.Blueprint("page", __name__, url_prefix=f"/{secret}")
    files = {item.name: item for item in (resources.files(__package__) / "page").iterdir()}
    hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
    folder = Path.cwd()

    @app.before_request
    def guard() -> Any:
        """Another site can reach this port through the browser, or under a name of its own."""
        headers, given = flask.request.headers, flask.request.path[1:].partition("/")[0]
        origin = f"http://{headers.get('Host')}"
        is_own = headers.get("Host") in hosts and headers.get("Origin", origin) == origin
        if not is_own or not secrets.compare_digest(given.encode(), secret.encode()):
            text = "Open the address that rselm label printed, with its secret."
            return flask.Response(text, 403, mimetype="text/plain")
        return None

    @app.before_request
    def stay_in_folder() -> None:
        """A notebook can change its folder, where the same relative paths name other files."""
        if flask.request.method == "POST" and Path.cwd() != folder:
            raise OutputError(f"The page waits until Python's working folder is {folder} again.")

    @app.after_request
    def secure(response: flask.Response) -> flask.Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    @app.errorhandler(RselmError)
    @app.errorhandler(msgspec.DecodeError)
    @app.errorhandler(CancelledError)
    def refuse(error: Exception) -> Any:
        """The page sends an edit again after a 503, and drops it after any other refusal."""
        status = 503 if isinstance(error, OutputError) else 409
        if isinstance(error, msgspec.DecodeError):
            status = 400
        return _json({"error": str(error)}), status

    @page.get("/")
    @page.get("/<name>")
    def file(name: str = "index.html") -> flask.Response:
        if name not in files:
            flask.abort(404)
        return flask.Response(files[name].read_bytes(), mimetype=_TYPES[Path(name).suffix])

    @page.get("/report/<any(report_html, assessment):key>")
    def report(key: str) -> flask.Response:
        try:
            content = Path(session().finishing.outputs()[key]).read_bytes()
        except (KeyError, OSError):
            flask.abort(404)
        return flask.Response(content, headers={"Content-Security-Policy": _REPORT_POLICY})

    def with_missing(drawn: tuple[np.ndarray, int]) -> tuple[np.ndarray, dict[str, Any]]:
        return drawn[0], {"missing": drawn[1]}

    pictures: dict[str, Callable[[Picture], tuple[np.ndarray, dict[str, Any]]]] = {
        "scene": lambda asked: with_missing(viewing.scene_picture(asked)),
        "background": lambda asked: with_missing(viewing.background_picture(asked)),
        "labels": lambda asked: session().labels_picture(asked),
        "map": lambda asked: session().map_picture(asked),
        "doubt": lambda asked: session().map_picture(asked, is_doubt=True),
        "clusters": lambda asked: session().clusters_picture(asked),
    }

    @page.post(f"/picture/<any({', '.join(pictures)}):name>")
    def picture(name: str) -> flask.Response:
        """The answer is the length of some JSON, that JSON, and then the bytes of an array."""
        array, about = pictures[name](_body(Picture))
        text = msgspec.json.encode(about)
        text += b" " * (-len(text) % 4)  # The page reads an array of numbers in place.
        parts = [len(text).to_bytes(4, "little") + text, array.tobytes()]
        length = {"Content-Length": str(sum(map(len, parts)))}
        return flask.Response(parts, mimetype="application/octet-stream", headers=length)

    questions: dict[str, Callable[[Question], Any]] = {
        "about": lambda _: viewing.about(),
        "pixel": lambda asked: viewing.pixel(asked.place),
        "state": lambda _: session().state(),
        "mapped": lambda asked: session().mapped_class(asked),
        "wand": lambda asked: session().wand_preview(asked),
        "next": lambda asked: session().suggestion(asked),
        "review": lambda _: session().review(),
        "points": lambda _: session().points(),
        "finish": lambda asked: session().make_map(asked),
        "sample": lambda asked: session().finishing.draw_points(asked.size),
        "assess": lambda _: session().finishing.assess(),
        "cancel": lambda _: session().finishing.cancel(),
        "close": lambda _: close(),
    }

    @page.post(f"/ask/<any({', '.join(questions)}):name>")
    def ask(name: str) -> flask.Response:
        return _json(questions[name](_body(Question)))

    @page.post("/edit")
    def edit() -> flask.Response:
        return _json(session().edit(_body(AnyEdit)))

    app.register_blueprint(page)
    return app


def _body(kind: Any) -> Any:
    try:
        return msgspec.json.decode(flask.request.get_data(), type=kind)
    except (UnicodeError, RecursionError):
        flask.abort(400)


def _json(value: Any) -> flask.Response:
    return flask.Response(msgspec.json.encode(value), mimetype="application/json")
