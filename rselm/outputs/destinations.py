"""The names of the files that each command writes."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rselm.base.messages import Remarks
from rselm.errors import OptionError
from rselm.gis.raster_file import is_own_output
from rselm.gis.rasters import RASTER_SUFFIXES
from rselm.map_files.beside import path_beside
from rselm.map_files.styles import derived_files, style_files
from rselm.model.files import SUFFIX
from rselm.options.methods import BEST, METHODS
from rselm.options.running import WriteOptions
from rselm.options.types import PathLike
from rselm.outputs.checksums import checksum_file
from rselm.outputs.files import Outputs, Stage, resolve_output, sibling
from rselm.scenes.finding.discovery import scene_stem

_REPORTS = {
    "confusion_csv": "confusion.csv",
    "report_html": "report.html",
    "report_json": "report.json",
}
GEOTIFF_SUFFIXES = (".tif", ".tiff", ".gtif")
FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
_TRANSITIONS = "transitions.csv"
_PROBABILITIES = ("confidence", "probabilities")
_ASKED_RASTERS = (*_PROBABILITIES, "interval", "unfamiliar")
# The keys of the rasters that a run can write beside its main map.
_FURTHER_RASTERS = (*_ASKED_RASTERS, *(f"map.{name}" for name in (*METHODS, BEST)))


@dataclass(frozen=True)
class Destination:
    """Where one run writes."""

    main: Path  # The other files are named after this one.
    named: dict[str, Path]  # By the keys of ``Result.outputs``.
    outputs: Outputs  # Every file, including the sidecars.

    @property
    def listed(self) -> dict[str, str]:
        return {key: str(path) for key, path in self.named.items()}

    def check(self, options: WriteOptions, inputs: Iterable[str]) -> None:
        """Refuse now what `writing` would refuse, before any slow work."""
        self.outputs.check([*inputs, *options.input_files()], options.overwrite)

    def writing(
        self, options: WriteOptions, inputs: Iterable[str], remarks: Remarks
    ) -> AbstractContextManager[Stage]:
        """Stage the outputs. None of them can be one of ``inputs``, or a file in an option."""
        return self.outputs.staging([*inputs, *options.input_files()], options.overwrite, remarks)


def map_key(position: int, method: str) -> str:
    """The key of a method's map in ``Result.outputs``. The first method makes the main map."""
    return f"map.{method}" if position else "map"


def for_map(
    output: PathLike | None, scene: Any, given: Mapping[str, Any], methods: Sequence[str] | None
) -> Destination:
    """The maps of these ``methods``, or without them a map of values, and what lies beside them.

    ``given`` has the options that were given. Each that asks for a further raster is also its key.
    """
    has_classes = methods is not None
    ending = "classified" if has_classes else "values"
    main = resolve_output(output, f"{scene_stem(scene)}_{ending}.tif", GEOTIFF_SUFFIXES)
    keys = [map_key(*entry) for entry in enumerate(methods or [""])]
    keys += filter(given.get, _ASKED_RASTERS)
    others = _saved(main, given.get("save_model"), given.get("save_samples"))
    others |= {"review": sibling(main, "review.gpkg")} if given.get("review") else {}
    return _for_rasters(main, keys, others | _reports(main, has_classes), has_classes)


def for_model(
    output: PathLike | None, scene: Any, samples: str | None, has_classes: bool
) -> Destination:
    main = resolve_output(output, f"{scene_stem(scene)}_model{SUFFIX}", (SUFFIX,))
    named = {"model": main} | _saved(main, None, samples) | _reports(main, has_classes)
    stale = tuple(_reports(main).values()) if os.path.exists(main) else ()  # noqa: PTH110
    return Destination(main, named, Outputs(tuple(named.values()), stale))


def for_composite(output: PathLike | None, scene: Any) -> Destination:
    main = resolve_output(output, f"{scene_stem(scene)}_composite.tif", GEOTIFF_SUFFIXES)
    return _for_rasters(main, ["composite"], {}, has_classes=False)


def for_assessment(output: PathLike | None, classified: Any) -> Destination:
    main = resolve_output(
        output, f"{scene_stem(classified)}_assessment.html", (".html", ".json", ".csv", ".tif")
    )
    main = main.with_stem(main.stem.removesuffix(".report"))
    return _without_sidecars(main, _reports(main))


def for_points(output: PathLike | None, classified: Any) -> Destination:
    main = resolve_output(output, f"{scene_stem(classified)}_points.gpkg", (".gpkg",))
    outputs = Outputs((main, main.with_suffix(".qml")), _journals(main))
    return Destination(main, {"points": main}, outputs)


def for_cleaned(output: PathLike | None, classified: Any) -> Destination:
    main = resolve_output(output, f"{scene_stem(classified)}_clean.tif", GEOTIFF_SUFFIXES)
    return _for_rasters(main, ["map"], {})


def for_change(output: PathLike | None, after: Any) -> Destination:
    main = resolve_output(output, f"{scene_stem(after)}_change.tif", GEOTIFF_SUFFIXES)
    reports = _reports(main, with_matrix=False)
    return _for_rasters(main, ["map"], {"transitions_csv": sibling(main, _TRANSITIONS)} | reports)


def for_polygons(output: PathLike | None, classified: Any, has_crs: bool = True) -> Destination:
    main = resolve_output(output, f"{scene_stem(classified)}_polygons.gpkg", (".gpkg", ".shp"))
    files, stale = [main], _journals(main)
    if main.suffix.lower() == ".shp":
        parts = [".shx", ".dbf", ".cpg", *([".prj"] if has_crs else [])]
        files += map(main.with_suffix, parts)
        stale = tuple(map(main.with_suffix, (".prj", ".qix", ".sbn", ".sbx")))
    # map.qml is the style of map.tif, so polygons of the same name go without that file.
    if not any(main.with_suffix(end).exists() for end in RASTER_SUFFIXES):
        files.append(main.with_suffix(".qml"))
    return Destination(main, {"polygons": main}, Outputs(tuple(files), stale))


def for_areas(output: PathLike | None, classified: Any) -> Destination:
    main = resolve_output(output, f"{scene_stem(classified)}_areas.csv", (".csv",))
    return _without_sidecars(main, {"areas": main})


def for_figure(output: PathLike | None, source: Any) -> Destination:
    stem = scene_stem(source)
    ending = "_chart.png" if stem.endswith(".report") else "_figure.png"
    main = resolve_output(output, stem.removesuffix(".report") + ending, FIGURE_SUFFIXES)
    return _without_sidecars(main, {"figure": main})


def _for_rasters(
    main: Path, keys: list[str], others: dict[str, Path], has_classes: bool = True
) -> Destination:
    """Name the rasters with these ``keys``, and list the stale files of an earlier run."""
    rasters, files = {key: _raster(main, key) for key in keys}, []
    for key, path in rasters.items():
        styles = style_files(path) if has_classes or key == "unfamiliar" else style_files(path)[:1]
        files += [path] if key in _PROBABILITIES else [path, *styles]
    stale = [file for path in rasters.values() for file in derived_files(path)]
    stale += _journals(others["review"]) if "review" in others else ()
    if os.path.exists(main) or os.path.exists(checksum_file(main)):  # noqa: PTH110 (never raises)
        further = (_raster(main, key) for key in _FURTHER_RASTERS)
        for path in (main, *filter(_is_further_raster, further)):
            stale += [path, *style_files(path), *derived_files(path)]
        stale += [*_reports(main).values(), sibling(main, _TRANSITIONS)]
    return Destination(main, rasters | others, Outputs((*files, *others.values()), tuple(stale)))


def _is_further_raster(path: Path) -> bool:
    """Whether rselm wrote this raster beside a map, and not as the main output of another run."""
    return path.is_file() and not checksum_file(path).exists() and is_own_output(str(path))


def _saved(main: Path, model: str | None, samples: str | None) -> dict[str, Path]:
    """The files of --save-model and --save-samples."""
    named = {"model": resolve_output(model, main.stem + SUFFIX, (SUFFIX,))} if model else {}
    if samples:
        path = named["samples"] = resolve_output(samples, f"{main.stem}.samples.csv", (".csv",))
        if path.absolute() == _reports(main)["confusion_csv"].absolute():
            raise OptionError(f"{path} is the confusion matrix. Give --save-samples another name.")
    return named


def _journals(path: Path) -> tuple[Path, ...]:
    """SQLite would apply an earlier GeoPackage's journal files to the new one."""
    return tuple(path.with_name(path.name + ending) for ending in ("-wal", "-shm", "-journal"))


def _without_sidecars(main: Path, named: dict[str, Path]) -> Destination:
    return Destination(main, named, Outputs(tuple(named.values())))


def _reports(main: Path, with_matrix: bool = True) -> dict[str, Path]:
    keys = [key for key in _REPORTS if with_matrix or key != "confusion_csv"]
    return {key: sibling(main, _REPORTS[key]) for key in keys}


def _raster(main: Path, key: str) -> Path:
    """The raster with this key in ``Result.outputs``. The others are named after the main one."""
    return main if key in ("map", "composite") else path_beside(main, key.removeprefix("map."))
