"""Decide which assets make each scene. This goes by their records alone, and opens no file."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rselm.base.messages import listing
from rselm.errors import InputError
from rselm.gis.warping.nearest import lie_side_by_side
from rselm.scenes.acquisition import has_date
from rselm.scenes.file_names import LEVEL_WORDS, SURFACE_WORDS, is_same_time
from rselm.scenes.files.grids import fit_together
from rselm.scenes.finding.assets import FLAGS, OWN_OUTPUT, Asset, Given
from rselm.scenes.several import several_scenes

# Landsat puts a band's processing level between the product's name and the band's.
_LEVEL = re.compile(r"(?<![a-z])(sr|st|toa|bt)_?$")
REPEATED = "its scene is there as surface reflectance too"
FURTHER = "it is not one of the scene's band files"


@dataclass(eq=False)
class Group:
    """The assets of one scene."""

    images: list[Asset]
    are_variables: bool = False  # Whether they differ by words such as VV and VH, and not by band.
    spare: list[Asset] = field(default_factory=list)  # These are used only if --bands names them.
    clouds: list[Asset] = field(default_factory=list)
    unclear: list[Asset] = field(default_factory=list)  # Cloud layers that may be another scene's.

    @property
    def name(self) -> str:
        """The name of its only file, or what its files' names share, or that of their folder."""
        first = self.images[0]
        if first.bundle or len(self.images) == 1:
            return first.bundle.name if first.bundle else first.file_name
        words = [re.split(r"[\s_]+|\.(?=[A-Z])", asset.name.stem) for asset in self.images]
        shared = "_".join(word for word in words[0] if all(word in other for other in words))
        return first.product or shared or Path(first.directory).name


def group(
    assets: Sequence[Asset], where: str, combines: bool
) -> tuple[list[Group], dict[Asset, str]]:
    """The scenes in their order, and why each other asset is not used.

    Without ``combines``, they must be one scene, or tiles that lie side by side.
    """
    unused = {asset: asset.skipped for asset in assets if asset.skipped}
    assets = [asset for asset in assets if not asset.skipped]
    clouds = dict.fromkeys(asset for asset in assets if _is_cloud_layer(asset, assets))
    given = [asset for asset in assets if asset.given is not Given.BESIDE]
    rest = [a for a in given if a not in clouds] or [a for a in given if a.given is Given.NAMED]
    old = {a: OWN_OUTPUT for a in rest if a.is_composite and a.given is not Given.NAMED}
    flags = dict.fromkeys(a for a in rest if a.name.is_flags_file and not a.product)
    # A preview, a composite or a layer of angles is the scene if nothing else is.
    images = dict.fromkeys([a for a in rest if a not in old and a not in flags] or rest)
    if not images:
        names = listing(asset.file_name for asset in (*clouds, *unused))
        raise InputError(f"{where} holds no scene, but only {names}. Give the band files.")
    scenes = _scenes(list(images), combines)
    copies = _other_levels(scenes) if combines or next(iter(images)).given is Given.LISTED else []
    scenes = [scene for scene in scenes if scene not in copies]
    kept = _dated(scenes) if combines else _one_scene(scenes, list(images), where)
    why = "it has no date" if combines else FURTHER
    unused |= dict.fromkeys(images, why) | dict.fromkeys(flags, FLAGS) | old
    unused |= {asset: REPEATED for scene in copies for asset in scene.images}
    unused |= _share_out([a for a in (*flags, *clouds) if a not in images], clouds, kept)
    for scene in kept:
        unused |= {asset: FURTHER for asset in scene.spare if asset in images}
        for asset in (*scene.images, *scene.clouds):
            unused.pop(asset, None)
    return kept, unused


def _is_cloud_layer(asset: Asset, assets: Sequence[Asset]) -> bool:
    name, rule = asset.name, asset.name.quality_rule()
    if asset.product or not name.cloud_word:
        return False
    # It has several bands if its product says so, or if each is a date, as in the band files.
    is_like_others = (asset.bands == other.bands for other in assets if other.name.is_band)
    if asset.bands > 1 and not (rule and rule.bands) and not any(is_like_others):
        return False
    others = (other.name for other in assets if not other.name.cloud_word)
    return name.is_cloud_layer or bool(rule and any(map(name.belongs_with, others)))


def _scenes(images: list[Asset], combines: bool) -> list[Group]:
    by_key: dict[Hashable, list[Asset]] = defaultdict(list)
    for asset in images:
        by_key[_key(asset, combines)].append(asset)
    scenes, singles = list[Group](), list[Asset]()
    for members in by_key.values():
        first = members[0]
        is_family = len(members) > 1 and (first.bands == 1 or _fit(first, members[1]))
        if first.bundle or first.product or (is_family and (first.name.is_band or _fit(*members))):
            is_listed = combines and first.bundle and first.bundle.kind == "band files"
            are_plain = not any(a.name.is_band or a.bands > 1 or a.product for a in members)
            scenes.append(Group(members, bool(is_listed and are_plain and len(members) > 1)))
        else:
            singles += members
    scenes += [Group([asset]) for asset in singles if asset.bands > 1]
    by_place, layers = defaultdict(list), []
    for scene in (scene for scene in scenes if not scene.images[0].bundle):
        by_place[_moment(scene.images[0]), scene.images[0].directory].append(scene)
    for asset in (asset for asset in singles if asset.bands == 1):
        beside = by_place[_moment(asset), asset.directory]
        owners = [scene for scene in beside if _is_layer_of(asset, scene)]
        if len(owners) != 1:
            layers.append(asset)
        else:
            # A file that is named as the bands are, but after no quantity, is their provider's.
            is_providers = asset.name.words & owners[0].images[0].name.words or asset.name.date
            is_spare = asset.given is Given.LISTED or (is_providers and not asset.name.quantity)
            (owners[0].spare if is_spare else owners[0].images).append(asset)
    position = {asset: at for at, asset in enumerate(images)}
    return sorted(scenes + _variables(layers), key=lambda scene: position[scene.images[0]])


def _key(asset: Asset, combines: bool) -> Hashable:
    """What the band files of one scene have in common."""
    if asset.bundle or asset.product:
        return asset.bundle or (asset.directory, asset.product)
    # Files that are numbered 1, 2 and 3 are bands in one scene's folder, and else can be dates.
    family = asset.name.family
    if not family or (family[1] == "<number>" and (combines or asset.bands > 1)):
        return asset
    return asset.directory, _LEVEL.sub("", family[0]), family[1]


def _fit(first: Asset, *others: Asset) -> bool:
    return all(not (first.grid and a.grid) or fit_together(first.grid, a.grid) for a in others)


def _moment(asset: Asset) -> Hashable:
    return asset.time.date() if asset.time else asset.directory


def _is_layer_of(asset: Asset, scene: Group) -> bool:
    first = scene.images[0]
    is_named_alike = asset.name.quantity and asset.name.belongs_with(first.name)
    return bool(len(scene.images) > 1 or is_named_alike) and _fit(first, asset)


def _variables(layers: list[Asset]) -> list[Group]:
    """Make one scene of the one-band files that share a time and a place, such as VV and VH."""
    sets: dict[Hashable, list[Asset]] = defaultdict(list)
    for asset in layers:
        ground = asset.grid and (asset.grid.crs, *(f"{edge:.8g}" for edge in asset.grid.bounds))
        sets[asset.time or asset.directory, ground].append(asset)
    times = {asset.time or asset.directory for asset in layers}
    shared = [members[0].time or members[0].directory for members in sets.values() if members[1:]]
    # Two satellites can pass on one day, but they do not on most days.
    is_usual = len(shared) > 1 and len(set(shared)) > len(times) / 2
    scenes = []
    for members in sets.values():
        sensed = [asset for asset in members if asset.name.is_from_sensor]
        are_bands = len({asset.name.quantity for asset in sensed}) == len(sensed) > 1
        if are_bands or (len(members) > 1 and is_usual):
            spare = [asset for asset in members if are_bands and not asset.name.quantity]
            scenes.append(Group([asset for asset in members if asset not in spare], True, spare))
        else:
            scenes += [Group([asset]) for asset in members]
    return scenes


def _other_levels(scenes: list[Group]) -> list[Group]:
    """The scenes that only repeat one of surface reflectance, such as its radiance."""
    keys = {s: (_moment(s.images[0]), s.images[0].name.words - LEVEL_WORDS) for s in scenes}
    levels = {scene: len(scene.images[0].name.words & SURFACE_WORDS) for scene in scenes}
    best = {keys[scene]: levels[scene] for scene in sorted(scenes, key=levels.__getitem__)}
    return [scene for scene in scenes if levels[scene] < best[keys[scene]]]


def _dated(scenes: list[Group]) -> list[Group]:
    """Among dated scenes, a file without a date holds labels, elevation or the like."""
    has_subfolders = len({scene.images[0].directory for scene in scenes}) > 1
    dated, kept = 0, []
    for scene in scenes:
        first = scene.images[0]
        names = first.name.stem, Path(first.directory).name * has_subfolders
        is_dated = any(map(has_date, names)) or bool(first.file and first.file.time)
        is_family = len(scene.images) > 1 and not scene.are_variables
        kept += [scene] * bool(is_dated or is_family or first.bundle or first.given is Given.NAMED)
        dated += is_dated
    return kept if dated > 1 else scenes


def _one_scene(scenes: list[Group], images: list[Asset], where: str) -> list[Group]:
    """Tiles, or a list or a pattern as one scene, or a folder's only family of band files."""
    firsts = [scene.images[0] for scene in scenes]
    is_one_day = len({first.time.date() for first in firsts if first.time}) <= 1
    are_alike = len({sum(asset.bands for asset in scene.images) for scene in scenes}) == 1
    grids = [first.grid for first in firsts if first.grid]
    if is_one_day and are_alike and len(grids) == len(scenes) > 1 and lie_side_by_side(grids):
        return scenes
    products = [first.directory for first in firsts if first.product]
    are_loose = not any(asset.bundle or asset.given is Given.LISTED for asset in images)
    if are_loose and len(set(products)) == len(products):
        spare = [asset for scene in scenes for asset in scene.spare]
        return [Group([asset for asset in images if asset not in spare], spare=spare)]
    families = [s for s in scenes if len(s.images) > 1 and s.images[0].bands == 1]
    is_folder = len({(first.directory, first.given, first.bundle) for first in firsts}) == 1
    if len(scenes) > 1 and not (is_folder and is_one_day and len(families) == 1):
        raise several_scenes(where, (scene.name for scene in scenes))
    return families or scenes


def _share_out(
    layers: list[Asset], clouds: dict[Asset, None], scenes: list[Group]
) -> dict[Asset, str]:
    """Give each cloud layer and each layer of flags to its scene. Return those that have none."""
    by_moment: dict[Hashable, dict[Group, list[Asset]]] = defaultdict(dict)
    for scene in scenes:
        for image in (image for image in scene.images if not image.is_composite):
            for key in {image.bundle, image.name.date, _moment(image), image.directory, None}:
                by_moment[key].setdefault(scene, []).append(image)
    unused = {}
    for layer in layers:
        key = layer.bundle or layer.name.date or _moment(layer)
        near = by_moment[key] or ({} if layer.time else by_moment[None])
        owners = list(near) if layer.bundle else _owners(layer, near)
        if not owners and layer.given is not Given.BESIDE and len(scenes) == 1:
            owners = [] if layer.time and scenes[0].images[0].time and not near else scenes
        if layer not in clouds:
            for scene in owners[:1]:
                scene.spare.append(layer)
        elif len({_moment(scene.images[0]) for scene in owners}) == 1:
            for scene in owners:
                scene.clouds.append(layer)
        elif layer.given is Given.NAMED and not near:
            raise InputError(
                f"{layer.file_name} looks like a cloud mask, but no scene has its date. Give masks "
                'to --clouds, as a pattern in quotation marks, such as "CLM_*.tif".'
            )
        elif owners or layer.given is not Given.BESIDE:
            unused[layer] = "it is a cloud layer, and nothing shows of which scene"
            for scene in owners or near:
                scene.unclear.append(layer)
    return unused


def _owners(layer: Asset, near: dict[Group, list[Asset]]) -> list[Group]:
    """The scenes that a layer's name fits. Those of its own folder and ground come first."""
    is_given = layer.given is not Given.BESIDE
    pairs = [(scene, image) for scene, images in near.items() for image in images]
    named = [(scene, image) for scene, image in pairs if layer.name.belongs_with(image.name)]
    if not named and is_given and layer.time and len(near) == 1:
        named = [pair for pair in pairs if is_same_time(layer.time, pair[1].time)]
    folder = Path(layer.directory)
    close = [p for p in named if Path(p[1].directory) in (folder, folder.parent)]
    close = close or [p for p in named if is_given or Path(p[1].directory).parent == folder.parent]
    fitting = [(scene, image) for scene, image in close if _fit(layer, image)] or close
    return list(dict.fromkeys(scene for scene, _ in fitting))
