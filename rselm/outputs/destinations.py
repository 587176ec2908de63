"""The files that a run writes, which are all named after its main output."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rselm.base.messages import Remarks, listing
from rselm.errors import OptionError
from rselm.gis.raster_file import is_own_output
from rselm.map_files.beside import path_beside
from rselm.map_files.index_writer import INDEX_SUFFIX
from rselm.map_files.styles import derived_files, style_files
from rselm.model.files import SUFFIX
from rselm.options.methods import BEST, METHODS
from rselm.options.running import WriteOptions
from rselm.options.types import PathLike
from rselm.outputs.checksums import checksum_file
from rselm.outputs.files import Outputs, Stage, resolve_output, sibling
from rselm.outputs.tile_folder import is_index, lacks_tiles, tidy
from rselm.scenes.finding.scenes import scene_stem

_REPORTS = {
    "confusion_csv": "confusion.csv",
    "report_html": "report.html",
    "report_json": "report.json",
}
GEOTIFF_SUFFIXES = (".tif", ".tiff", ".gtif")
MAP_SUFFIXES = (*GEOTIFF_SUFFIXES, INDEX_SUFFIX)  # For the commands that can write tiles.
TRANSITIONS = "transitions.csv"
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

    @contextmanager
    def writing(
        self, options: WriteOptions, inputs: Iterable[str], remarks: Remarks
    ) -> Iterator[Stage]:
        """Stage the outputs. None of them can be one of ``inputs``, or a file in an option."""
        inputs = [*inputs, *options.input_files()]

        def tidy_tiles(has_succeeded: bool) -> None:
            if is_index(self.main) and (left := tidy(self.main, inputs, has_succeeded)):
                remarks.warn(
                    f"Earlier tiles that were edited or are in use stay in {listing(left)}."
                )

        overwrite = options.overwrite or lacks_tiles(self.main)
        with self.outputs.staging(inputs, overwrite, remarks, tidy_tiles) as stage:
            yield stage


def main_output(
    output: PathLike | None, source: Any, ending: str, suffixes: tuple[str, ...] = GEOTIFF_SUFFIXES
) -> Path:
    """The output that was given, or else one that is named after an input, as map_clean.tif."""
    return resolve_output(output, f"{scene_stem(source)}_{ending}{suffixes[0]}", suffixes)


def map_key(position: int, method: str) -> str:
    """The key of a method's map in ``Result.outputs``. The first method makes the main map."""
    return f"map.{method}" if position else "map"


def for_map(
    output: PathLike | None, scene: Any, given: Mapping[str, Any], methods: Sequence[str] | None
) -> Destination:
    """The maps of these ``methods``, or without them a map of values, and what lies beside them.

    ``given`` has the options that were given. A further raster is named after the option that asks
    for it, as ``map.confidence.tif`` is after --confidence.
    """
    has_classes = methods is not None
    ending = "classified" if has_classes else "values"
    main = main_output(output, scene, ending, MAP_SUFFIXES)
    keys = [map_key(*entry) for entry in enumerate(methods or [""])]
    keys += filter(given.get, _ASKED_RASTERS)
    others = _saved(main, given.get("save_model"), given.get("save_samples"))
    others |= {"review": sibling(main, "review.gpkg")} if given.get("review") else {}
    if given.get("parcels") is not None:
        others["parcels"] = sibling(main, "parcels.gpkg")
    return for_rasters(main, keys, others | report_files(main, has_classes), has_classes)


def for_model(
    output: PathLike | None, scene: Any, samples: str | None, has_classes: bool
) -> Destination:
    main = main_output(output, scene, "model", (SUFFIX,))
    named = {"model": main} | _saved(main, None, samples) | report_files(main, has_classes)
    stale = tuple(report_files(main).values()) if os.path.exists(main) else ()  # noqa: PTH110
    return Destination(main, named, Outputs(tuple(named.values()), stale))


def for_files(main: Path, named: dict[str, Path]) -> Destination:
    """The destination of files that have no sidecars."""
    return Destination(main, named, Outputs(tuple(named.values())))


def for_rasters(
    main: Path, keys: list[str], others: dict[str, Path], has_classes: bool = True
) -> Destination:
    """Name the rasters with these ``keys``, and list the stale files of an earlier run."""
    rasters, files = {key: _raster(main, key) for key in keys}, []
    for key, path in rasters.items():
        styles = style_files(path) if has_classes or key == "unfamiliar" else style_files(path)[:1]
        files += [path] if key in _PROBABILITIES else [path, *styles]
    stale = [file for path in rasters.values() for file in derived_files(path)]
    stale += [
        file for key in ("review", "parcels") if key in others for file in journals(others[key])
    ]
    if os.path.exists(main) or os.path.exists(checksum_file(main)):  # noqa: PTH110 (never raises)
        further = (_raster(main, key) for key in _FURTHER_RASTERS)
        for path in (main, *filter(_is_further_raster, further)):
            stale += [path, *style_files(path), *derived_files(path)]
        stale += [*report_files(main).values(), sibling(main, TRANSITIONS)]
    return Destination(main, rasters | others, Outputs((*files, *others.values()), tuple(stale)))


def _is_further_raster(path: Path) -> bool:
    """Whether rselm wrote this raster beside a map, and not as the main output of another run."""
    return path.is_file() and not checksum_file(path).exists() and is_own_output(str(path))


def _saved(main: Path, model: str | None, samples: str | None) -> dict[str, Path]:
    """The files of --save-model and --save-samples."""
    named = {"model": resolve_output(model, main.stem + SUFFIX, (SUFFIX,))} if model else {}
    if samples:
        path = named["samples"] = resolve_output(samples, f"{main.stem}.samples.csv", (".csv",))
        if path.absolute() == report_files(main)["confusion_csv"].absolute():
            raise OptionError(f"{path} is the confusion matrix. Give --save-samples another name.")
    return named


def journals(path: Path) -> tuple[Path, ...]:
    """SQLite would apply an earlier GeoPackage's journal files to the new one."""
    return tuple(path.with_name(path.name + ending) for ending in ("-wal", "-shm", "-journal"))


def report_files(main: Path, with_matrix: bool = True) -> dict[str, Path]:
    keys = [key for key in _REPORTS if with_matrix or key != "confusion_csv"]
    return {key: sibling(main, _REPORTS[key]) for key in keys}


def _raster(main: Path, key: str) -> Path:
    """The raster with this key in ``Result.outputs``. The others are named after the main one."""
    return main if key in ("map", "composite") else path_beside(main, key.removeprefix("map."))
