"""The default model of the current labels: its map of any view, and its test."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from rselm.accuracy.whole_map import margins
from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.features import edges
from rselm.features.box_filter import trim
from rselm.features.edges import Guide
from rselm.gis.grid import Window
from rselm.labelling.live_labels import LiveLabels, LiveReader
from rselm.labelling.pyramid import Pyramid, View
from rselm.learners.elm.predictor import compile_early
from rselm.mapping.sinks.suggestions import SIDE, LabelSuggestions
from rselm.mapping.streaming import WindowData
from rselm.model.classes import Classes
from rselm.model.model import Model
from rselm.model.one_class import OneClass
from rselm.model.pipeline import Pipeline
from rselm.model.steps import EdgeSmoothing
from rselm.options.commands import Classify
from rselm.running.run import Run
from rselm.scenes.scene import VALID, Block
from rselm.training.choose_pipeline import class_pipeline
from rselm.training.classes.background import read_background
from rselm.training.classes.fitting import fit
from rselm.training.classes.samples import ClassSamples, sample
from rselm.training.classes.validation import ClassEvaluation, validate
from rselm.training.inputs import Inputs

PART = (256, 1024)  # A view is mapped in parts of this shape, on all threads.
SURE_MARGIN = 0.8  # A pixel whose best score leads by this much is in no doubt.


class LiveModel:
    """``tester`` is a run with its own thread, so that a test never holds up the map."""

    def __init__(self, run: Run, tester: Run, pyramid: Pyramid, reader: LiveReader) -> None:
        self._run, self._tester, self._pyramid, self._reader = run, tester, pyramid, reader
        self._options: Any = Classify(None, None)  # type: ignore[arg-type]
        self._fitting, self._testing = threading.Lock(), threading.Lock()
        self._fitted: tuple[LiveLabels, ClassSamples, Model] | None = None
        self._tested: tuple[LiveLabels, ClassEvaluation] | None = None
        self._block: tuple[View, Block] | None = None
        # Only a test can tell that smoothing harms. Its last verdict holds until the next one.
        self.is_smoothed = True

    @cached_property
    def pipeline(self) -> Pipeline:
        return class_pipeline(self._run, [self._reader.scene], self._options)

    @property
    def guide(self) -> Guide:
        return next(step.guide for step in self.pipeline.steps if isinstance(step, EdgeSmoothing))

    def prepare(self, is_closing: Callable[[], bool]) -> None:
        """Do now what the first stroke would otherwise wait for, as it has only one class."""
        scene, options = self._reader.scene, self._options
        compile_early(options.activation, scene.dtype)
        edges.compile_early(scene.dtype)
        read_background(self._cancellable(is_closing), [scene], self.pipeline, options.seed)

    def model(self, labels: LiveLabels, threshold: float | None = None) -> Model:
        model = self._fit(labels)[1]
        if isinstance(target := model.target, OneClass):
            return replace(model, target=replace(target, threshold=threshold or target.threshold))
        return model if self.is_smoothed else replace(model, pipeline=model.pipeline.smoothed(1))

    def test(self, labels: LiveLabels, is_outdated: Callable[[], bool]) -> ClassEvaluation:
        """The test that classify makes. It raises CancelledError once it is outdated."""
        samples = self._fit(labels)[0]
        with self._testing:
            if not self._tested or self._tested[0] is not labels:
                run = self._cancellable(is_outdated)
                self._tested = labels, validate(run, samples, self._options)
                self.is_smoothed = self._tested[1].model.pipeline.smooth is None
            return self._tested[1]

    def draw(
        self, model: Model, view: View, seconds: float, is_doubt: bool
    ) -> tuple[np.ndarray, int]:
        """Each cell's position in the legend or its doubt up to 254, and the missing tiles."""
        plane = np.empty(view.cells.shape, "uint8")

        def put(part: Window, scores: np.ndarray, valid: np.ndarray) -> None:
            if is_doubt:
                doubt = (1 - margins(scores) / SURE_MARGIN).clip(0, 1)
                plane[part.within(view.cells)] = np.where(valid, 254 * doubt, 255)
            else:
                plane[part.within(view.cells)] = model.target.decode(scores, valid)

        return plane, self._score(model, view, seconds, put)

    def suggestion(self, model: Model, labels: LiveLabels, rank: int) -> dict[str, Any]:
        """The place of this rank among those where a label would teach the model most."""
        assert isinstance(model.target, Classes)
        view = self._pyramid.whole(min(SIDE**2, self._pyramid.most_cells))
        width, legend = view.cells.right, model.target.legend
        sink = LabelSuggestions(view.cells, width, model.target, model.main_method)

        def add(part: Window, scores: np.ndarray, valid: np.ndarray) -> None:
            sink.add(part, sink.extract(WindowData(part, scores=scores, valid=valid)))

        self._score(model, view, 2, add)
        labelled = labels.rows // view.step * width + labels.columns // view.step
        if not len((chosen := sink.choose(labelled, rank + 1)).mapped):
            raise InputError("Every pixel has a label.")
        row, column = divmod(int(chosen.pixel_ids[-1]), width)
        classes = [legend.classes[at[-1]].name for at in (chosen.mapped, chosen.second)]
        return {"place": [column * view.step, row * view.step], "classes": classes}

    def _cancellable(self, is_cancelled: Callable[[], bool]) -> Run:
        def progress(*_: object) -> None:
            if is_cancelled():
                raise CancelledError

        return replace(self._tester, progress=progress, remarks=Remarks())

    def _score(
        self,
        model: Model,
        view: View,
        seconds: float,
        use: Callable[[Window, np.ndarray, np.ndarray], None],
    ) -> int:
        halo, missing = model.pipeline.halo, 0
        grown, last = View(view.cells.grown(halo), view.step), self._block
        if last and last[0] == grown:  # Between strokes, the view mostly stays the same.
            block = last[1]
        else:
            block, missing = self._pyramid.read(grown, seconds)
            self._block = last if missing or view.cells.size == 1 else (grown, block)

        def score(part: Window) -> None:
            index = part.grown(halo).within(grown.cells)
            piece = Block(np.ascontiguousarray(block.values[index]), block.status[index])
            use(part, model.predict(piece), trim(piece.status, halo) == VALID)

        corner = view.cells.top, view.cells.left
        parts = Window(0, 0, *view.cells.shape).split(PART)
        list(self._run.map(score, (part.moved(*corner) for part in parts)))
        return missing

    def _fit(self, labels: LiveLabels) -> tuple[ClassSamples, Model]:
        with self._fitting:
            if not self._fitted or self._fitted[0] is not labels:
                if not len(labels.pixel_ids):
                    raise InputError("Label some pixels first.")
                run, options = replace(self._run, remarks=Remarks()), self._options
                self._reader.statuses(run, labels.pixel_ids)
                inputs = Inputs([self._reader.scene], [labels], None, options)
                samples = sample(run, inputs, self.pipeline, options, [self._reader])  # type: ignore[arg-type]
                if samples.background:  # The threshold of one class comes from its test.
                    self._tested = labels, validate(run, samples, options)
                    self._fitted = labels, samples, self._tested[1].model
                else:
                    self._fitted = labels, samples, fit(run, samples, options)
            return self._fitted[1:]
