"""Read a whole scene without classifying it, and tell what was masked."""

from collections.abc import Sequence
from dataclasses import replace

from rselm.core.results import SceneSummary
from rselm.mapping.sinks.mask_summary import FillCheck, StatusCounts
from rselm.mapping.sinks.observations import Observations
from rselm.mapping.sources import SceneWindows
from rselm.mapping.streaming import Sink, stream
from rselm.running.run import Run
from rselm.scenes.scene import Scene


def survey_scene(run: Run, scene: Scene, step: str, sinks: Sequence[Sink] = ()) -> SceneSummary:
    """``sinks`` get every window too."""
    statuses, fill, observations = StatusCounts(scene), FillCheck(scene), Observations(scene)
    stream(run, SceneWindows(scene), [statuses, fill, observations, *sinks], step)
    summary = scene.summary(statuses.report(run.remarks))
    fill.report(run.remarks)
    return replace(summary, sources=observations.report(run.remarks))
