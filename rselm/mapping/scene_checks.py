"""Tell what was masked in a scene, while its windows pass on their way to other sinks."""

from collections.abc import Sequence
from dataclasses import replace

from rselm.base.messages import Remarks
from rselm.mapping.sinks.clear_counts import ClearCounts
from rselm.mapping.sinks.mask_summary import FillCheck, StatusCounts
from rselm.mapping.sources import SceneWindows
from rselm.mapping.streaming import Sink, stream
from rselm.results import SceneSummary
from rselm.running.run import Run
from rselm.scenes.scene import Scene


class SceneChecks:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._statuses = scene, StatusCounts(scene)
        self.fill, self.clear_counts = FillCheck(scene), ClearCounts(scene)
        self.sinks: list[Sink] = [self._statuses, self.fill, self.clear_counts]

    def summary(self, remarks: Remarks) -> SceneSummary:
        summary = self._scene.summary(self._statuses.report(remarks))
        self.fill.report(remarks)
        return replace(summary, sources=self.clear_counts.report(remarks))


def read_scene(run: Run, scene: Scene, step: str, sinks: Sequence[Sink] = ()) -> SceneSummary:
    """Pass the whole scene to ``sinks``, without a model."""
    checks = SceneChecks(scene)
    stream(run, SceneWindows(scene), [*checks.sinks, *sinks], step)
    return checks.summary(run.remarks)
