"""The commands' positional arguments, as the docstrings describe them and QGIS asks for them."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Argument:
    doc: str
    kind: str = ""  # Which widgets ask for it, as for an option.
    labels: tuple[str, ...] = ()  # One for each way to give it.
    about: str = ""  # A paragraph of HTML for the dialog's help.
    is_optional: bool = False


_SCENE = Argument(
    "A multiband raster; a folder, pattern or list of band files; a Landsat, Sentinel-2 or HLS "
    "product; a STAC item; an xarray object; or a rasterio dataset. With --combine, it is several "
    "scenes: a list, a pattern, a folder, a STAC search result, or an array with times.",
    "scene",
    ("Scene", "or several scenes, in order", "or a product's file or folder, or a URL"),
    "<b>Scene</b> is a multiband raster. For a Landsat or Sentinel-2 product as downloaded, choose "
    "its archive or metadata file instead, or type its folder. Clouds are then masked.\n"
    "For <b>several scenes</b>, say how to combine them, or they are taken as the bands of one. A "
    "<b>mosaic</b> has the first clear pixel in their order, <b>median</b> has each band's median, "
    "and <b>dates</b> keeps the bands of every date.",
)
_LABELS = Argument(
    "Polygons, lines or points with a class field, a table of points, or a raster of classes. It "
    "can be a path, a GeoDataFrame or a DataArray.",
    "features",
    ("Labels", "or a label raster"),
    "<b>Labels</b> are polygons, lines or points with a class name or code, in any CRS. "
    "Selections, filters and unsaved edits count. Leave <b>Class field</b> empty to detect it. "
    "Draw several separate patches of each class, since accuracy is measured on patches that were "
    "held out.",
)
_MAP = "A raster, a DataArray, or the result of a command that wrote a map."
LIST_ARGUMENTS = ("scene", "maps")  # Each of these can be several files.
_ARGUMENTS = {
    "scene": _SCENE,
    "labels": _LABELS,
    "plots": Argument(
        "Points or polygons with a field of numbers, a table of points, or a raster on any grid. A "
        "polygon is one observation, and so are all the points in one pixel.",
        "features",
        ("Field plots", "or a raster of measured values"),
        "<b>Field plots</b> are points or polygons with measured values. The fields can be left "
        "empty if only one could be a measurement.",
    ),
    "reference": Argument(
        "The true classes, given like labels or like a map. It can be the result of `points`, once "
        "its file is labelled.",
        "features",
        ("Reference", "or a reference raster"),
    ),
    "model": Argument(
        "A model file, or the result of a command that saved one.", "model", ("Model",)
    ),
    "map": Argument(_MAP, "raster", ("Map",)),
    "before": Argument(_MAP, "raster", ("Earlier map",)),
    "after": Argument(f"{_MAP} It is read on the grid of `before`.", "raster", ("Later map",)),
    "maps": Argument(
        "A list or a pattern of three or more maps, each with its year in its name, or one raster "
        "with a band for each year. The maps can be the results of commands.",
        "rasters",
        ("Yearly maps, or one raster with a band for each year",),
    ),
    "source": Argument(
        "A job file, which is a CSV or a file that QGIS's batch dialog saved. With --model, it can "
        "instead be a list or a pattern of scenes."
    ),
    # These differ in one command.
    "plot map": Argument(
        f"{_MAP} A scene is drawn in colour. A JSON report, or the result of `train` or `assess`, "
        "gives its confusion matrix, its transitions, or its observed and predicted values. The "
        "CSV of `assess` gives its estimated areas.",
        "drawable",
        ("Map or scene", "or a JSON report, or the estimates of Assess"),
    ),
    "label labels": Argument(
        "Labels in any format to start from, a file that this command saved, or validation points "
        "from `points`.",
        "features",
        ("Labels to start from, or validation points", "or a label raster"),
        is_optional=True,
    ),
    "info scene": replace(_SCENE, labels=(*_SCENE.labels[:2], "or a product, a URL or a model")),
    "info labels": replace(_LABELS, about="", is_optional=True),
}


def argument_of(command: str, name: str) -> Argument:
    return _ARGUMENTS.get(f"{command} {name}") or _ARGUMENTS[name]
