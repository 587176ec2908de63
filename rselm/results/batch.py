"""The result of ``batch``."""

from dataclasses import dataclass, field

from rselm.results.record import Record


@dataclass(frozen=True)
class JobResult:
    """The outcome of one job of a batch."""

    scene: str
    output: str
    status: str  # "done", "failed", or "skipped" if it was finished earlier and is unchanged.
    error: str | None = None
    report: str | None = None
    overall_accuracy: float | None = None
    kappa: float | None = None
    accuracy_of: str | None = None  # "scene", or "model" if the only figures are in ``training``.
    areas_ha: dict[str, float | None] = field(default_factory=dict)  # By class name.
    warnings: list[str] = field(default_factory=list)
    # A map of values has these instead. The errors are those of its first field.
    rmse: float | None = None
    r2: float | None = None
    means: dict[str, float | None] = field(default_factory=dict)  # Of the map, by field.
    # Where a model was applied: the overall_accuracy and kappa, or rmse and r2, of its training.
    training: dict[str, float | None] | None = None


@dataclass(frozen=True, repr=False)
class BatchResult(Record):
    """The outcome of every job of a batch, in the order given."""

    jobs: list[JobResult]
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]

    @property
    def failed(self) -> list[JobResult]:
        return [job for job in self.jobs if job.status == "failed"]

    @property
    def has_values(self) -> bool:
        return any(job.means for job in self.jobs)
