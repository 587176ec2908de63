"""The names of the files that each command writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from rselm.core.arguments import PathLike
from rselm.core.methods import METHODS
from rselm.core.options.mapping import MapOptions
from rselm.errors import OptionError
from rselm.gis.rasters import RASTER_SUFFIXES
from rselm.maps.styles import derived_files, style_files
from rselm.model.files import SUFFIX
from rselm.running.outputs import Outputs, resolve_output, sibling
from rselm.scenes.finding.discovery import scene_stem

_REPORTS = {
    "confusion_csv": "confusion.csv",
    "report_html": "report.html",
    "report_json": "report.json",
}
GEOTIFF_SUFFIXES = (".tif", ".tiff", ".gtif")
FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
_INTERVAL = "interval"
_PROBABILITIES = ("confidence", "probabilities")


@dataclass(frozen=True)
class Destination:
    """Where one run writes."""

    main: Path  # The other files are named after this one.
    named: dict[str, Path]  # By the keys of ``Result.outputs``.
    outputs: Outputs  # Every file, including the sidecars.

    @property
    def listed(self) -> dict[str, str]:
        return {key: str(path) for key, path in self.named.items()}


def map_key(position: int, method: str) -> str:
    """The key of a method's map in ``Result.outputs``. The first method makes the main map."""
    return f"map.{method}" if position else "map"


def for_map(
    output: PathLike | None,
    scene: Any,
    methods: Sequence[str],
    extras: MapOptions,
    model: str | None = None,
    samples: str | None = None,
    review: bool = False,
) -> Destination:
    main = resolve_output(output, f"{scene_stem(scene)}_classified.tif", GEOTIFF_SUFFIXES)
    keys = [map_key(*entry) for entry in enumerate(methods)]
    keys += [key for key in _PROBABILITIES if getattr(extras, key)]
    named = {key: _raster(main, key) for key in keys}
    files = [file for key in keys for file in _with_styles(main, key)]
    more, stale = _saved(main, model, samples), _earlier_files(main)
    if review:
        more["review"] = sibling(main, "review.gpkg")
        stale += _journals(more["review"])
    named, files = named | more, [*files, *more.values()]
    stale += [file for key in keys for file in derived_files(_raster(main, key))]
    return Destination(
        main, named | _reports(main), Outputs((*files, *_reports(main).values()), tuple(stale))
    )


def for_values(
    output: PathLike | None,
    scene: Any,
    interval: bool,
    model: str | None = None,
    samples: str | None = None,
) -> Destination:
    main = resolve_output(output, f"{scene_stem(scene)}_values.tif", GEOTIFF_SUFFIXES)
    rasters = {key: _raster(main, key) for key in ("map", _INTERVAL)[: 1 + interval]}
    named = rasters | _saved(main, model, samples) | _reports(main, with_matrix=False)
    styles = [path.with_suffix(".qml") for path in rasters.values()]
    stale = [
        *_replaced_files(main),
        *(file for path in rasters.values() for file in derived_files(path)),
    ]
    return Destination(main, named, Outputs((*named.values(), *styles), tuple(stale)))


def for_model(output: PathLike | None, scene: Any, samples: str | None = None) -> Destination:
    main = resolve_output(output, f"{scene_stem(scene)}_model{SUFFIX}", (SUFFIX,))
    return _without_sidecars(main, {"model": main} | _saved(main, None, samples) | _reports(main))


def for_composite(output: PathLike | None, scene: Any) -> Destination:
    main = resolve_output(output, f"{scene_stem(scene)}_composite.tif", GEOTIFF_SUFFIXES)
    outputs = Outputs((main, main.with_suffix(".qml")), tuple(derived_files(main)))
    return Destination(main, {"composite": main}, outputs)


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
    return _for_derived_map(main, {})


def for_change(output: PathLike | None, after: Any) -> Destination:
    main = resolve_output(output, f"{scene_stem(after)}_change.tif", GEOTIFF_SUFFIXES)
    reports = _reports(main, with_matrix=False)
    return _for_derived_map(main, {"transitions_csv": sibling(main, "transitions.csv")} | reports)


def for_polygons(output: PathLike | None, classified: Any, has_crs: bool = True) -> Destination:
    main = resolve_output(output, f"{scene_stem(classified)}_polygons.gpkg", (".gpkg", ".shp"))
    files, stale = [main], _journals(main)
    if main.suffix.lower() == ".shp":
        parts = [".shx", ".dbf", ".cpg", *([".prj"] if has_crs else [])]
        files += map(main.with_suffix, parts)
        stale = tuple(map(main.with_suffix, (".prj", ".qix", ".sbn", ".sbx")))
    # map.qml is the style of map.tif. A GeoPackage needs no such file, since it holds its style.
    if len(files) > 1 or not any(main.with_suffix(end).exists() for end in RASTER_SUFFIXES):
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


def _for_derived_map(main: Path, reports: dict[str, Path]) -> Destination:
    stale = (*derived_files(main), *_replaced_files(main))
    outputs = Outputs((main, *style_files(main), *reports.values()), stale)
    return Destination(main, {"map": main} | reports, outputs)


def _replaced_files(main: Path) -> list[Path]:
    """A map that replaces one by another command must not keep that one's sidecars or reports."""
    return (
        [*_earlier_files(main), *style_files(main), *_reports(main).values()]
        if main.exists()
        else []
    )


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
    return tuple(path.with_name(path.name + ending) for ending in ("-wal", "-shm"))


def _earlier_files(main: Path) -> list[Path]:
    return [
        file
        for key in _earlier_rasters(main)
        for file in (*_with_styles(main, key), *derived_files(_raster(main, key)))
    ]


def _without_sidecars(main: Path, named: dict[str, Path]) -> Destination:
    return Destination(main, named, Outputs(tuple(named.values())))


def _reports(main: Path, with_matrix: bool = True) -> dict[str, Path]:
    keys = [key for key in _REPORTS if with_matrix or key != "confusion_csv"]
    return {key: sibling(main, _REPORTS[key]) for key in keys}


def _raster(main: Path, key: str) -> Path:
    return main if key == "map" else sibling(main, key.removeprefix("map.") + main.suffix)


def _with_styles(main: Path, key: str) -> list[Path]:
    raster = _raster(main, key)
    return [raster] if key in _PROBABILITIES else [raster, *style_files(raster)]


def _earlier_rasters(main: Path) -> list[str]:
    """The keys of the extra rasters that the earlier run wrote, according to its JSON report."""
    try:
        written = list(msgspec.json.decode(_reports(main)["report_json"].read_bytes())["outputs"])
    except (OSError, msgspec.DecodeError, KeyError, TypeError):
        return []
    return [
        key
        for key in (*_PROBABILITIES, _INTERVAL, *(f"map.{name}" for name in METHODS))
        if key in written
    ]
