"""Stop a command on Ctrl-C or SIGTERM, at a point where it can clean up.

Python's own handler raises KeyboardInterrupt wherever the main thread happens to be. Inside a
lock's bookkeeping, that causes another error or a deadlock. Inside a finaliser or a callback from
GDAL, it is printed and ignored, and the run goes on. So the handler here only notes the request,
and the run looks for it between its pieces of work.
"""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from queue import SimpleQueue

from rselm.errors import RselmError

# A run that reaches no safe point in this time, such as one that waits for a server, is
# interrupted where it is.
GRACE_SECONDS = 1.0


class _StopRequest:
    def __init__(self) -> None:
        self.deadline: float | None = None  # It is set by the first signal.
        self.is_settled = False  # The run is already cleaning up, or it has ended.
        # Unlike an Event, a SimpleQueue is safe to use in a signal handler.
        self.signals: SimpleQueue[int | None] = SimpleQueue()

    def on_signal(self, number: int, _frame: object) -> None:
        """Note a request to stop. Early repeats are ignored, since ``timeout`` signals twice."""
        if self.deadline is None:
            self.deadline = time.monotonic() + GRACE_SECONDS
            self.signals.put(number)
        elif time.monotonic() >= self.deadline:
            raise KeyboardInterrupt

    def repeat_when_overdue(self) -> None:
        number = self.signals.get()
        if number is None or self.deadline is None:
            return
        while (left := self.deadline - time.monotonic()) > 0:
            time.sleep(left)
        if self.is_settled:
            return
        if sys.platform == "win32":
            signal.raise_signal(number)
        else:  # A waiting thread wakes only for a signal that is sent to it.
            signal.pthread_kill(threading.main_thread().ident or 0, number)


_request: _StopRequest | None = None


def stop_if_asked() -> None:
    """Stop here if the command line got a signal. In a Python program, this does nothing."""
    if _request and _request.deadline is not None:
        _request.is_settled = True
        raise KeyboardInterrupt


@contextmanager
def stopping_safely() -> Iterator[None]:
    """Within the block, a signal that would raise KeyboardInterrupt waits for a safe point."""
    global _request
    _request = request = _StopRequest()
    threading.Thread(target=request.repeat_when_overdue, daemon=True).start()
    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            # A job that a shell has put in the background must go on ignoring Ctrl-C.
            if signal.getsignal(number) is signal.default_int_handler:
                stack.callback(signal.signal, number, signal.signal(number, request.on_signal))
        try:
            yield
        except RselmError:
            raise
        except Exception:
            stop_if_asked()  # A library can turn an overdue interruption into an error of its own.
            raise
        finally:
            _request, request.is_settled = None, True
            request.signals.put(None)
