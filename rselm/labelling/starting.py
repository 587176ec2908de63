"""Start the file of labels, empty or with a copy of labels in any format."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np

from rselm.base import limits
from rselm.base.legend import NO_CLASS, Legend
from rselm.errors import InputError, OutputError
from rselm.gis.vectors.geopackage import descriptions
from rselm.gis.vectors.pixel_shapes import in_crs, outlines
from rselm.labelling.editor import most_labelled
from rselm.labelling.label_file import LabelFile
from rselm.labels.drawn_file import DRAWN_LAYER
from rselm.labels.labels import LabelRequest, Labels
from rselm.labels.open_labels import open_labels
from rselm.map_files.user_legend import read_legend
from rselm.options import commands
from rselm.running.run import Run
from rselm.scenes.scene import Scene

_TOO_MANY = "rselm classify takes them all. To edit a part of them, add --mask and --crop."


def open_label_file(
    run: Run, options: commands.Label, scene: Scene, path: Path, given: Any
) -> LabelFile:
    """The file at ``path``. It starts from the labels that are ``given``, if there are any."""
    user = read_legend(options.legend, run.remarks)
    if given is None:
        return LabelFile(path, scene.grid, user.legend if user else Legend((), own_codes=False))
    request = LabelRequest(given, options, legend=user, is_cropped=options.crop)
    labels = open_labels(request, scene.grid, run.remarks)
    _refuse_validation_points(labels, request)
    shapes, names, about = _as_polygons(run, labels, scene)
    file = LabelFile(path, scene.grid, labels.legend)
    if not path.exists():
        file.create(shapes, names, about)
        run.remarks.note(f"The labels were copied to {path}. {labels.name} is never changed.")
    elif descriptions(path).get(DRAWN_LAYER) == about:
        run.remarks.note(f"{path} started from these labels, so the work goes on in it.")
    else:
        raise OutputError(
            f"{path} exists, and did not start from {labels.name} as it is now. To go on with it, "
            "give it in place of those labels. To start anew, choose another -o."
        )
    return file


def _refuse_validation_points(labels: Labels, request: LabelRequest) -> None:
    if labels.has_stratum_field and not request.options.field:
        raise InputError(
            f"{labels.name} has a field stratum, as validation points do, and those must never "
            "train. To label them, give the GeoPackage that rselm points wrote. If they are "
            "training labels, name their class field with --field."
        )


def _as_polygons(run: Run, labels: Labels, scene: Scene) -> tuple[list[Any], list[str], str]:
    """The outlines and classes of exactly the pixels that classify would read, and a checksum."""
    shapes, names, pixels, checksum = list[Any](), list[str](), 0, 0
    labels.start()
    for window in scene.grid.window.split((1024, 1024)):
        if not (part := labels.read(window, run.rasters)):
            continue
        pixels += int(np.count_nonzero(is_labelled := part.classes != NO_CLASS))
        limits.require_at_most(pixels, most_labelled(scene), "Labelled pixels", _TOO_MANY)
        for outline, at in outlines(part.classes, is_labelled, part.window):
            shapes.append(in_crs(outline, scene.grid, None))
            names.append(labels.legend.classes[at].name)
            checksum = zlib.crc32(outline.wkb + names[-1].encode(), checksum)
            limits.require_at_most(len(shapes), limits.LIVE_SHAPES, "Labelled regions", _TOO_MANY)
    labels.finish(run.remarks)
    return shapes, names, f"It started from labels with the checksum {checksum:08x}."
