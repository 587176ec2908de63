"""Apply the cloud layers that come with a scene, or stop if one cannot be applied."""

from dataclasses import replace

from rselm.base.limits import STAC_BYTES
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.archives import read_document
from rselm.gis.footprint import MissesScene, footprint
from rselm.gis.raster_file import describe_file
from rselm.scenes.files.band_files import BandFiles, CloudLayer
from rselm.scenes.files.grids import fit_together
from rselm.scenes.files.probes import impossible_values, sampled_values
from rselm.scenes.files.quality import CloudMask, QualityBand
from rselm.scenes.finding.scenes import SceneFiles
from rselm.scenes.products.sentinel2_clouds import polygon_mask

_NOT_FOR_IT = "it says nothing about this scene"


def apply_own_clouds(item: SceneFiles, keep_clouds: bool) -> None:
    """With ``keep_clouds``, the layers still mark fill. The masks of --clouds are already given."""
    source, covered, problems = item.source, set[str](), dict[str, str]()
    has_masks = bool(source.cloud_masks)
    best = [layer for layer in source.cloud_layers if layer.rule and not layer.rule.is_fallback]
    for layers in (best, [layer for layer in source.cloud_layers if layer not in best]):
        # A product's best layer is enough, so the others are only for the files that have none.
        for layer in [layer for layer in layers if not layer.covers <= covered]:
            why = _apply(layer, source, keep_clouds, item.remarks)
            if why and why != _NOT_FOR_IT:
                problems[layer.name] = why
            elif not why and (not layer.rule or layer.rule.cloud):
                covered |= layer.covers
    left = {x.name for x in source.cloud_layers if x.name in problems and not x.covers <= covered}
    if not keep_clouds:
        for band in (band for band in source.quality if band.rule.cloud):
            left |= _check_values(band, item, problems)
    used = {mask.path for mask in (*source.quality, *source.cloud_masks)}  # type: ignore[attr-defined]
    if unused := [x.name for x in source.cloud_layers if not x.band and x.path not in used]:
        item.remarks.note(f"These cloud layers are not used: {listing(unused)}.")
    if left and not (keep_clouds or has_masks):
        name = min(left)
        raise InputError(
            f"Clouds would remain in {item.name}: its cloud layer {listing(sorted(left), 3)} "
            f"cannot be applied, since {problems[name]}. Give it to --clouds, with its clear "
            "values in --clear if they are not 0. To go on without it, add --keep-clouds."
        )


def _apply(layer: CloudLayer, source: BandFiles, keep_clouds: bool, remarks: Remarks) -> str:
    """Add a layer to the scene's masks. Return why that is not possible, or else nothing."""
    if layer.path.lower().endswith(".gml"):
        source.cloud_masks.append(polygon_mask(layer.path, read_document(layer.path, STAC_BYTES)))
        source.files.append(layer.path)
        return ""
    if not (rule := layer.rule):
        return "nothing shows what its values mean, or of which scene it is"
    try:
        file = None if layer.band else layer.file or describe_file(layer.path)
    except InputError:
        if keep_clouds:
            return _NOT_FOR_IT
        raise
    bands = file.bands if file else [layer.band] if layer.band else []
    if max(rule.bands, default=1) > len(bands):
        return "it does not have all the bands that its provider gives it"
    bands = [bands[index - 1] for index in rule.bands] or bands
    first, last = rule.empty_between or ("", "")
    is_then = source.acquired and first <= f"{source.acquired:%Y-%m-%d}" <= last
    if is_then and not sampled_values(bands[0]).any():
        remarks.warn(f"{layer.name} is empty in scenes of this date, so clouds were not checked.")
        return _NOT_FOR_IT
    grid = next((band.grid for band in source.bands if band.path in layer.covers), source.grid)
    if fit_together(grid, bands[0].grid):
        for band in bands:
            source.add_quality(band, layer.name, rule)
    else:
        try:
            window = footprint(bands[0].grid, grid, layer.name, remarks)
        except MissesScene:
            return _NOT_FOR_IT
        if window.grown(2).overlap(grid.window) != grid.window:
            return "it covers only a part of the scene"
        rule = replace(rule, cloud=None) if keep_clouds else rule
        source.cloud_masks += [CloudMask(b.path, b.index, b.grid, b.nodata, rule) for b in bands]
    source.files += [name for name in (file.files if file else ()) if name not in source.files]
    return ""


def _check_values(band: QualityBand, item: SceneFiles, problems: dict[str, str]) -> set[str]:
    """Return the layer's name if most of its values are impossible. Warn if only some are."""
    value, share = impossible_values(band)
    if share > 0.5:
        problems[band.name] = f"it holds values that its provider never gives, such as {value:.7g}"
        item.source.quality = [other for other in item.source.quality if other is not band]
        return {band.name}
    if share:
        item.remarks.warn(
            f"{band.name} of {item.name} holds impossible values, such as {value:.7g}. It was "
            "probably averaged in a composite, or interpolated. Some clouds may remain, "
            "and some clear pixels may be masked. --keep-clouds ignores its cloud flags."
        )
    return set()
