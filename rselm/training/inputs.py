"""Open the scenes that train a model. Their labels or plots are opened on their grids."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.labels.labels import Labels
from rselm.labels.plots.plots import Plots
from rselm.options.scenes import SceneOptions
from rselm.scenes.open_scene import open_scene
from rselm.scenes.scene import Scene
from rselm.scenes.units import STATE_IT, are_same_encoding

Truth = TypeVar("Truth", Labels, Plots)


@dataclass(frozen=True)
class Inputs(Generic[Truth]):
    """Scenes with their labels or plots, which are open but whose pixels have not been read."""

    scenes: list[Scene]
    labels: list[Truth]  # Those of each scene.
    validation: Truth | None  # These lie on the first scene.
    options: SceneOptions  # How the scenes were opened.
    legend_codes: Sequence[int] = ()  # All those of --legend, with or without labels.

    @property
    def files(self) -> list[str]:
        owners: list[Any] = [*self.scenes, *self.labels, self.validation]
        return [file for owner in owners if owner for file in owner.files]


def open_scenes(
    locations: Sequence[Any], options: SceneOptions, remarks: Remarks, labels: Sequence[Any] = ()
) -> list[Scene]:
    """Open each scene with the first one's bands and encoding. Only shared roles are kept.

    The files in ``labels`` are skipped when a folder or a pattern is searched for scenes.
    """
    opened = partial(open_scene, remarks=remarks, labels=labels)
    scenes = [opened(location, options) for location in locations]
    roles = [[band.role for band in scene.model_inputs(options).kept_bands] for scene in scenes]
    shared = tuple(role for role in roles[0] if role and all(role in others for others in roles))
    if all(map(all, roles)) and 0 < len(shared) < len(roles[0]):
        remarks.warn(f"Only the bands that all scenes have are used: {listing(shared)}.")
        scenes[0] = opened(locations[0], options.replaced(bands=shared))
    wanted = scenes[0].model_inputs(options)
    others = [opened(location, options, wanted=wanted) for location in locations[1:]]
    count = len(wanted.kept_bands) * max(len(wanted.full_recipe.dates), 1)
    for scene in (scene for scene in others if scene.assumed_scale):
        first, other = (item.sample()[:, :count] for item in (scenes[0], scene))
        if not are_same_encoding(first, other, scene.assumed_scale == "doubtful"):
            raise InputError(
                f"{scenes[0].name} and {scene.name} cannot train one model, since a scale is "
                f"unknown and their values are unlike. {STATE_IT}"
            )
    return [scenes[0], *others]
