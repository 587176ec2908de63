"""The commands' positional arguments, as QGIS asks for them."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Argument:
    kind: str  # Which widgets ask for it, as for an option.
    labels: tuple[str, ...]  # One for each way to give it.
    about: str = ""  # A paragraph of HTML for the dialog's help.
    is_optional: bool = False


_SCENE = Argument(
    "scene",
    ("Scene", "or several scenes, in order", "or a product's file or folder, or a URL"),
    "<b>Scene</b> is a multiband raster. For a Landsat or Sentinel-2 product as downloaded, choose "
    "its archive or metadata file instead, or type its folder. Clouds are then masked.\n"
    "For <b>several scenes</b>, say how to combine them, or they are taken as the bands of one. A "
    "<b>mosaic</b> has the first clear pixel in their order, <b>median</b> has each band's median, "
    "and <b>dates</b> keeps the bands of every date.",
)
_LABELS = Argument(
    "features",
    ("Labels", "or a label raster"),
    "<b>Labels</b> are polygons, lines or points with a class name or code, in any CRS. "
    "Selections, filters and unsaved edits count. Leave <b>Class field</b> empty to detect it. "
    "Draw several separate patches of each class, since accuracy is measured on patches that were "
    "held out.",
)
_ARGUMENTS = {
    "scene": _SCENE,
    "labels": _LABELS,
    "plots": Argument(
        "features",
        ("Field plots", "or a raster of measured values"),
        "<b>Field plots</b> are points or polygons with measured values. The fields can be left "
        "empty if only one could be a measurement.",
    ),
    "reference": Argument("features", ("Reference", "or a reference raster")),
    "model": Argument("model", ("Model",)),
    "map": Argument("raster", ("Map",)),
    "before": Argument("raster", ("Earlier map",)),
    "after": Argument("raster", ("Later map",)),
    # These differ in one command.
    "plot map": Argument("drawable", ("Map", "or a JSON report, for its matrix or scatter")),
    "info scene": replace(_SCENE, labels=(*_SCENE.labels[:2], "or a product, a URL or a model")),
    "info labels": replace(_LABELS, about="", is_optional=True),
}


def argument_of(command: str, name: str) -> Argument:
    return _ARGUMENTS.get(f"{command} {name}") or _ARGUMENTS[name]
