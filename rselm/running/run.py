"""What every step of a command needs: options, remarks, threads, open files and progress."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from rselm.core.arguments import Progress
from rselm.core.command import Command, Options
from rselm.core.messages import Remarks
from rselm.core.options.running import ThreadOptions, WriteOptions
from rselm.errors import OptionError
from rselm.gis.rasters import gdal_session
from rselm.gis.reading import Rasters
from rselm.running.command_line import settings_of
from rselm.running.outputs import Outputs, Stage
from rselm.running.process_settings import process_settings
from rselm.running.stopping import stop_if_asked

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Run:
    options: Options
    remarks: Remarks
    rasters: Rasters
    pool: ThreadPoolExecutor
    progress: Progress | None
    span: tuple[float, float] = (0.0, 1.0)

    @property
    def threads(self) -> int:
        return self.options[ThreadOptions].threads

    def part(self, start: float, end: float) -> "Run":
        """The same run, for a step that covers this range, within 0 to 1, of its progress."""
        low, high = self.span
        return replace(self, span=(low + start * (high - low), low + end * (high - low)))

    def tell(self, done: float, step: str) -> None:
        """Report the share of this step that is done."""
        stop_if_asked()
        if self.progress:
            self.progress(self.span[0] + done * (self.span[1] - self.span[0]), step)

    def track(self, items: Sequence[Item], step: str) -> Iterator[Item]:
        """Yield the items, and report progress before each."""
        for done, item in enumerate(items):
            self.tell(done / len(items), step)
            yield item

    def map(
        self, work: Callable[[Item], Outcome], items: Iterable[Item]
    ) -> Generator[Outcome, None, None]:
        """Apply ``work`` on all threads, in order. Few results wait, so memory is bounded."""
        pending: deque[Future[Outcome]] = deque()

        def next_result() -> Outcome:
            stop_if_asked()
            return pending.popleft().result()

        for item in items:
            pending.append(self.pool.submit(work, item))
            if len(pending) > 2 * self.threads + 2:
                yield next_result()
        while pending:
            yield next_result()

    def check_outputs(self, outputs: Outputs, inputs: Iterable[str]) -> None:
        """Refuse now what `writing` would refuse, before any slow work."""
        outputs.check(self._files_read(inputs), self.options[WriteOptions].overwrite)

    def writing(self, outputs: Outputs, inputs: Iterable[str]) -> AbstractContextManager[Stage]:
        """Stage the outputs. None of them can be one of ``inputs``, or a file in an option."""
        overwrite = self.options[WriteOptions].overwrite
        return outputs.staging(self._files_read(inputs), overwrite, self.remarks)

    def _files_read(self, inputs: Iterable[str]) -> list[str]:
        return [*inputs, *self.options.input_files()]

    def settings(self) -> dict[str, Any]:
        return settings_of(self.options)


@contextmanager
def running(command: Command, parameters: Mapping[str, Any]) -> Iterator[Run]:
    """Start a run. ``parameters`` holds the command's options and ``progress``, among others."""
    options, progress = Options(command, command.options_among(parameters)), parameters["progress"]
    if progress is not None and not callable(progress):
        raise OptionError("progress must be a function of the share done and the step's name.")
    with process_settings(), gdal_session(), Rasters() as rasters:
        pool = ThreadPoolExecutor(options[ThreadOptions].threads)
        try:
            run = Run(options, Remarks(), rasters, pool, progress)
            yield run
        finally:
            # The threads must stop before the files that they read are closed.
            pool.shutdown(cancel_futures=True)
    run.tell(1.0, "Done")
