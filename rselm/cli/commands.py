"""The commands. Each hands its arguments to the public function of the same name."""

from typing import Any

import click

from rselm.cli.running import run, with_options

_VECTORS = (".shp", ".gpkg", ".geojson", ".kml", ".gdb", ".zip", ".csv")
_MAP = ("MAP", "The map to write; reports are named after it.  [default: <scene>_classified.tif]")


@click.command(short_help="Train, validate, map and report.")
@click.argument("files", nargs=-1, required=True, metavar="SCENE LABELS")
@with_options("classify", _MAP)
def classify(files: tuple[str, ...], **flags: Any) -> None:
    """Train on LABELS, and write a map of SCENE with an accuracy report.

    SCENE is a multiband raster, band files or their folder, a Landsat folder, MTL file or .tar,
    or an address. LABELS is a vector file of polygons, lines or points, a CSV or a raster.
    """
    if len(files) < 2:
        raise click.UsageError("Missing argument 'LABELS'.")
    run("classify", _one_or_many(files[:-1]), files[-1], **flags)


@click.command(short_help="The same without a map: save a model.")
@click.argument("pairs", nargs=-1, required=True, metavar="SCENE LABELS [SCENE LABELS]...")
@with_options("train", ("MODEL", "The model to write.  [default: <scene>_model.rselm]"))
def train(pairs: tuple[str, ...], **flags: Any) -> None:
    """Train and validate, and save a model for predict. Several scenes are pooled."""
    if len(pairs) % 2:
        raise click.UsageError(
            "Give labels after each scene. Put quotation marks around a pattern."
        )
    run("train", pairs[::2], pairs[1::2], **flags)


@click.command(short_help="Apply a saved model.")
@click.argument("model")
@click.argument("scene", nargs=-1, required=True, metavar="SCENE")
@with_options("predict", _MAP)
def predict(model: str, scene: tuple[str, ...], **flags: Any) -> None:
    """Map SCENE with MODEL. Landsat bands are matched by role across sensors."""
    run("predict", model, _one_or_many(scene), **flags)


@click.command(short_help="Accuracy and areas of any classified raster.")
@click.argument("classified", metavar="MAP")
@click.argument("reference")
@with_options("assess", ("NAME", "What to name the reports after.  [default: <map>_assessment]"))
def assess(classified: str, reference: str, **flags: Any) -> None:
    """Measure MAP against REFERENCE: points, polygons, or a raster on any grid."""
    run("assess", classified, reference, **flags)


@click.command(short_help="Draw a stratified random validation sample.")
@click.argument("classified", metavar="MAP")
@with_options("points", ("POINTS", "The GeoPackage to write.  [default: <map>_points.gpkg]"))
def points(classified: str, **flags: Any) -> None:
    """Draw random points in each class of MAP, to label in QGIS and give to assess."""
    run("points", classified, **flags)


@click.command(short_help="Run many scenes.")
@click.argument("source", nargs=-1, required=True, metavar="JOBS")
@with_options(
    "batch", ("FOLDER", "The folder for the summary and the maps.  [default: rselm_batch]")
)
def batch(source: tuple[str, ...], **flags: Any) -> None:
    """Run each job in JOBS; a rerun skips those that are finished and unchanged.

    JOBS is a CSV with the columns scene, labels or model, and optionally output and any option; or
    a file saved by QGIS's batch dialog; or, with --model, the scenes themselves.
    """
    failed = run("batch", source, **flags).failed
    for job in failed:
        click.echo(f"Error: {job.scene} failed. {job.error}", err=True)
    if failed:
        raise SystemExit(1)


@click.command(short_help="What rselm sees, without training.")
@click.argument("files", nargs=-1, required=True, metavar="SCENE [LABELS] | MODEL")
@with_options("info")
def info(files: tuple[str, ...], **flags: Any) -> None:
    """Show the bands, grid and masks of SCENE, and the usable pixels of LABELS; or show a MODEL."""
    has_labels = len(files) == 2 or (len(files) > 2 and files[-1].lower().endswith(_VECTORS))
    scene, labels = (files[:-1], files[-1]) if has_labels else (files, None)
    run("info", _one_or_many(scene), labels, **flags)


def _one_or_many(scene: tuple[str, ...]) -> str | tuple[str, ...]:
    """A shell turns a pattern into several band files."""
    if any(name.lower().endswith(_VECTORS) for name in scene[1:]):
        raise click.UsageError("Too many arguments. To name the output, use -o.")
    return scene[0] if len(scene) == 1 else scene


ALL = (classify, train, predict, assess, points, batch, info)
