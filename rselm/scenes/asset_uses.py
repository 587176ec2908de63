"""Tell what became of each raster that the user gave, for ``rselm info``."""

from collections import defaultdict
from collections.abc import Container, Sequence

from rselm.base.messages import counted
from rselm.gis.raster_file import FileBand
from rselm.results import AssetUse
from rselm.scenes.finding.assets import Asset
from rselm.scenes.finding.scenes import SceneFiles
from rselm.scenes.scene import Scene


def asset_uses(
    assets: dict[Asset, str],
    found: Sequence[SceneFiles],
    scenes: Sequence[Scene],
    used: Container[str],
) -> tuple[AssetUse, ...]:
    """``assets`` has the reason for each that is part of no scene. ``used`` names the kept ones."""
    by_name = {scene.name: scene for scene in scenes if scene.name in used}
    uses: dict[str, tuple[str, bool, str]] = {}
    for item in found:
        source, scene = item.source, by_name.get(item.name)
        why = "its bands were not chosen" if scene else "its scene does not touch the mask"
        uses |= {
            x.path: (item.name, False, "it is a cloud layer that is not needed")
            for x in source.cloud_layers
        }
        uses |= {band.path: (item.name, False, why) for band in source.bands}
        if not scene:
            continue
        masks = [(band.path, bool(band.rule.cloud)) for band in source.quality]
        for path, has_clouds in masks + [(mask.path, True) for mask in source.cloud_masks]:
            what = "clouds" if has_clouds and scene.cloud_layers else "fill"
            uses[path] = item.name, True, f"it masks {what}"
        labels = defaultdict(list)
        for band in scene.file_bands:
            if isinstance(band, FileBand):
                labels[band.path].append(band.band.label)
        for path, names in labels.items():
            gives = names[0] if len(names) == 1 else counted(len(names), "band")
            uses[path] = item.name, True, f"it gives {gives}"
    rows = []
    for asset, why in assets.items():
        bundle, name = asset.bundle, asset.listed.key if asset.listed else asset.file_name
        unused = bundle.name if bundle else None, False, why
        if why or asset.path in uses:
            rows.append(
                AssetUse(name, *(unused if asset.skipped else uses.get(asset.path, unused)))
            )
    return tuple(rows)
