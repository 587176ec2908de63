"""Serve the page on this machine, on a thread of its own, until it is closed."""

import logging
import secrets
import socket
import threading
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import waitress
from waitress import wasyncore

from rselm.base.messages import Remarks
from rselm.errors import OptionError
from rselm.gis.fingerprint import stamp_of
from rselm.labelling.label_path import label_path
from rselm.labelling.routes import LARGEST_REQUEST, make_app
from rselm.labelling.viewing import Viewing
from rselm.options import commands
from rselm.options.command_row import Command
from rselm.running.run import Run, running

if TYPE_CHECKING:
    from rselm.labelling.session import Session

HOST = "127.0.0.1"
# A browser makes up to six requests at once. Nothing is put on the disk, which can be full.
_SETTINGS: dict[str, Any] = {
    "threads": 6,
    "max_request_body_size": LARGEST_REQUEST,
    "max_request_header_size": 1 << 16,
    "inbuf_overflow": 2 * LARGEST_REQUEST,
    "outbuf_overflow": 1 << 30,
    "ident": "rselm",
}


class Server:
    """It raises at once if the scene, the labels or the port cannot be used."""

    address: str  # It holds the secret.
    remarks: Remarks
    path: Path  # The file that takes the labels.
    points: Path | None = None  # The validation points, if it was started to label those.
    session: Future["Session"]

    def __init__(self, table: Mapping[str, Command], options: commands.Label) -> None:
        self._closing, self._ready = threading.Event(), Future[None]()
        self.ended = Future[None]()
        threading.Thread(target=self._live, args=(table, options), daemon=True).start()
        try:
            self._ready.result()
        except KeyboardInterrupt:
            self._closing.set()
            raise

    def outputs(self) -> dict[str, str]:
        """The files that the page has written."""
        is_used = self.path.exists() and not (self.points and self._stamp == stamp_of(self.path))
        labels = {"labels": str(self.path)} if is_used else {}
        return labels | self.session.result().finishing.outputs()

    def stop(self) -> None:
        """Return once the last edit is saved, and any job is cancelled."""
        self._closing.set()
        self.ended.result()

    def wait(self) -> None:
        """Return once the page's button or Ctrl-C has closed the server."""
        with suppress(KeyboardInterrupt):
            while not self._closing.wait(0.2):  # Without a timeout, Windows ignores Ctrl-C.
                pass
        self.stop()

    def _live(self, table: Mapping[str, Command], options: commands.Label) -> None:
        try:
            with running(options.threads) as run, ExitStack() as stack:
                self._serve(run, stack, table, options)
        except BaseException as error:  # noqa: BLE001 (The caller's thread raises it.)
            (self.ended if self._ready.done() else self._ready).set_exception(error)
        else:
            self.ended.set_result(None)

    def _serve(
        self, run: Run, stack: ExitStack, table: Mapping[str, Command], options: commands.Label
    ) -> None:
        listener = stack.enter_context(_listening(options.port or 0))
        port, secret = listener.getsockname()[1], secrets.token_hex(16)
        self.address, self.remarks = f"http://{HOST}:{port}/{secret}/", run.remarks
        viewing = Viewing(run, options)
        self.path, given = label_path(options, run.remarks)
        tester = replace(run, threads=1, pool=stack.enter_context(ThreadPoolExecutor(1)))
        first_view = run.beside(lambda _: viewing.read_first_view())
        # Other labels or a legend can be refused, and that must happen before the page opens.
        can_fail = given is not None or options.legend is not None

        def open_session(_: Run) -> "Session":
            # Its libraries take a second to import, which the first picture should not wait for.
            wait([] if can_fail else [first_view])
            from rselm.labelling.session import Session

            return Session(run, tester, table, options, viewing, self.path, given)

        self.session = run.beside(open_session)
        if can_fail and (check := self.session.result().finishing.check):
            self.points, self._stamp = check.path, stamp_of(self.path)

        def read_the_rest(_: Run) -> None:
            self.session.result().live.prepare(self._closing.is_set)
            viewing.pyramid.load_overview(self._closing.is_set)

        stack.callback(self._end_work, run.beside(read_the_rest))
        app = make_app(viewing, self.session.result, secret, port, self._closing.set)
        channels: dict[int, Any] = {}
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns of every wait.
        server: Any = waitress.create_server(app, channels, sockets=[listener], **_SETTINGS)
        stack.callback(wasyncore.close_all, channels)
        stack.callback(server.task_dispatcher.shutdown, timeout=60)
        self._ready.set_result(None)
        while not self._closing.is_set():
            wasyncore.loop(0.1, map=channels, count=1)

    def _end_work(self, reading: Future[None]) -> None:
        self._closing.set()
        wait([reading])
        if not self.session.exception():
            self.session.result().finishing.cancel()


def _listening(port: int) -> socket.socket:
    listener = socket.socket()
    # On Windows, another program could otherwise bind the same port. Elsewhere, this lets a new
    # server have the port of one that has just ended.
    listener.setsockopt(
        socket.SOL_SOCKET, getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR), 1
    )
    try:
        listener.bind((HOST, port))
    except OSError as error:
        listener.close()
        raise OptionError(
            f"Cannot use port {port} ({error.strerror}). Choose another --port, or leave it out."
        ) from None
    return listener
