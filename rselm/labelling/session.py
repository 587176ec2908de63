"""The labels, the model and the jobs of one page, and the answers that the page gets of them."""

import os
from collections import deque
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from rselm.base import limits
from rselm.base.class_names import NONE_OF_THESE
from rselm.errors import InputError, OutputError
from rselm.gis.grid import Window
from rselm.labelling import requests, strokes
from rselm.labelling.checking import CANNOT_TELL, PointCheck, is_points_file
from rselm.labelling.editor import Editor, most_labelled
from rselm.labelling.finishing import Finishing
from rselm.labelling.live_clusters import LiveClusters
from rselm.labelling.live_labels import LiveReader
from rselm.labelling.live_model import LiveModel
from rselm.labelling.outcomes import describe_assessment, describe_map
from rselm.labelling.pyramid import View
from rselm.labelling.starting import open_label_file
from rselm.labelling.viewing import Viewing
from rselm.model.classes import Classes
from rselm.options import commands
from rselm.options.command_row import Command
from rselm.running.run import Run
from rselm.scenes.scene import VALID

Drawn = tuple[np.ndarray, dict[str, Any]]  # An array for the page, and what it needs to read it.


class Session:
    def __init__(
        self,
        run: Run,
        tester: Run,
        table: Mapping[str, Command],
        options: commands.Label,
        viewing: Viewing,
        path: Path,
        given: Any,
    ) -> None:
        """The labels are saved to ``path``. ``given`` has any others, or validation points."""
        scene, pyramid = viewing.scene, viewing.pyramid
        self._run, self._viewing, self._grid = run, viewing, scene.grid
        source = Path(given).expanduser() if isinstance(given, str | os.PathLike) else None
        check = PointCheck(source, scene.grid) if source and is_points_file(source) else None
        self.editor = Editor(
            open_label_file(run, options, scene, path, None if check else given), scene
        )
        self.finishing = Finishing(table, options, scene, path)
        self.finishing.check, self._starts_with_check = check, check is not None
        if not check:
            self.finishing.resume_check()
        self._reader = LiveReader(pyramid.as_scene(), 2 * most_labelled(scene))
        self.live = LiveModel(run, tester, pyramid, self._reader)
        self._clusters = LiveClusters(run, pyramid, self._reader.scene)
        self._serials, self._edit_ids, self._edits_begun = count(), deque[str](maxlen=1000), 0

    def state(self) -> dict[str, Any]:
        with self.editor.lock:
            now, serial = self.editor.current(), next(self._serials)
        labels, file, finishing = now.labels, self.editor.file, self.finishing
        job = finishing.job  # This is read first, since a job ends after it has set its result.
        return {
            "serial": serial,
            "revision": now.revision,
            "file": str(file.path),
            "classes": [
                vars(item) | labels.counts.get(item.code, {"pixels": 0, "places": 0})
                for item in now.legend
            ],
            "canUndo": bool(file.done),
            "canRedo": bool(file.undone),
            "hasOverview": self._viewing.pyramid.has_overview,
            "isSmoothed": self.live.is_smoothed,
            "job": job,
            "jobError": finishing.error,
            "map": finishing.mapped and describe_map(finishing.mapped, now.legend.names),
            "mappedFrom": finishing.mapped_from,
            "points": finishing.check and str(finishing.check.path),
            "pointsMap": finishing.check and str(finishing.check.map or "their map"),
            "startsWithCheck": self._starts_with_check,
            "assessment": finishing.assessed
            and describe_assessment(finishing.assessed, finishing.untold),
        }

    def edit(self, edit: requests.AnyEdit) -> dict[str, Any]:
        """Save an edit, and return the state after it."""
        self._edits_begun += 1
        with self.editor.lock:
            if self.finishing.job:  # GDAL's SQLite would not see the locks of Python's.
                raise OutputError("The file is being read. This is saved as soon as that ends.")
            if edit.id not in self._edit_ids:
                self._apply(edit)
                self._edit_ids.append(edit.id)
        return self.state()

    def make_map(self, asked: requests.Question) -> None:
        with self.editor.lock:
            now = self.editor.current()
            if not len(now.labels.pixel_ids):
                raise InputError("Label some pixels first.")
            threshold = asked.threshold if len(now.labels.legend) == 1 else None
            self.finishing.make_map(now.revision, threshold)

    def labels_picture(self, asked: requests.Picture) -> Drawn:
        now = self.editor.current()
        return now.labels.runs(self._viewing.view(asked)).astype("<i4"), {"revision": now.revision}

    def map_picture(self, asked: requests.Picture, is_doubt: bool = False) -> Drawn:
        now, view = self.editor.current(), self._viewing.view(asked)
        model = self.live.model(now.labels, asked.threshold)
        assert isinstance(model.target, Classes)
        plane, missing = self.live.draw(model, view, asked.seconds, is_doubt)
        about = {"revision": now.revision, "classes": model.target.legend.classes}
        return plane, about | {"missing": missing}

    def clusters_picture(self, asked: requests.Picture) -> Drawn:
        plane, missing = self._clusters.draw(
            asked.clusters, self._viewing.view(asked), asked.seconds
        )
        classes = self._clusters.fitted(asked.clusters).legend.classes
        return plane, {"missing": missing, "classes": classes}

    def wand_preview(self, asked: requests.Question) -> dict[str, Any]:
        pixel_ids = strokes.grown(
            asked.place, asked.tolerance, self._viewing.pyramid, self.live.guide
        )
        return {"pixels": np.column_stack(np.divmod(pixel_ids, self._grid.width)[::-1]).tolist()}

    def mapped_class(self, asked: requests.Question) -> str | None:
        """The class of one pixel, as the full map has it."""
        model = self.live.model(self.editor.current().labels, asked.threshold)
        assert isinstance(model.target, Classes)
        window = Window.around([*asked.place, *asked.place])
        position = self.live.draw(model, View(window, 1), 60, is_doubt=False)[0].item()
        return dict(enumerate(model.target.legend.names)).get(position)

    def suggestion(self, asked: requests.Question) -> dict[str, Any]:
        labels = self.editor.current().labels
        return self.live.suggestion(self.live.model(labels, asked.threshold), labels, asked.rank)

    def review(self) -> dict[str, Any]:
        """How the labels fare when they are held out. A new edit cancels this."""
        now, begun = self.editor.current(), self._edits_begun
        findings = self.live.test(now.labels, lambda: self._edits_begun != begun).findings
        main, suspects = findings["methods"][0], findings["diagnostics"].suspect_patches
        codes = [item.code for item in findings["classes"] if item.labelled_pixels]
        return {
            "revision": now.revision,
            "accuracy": main.overall_accuracy,
            "found": dict(zip(codes, main.producers_accuracy, strict=False)),
            "right": dict(zip(codes, main.users_accuracy, strict=False)),
            "suspectCount": findings["diagnostics"].suspect_count,
            "suspects": [
                {
                    "place": np.floor(self._grid.to_pixels(np.array([[it.x, it.y]])))[0].tolist(),
                    "labelled": it.labelled_as,
                    "mapped": it.mapped_as,
                }
                for it in suspects
            ],
        }

    def points(self) -> dict[str, Any]:
        check = self._check()
        others = {"cannotTell": CANNOT_TELL, "noneOfThese": NONE_OF_THESE}
        return {"points": check.points(), "classes": check.legend.classes} | others

    def _check(self) -> PointCheck:
        if not self.finishing.check:
            raise InputError("There are no validation points.")
        return self.finishing.check

    def _apply(self, edit: requests.AnyEdit) -> None:
        editor, grid = self.editor, self._grid
        match edit:
            case requests.Brush(path, width, None):
                if len(pixel_ids := strokes.brushed(path, width, grid)):
                    editor.paint([pixel_ids], None)
            case requests.Brush(path, width, code):
                editor.paint([self._usable(strokes.brushed(path, width, grid))], code)
            case requests.Polygon(path, code):
                editor.paint([self._usable(strokes.enclosed(path, grid))], code)
            case requests.Wand(place, tolerance, code):
                pixel_ids = strokes.grown(place, tolerance, self._viewing.pyramid, self.live.guide)
                editor.paint([self._usable(pixel_ids)], code)
            case requests.Cluster(place, clusters, code):
                groups = self._clusters.places_like(
                    clusters, place, editor.current().labels.pixel_ids
                )
                editor.paint(list(map(self._usable, groups or [np.zeros(0, "int64")])), code)
            case requests.Add(name):
                editor.add_class(name)
            case requests.Change(code, name, colour):
                editor.change_class(code, name, colour)
            case requests.Remove(code, heir):
                editor.remove_class(code, heir)
            case requests.Undo():
                editor.undo()
            case requests.Redo():
                editor.redo()
            case requests.Answer(feature, place, answer):
                self._check().answer(feature, place and list(place), answer)

    def _usable(self, pixel_ids: np.ndarray) -> np.ndarray:
        """Those of the pixels that can train. Nobody can see what lies under a cloud."""
        most = most_labelled(self._viewing.scene)
        limits.require_at_most(len(pixel_ids), most, "Labelled pixels", "Label a smaller place.")
        usable = pixel_ids[self._reader.statuses(self._run, pixel_ids) == VALID]
        if not len(usable):
            raise InputError("Nothing was labelled, since the scene has no clear pixel there.")
        return usable
