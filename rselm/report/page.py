"""The self-contained HTML report."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import suppress
from functools import cache
from importlib import resources
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

import jinja2

from rselm.base.class_names import NONE_OF_THESE
from rselm.base.messages import counted
from rselm.report import charts, formats
from rselm.report.file_names import FileNames, file_name, scene_title
from rselm.report.formats import AreaUnit
from rselm.report.methods_text import method_title, methods_text, pooling_note, settings_of_map
from rselm.report.pictures import Pictures
from rselm.report.verdicts import mostly_wrong, parcel_verdict, rough, whole_map_verdict
from rselm.report.viewer import Layer, Viewer, length_text
from rselm.results import Change, Regression, Result, Series
from rselm.version import VERSION

_FORMATS = (
    "percent", "decimal", "amount", "general", "percent_range", "decimal_range", "plus_minus",
    "measured", "percent_estimate",
)  # fmt: skip


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(version=VERSION, **values)


def write_page(path: Path, result: Result, pictures: Pictures | None, pool: Executor) -> None:
    main, template = result.methods[0], "report.html"
    areas = main.areas or []
    layers = make_layers(pictures.layer_makers(result), template, pool) if pictures else []
    write_report(
        path,
        template,
        result,
        main=main,
        viewer=Viewer.of(pictures.grid, areas, layers) if pictures else None,
        areas={area.code: area for area in areas},
        unit=AreaUnit.of(areas),
        spectra=charts.spectra_chart(result),
        risk=charts.risk_chart(main),
        verdict=whole_map_verdict(result),
        weak=mostly_wrong(result),
        methods=methods_text(result),
        reliability=charts.reliability_chart(main.reliability),
    )


def make_layers(
    makers: Iterable[Callable[[], Layer | None]], template: str, pool: Executor
) -> list[Layer]:
    """Encode the viewer's pictures on other threads, while this one loads the page's templates."""
    making = [pool.submit(make) for make in makers]
    for name in ("base.html", "parts.html", "viewer.html", template):
        _environment().get_template(name)
    return [layer for future in making if (layer := future.result())]


def write_report(
    path: Path, template: str, result: Result | Regression | Change | Series, **values: Any
) -> None:
    """Write a result's page. Its template gets ``short``, which takes the folders out of a text."""
    scene = result.scene
    mapped: Iterable[Any]
    if isinstance(result, Series):
        mapped, inputs = result.years[0].classes, [item.source for item in result.years]
    else:
        mapped = result.fields if isinstance(result, Regression) else result.classes
        inputs = [result.before, result.after] if isinstance(result, Change) else [scene.name]
    paths = [inputs, result.settings, result.outputs, [item.name for item in scene.sources]]
    short = FileNames(result.command_line, paths, (item.name for item in mapped))
    values |= {"result": result, "name": scene_title(scene.name), "short": short, "frame": charts}
    path.write_text(render(template, **values), "utf-8")


def _asset(name: str) -> str:
    """Read a style sheet or script. It holds no user's text, so it is not rendered."""
    return (resources.files("rselm.report") / "templates" / name).read_text("utf-8")


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """A cache of compiled templates beside Python's bytecode. It saves a tenth of a second."""

    def __init__(self) -> None:
        folder = Path(cache_from_source(__file__)).parent
        super().__init__(str(folder), f"template-{VERSION}-{jinja2.__version__}-%s.cache")

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):  # An installation can be read-only.
            super().dump_bytecode(bucket)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rselm.report"),
        bytecode_cache=_CompiledTemplates(),
        autoescape=True,
        optimized=False,  # A page is rendered once, so optimising it costs more than it saves.
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {name: getattr(formats, name) for name in _FORMATS}
    environment.filters |= {
        "rough": rough,
        "counted": counted,
        "file_name": file_name,
        "metres": length_text,
    }
    environment.globals |= {
        "NONE_OF_THESE": NONE_OF_THESE,
        "asset": _asset,
        "pooling_note": pooling_note,
        "parcel_verdict": parcel_verdict,
        "method_title": method_title,
        "settings_of_map": settings_of_map,
    }
    return environment
