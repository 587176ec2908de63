"""How a scene's bands were made. A model keeps this, to make the same bands from other scenes."""

import datetime
from dataclasses import dataclass

from rselm.base.bands import Band


@dataclass(frozen=True)
class ExtraLayer:
    name: str
    bands: tuple[Band, ...]
    has_classes: bool  # If so, it is warped by nearest neighbour.
    # For each band, the classes that each make a feature. A band without any is one feature.
    codes: tuple[tuple[int, ...], ...] = ()

    @property
    def features(self) -> list[Band]:
        """The bands that it adds to a scene."""
        return [
            made
            for band, codes in zip(self.bands, self.codes or [()] * len(self.bands), strict=True)
            for made in [Band(f"{band.name} = {code}", is_encoded=False) for code in codes]
            or [band]
        ]


@dataclass(frozen=True)
class Recipe:
    """How a model's bands are made, in order: each date's bands, the indices, and the layers."""

    measured: tuple[Band, ...]  # The bands that are read from each scene.
    kept: int  # The bands after this many are read only to compute indices.
    dates: tuple[datetime.date, ...] = ()
    indices: tuple[str, ...] = ()
    extras: tuple[ExtraLayer, ...] = ()


@dataclass(frozen=True)
class ModelInputs:
    """What a model needs from a scene."""

    bands: list[Band]
    offered_bands: int  # How many bands the training scene had, whether used or not.
    recipe: Recipe | None = None  # None unless the bands include dates, indices or layers.
    requests: tuple[str, ...] | None = None  # The --bands of its training.
    combine: str | None = None  # The --combine of its training.
    needs_cloud_masks: bool = False  # Whether it was trained with --clouds.
    band_names: tuple[str, ...] | None = None  # The --band-names of its training.
    # If this is False, bands that neither names nor roles identify must be given with --bands.
    has_known_order: bool = True
    # Whether its "digital numbers" can have been Earth Engine's exports of surface reflectance.
    may_be_from_exports: bool = False

    @property
    def full_recipe(self) -> Recipe:
        """The model's recipe, or else one that reads its bands from the scene as they are."""
        return self.recipe or Recipe(tuple(self.bands), len(self.bands))

    @property
    def kept_bands(self) -> tuple[Band, ...]:
        """The bands that each scene must have, without those that only the indices need."""
        return self.full_recipe.measured[: self.full_recipe.kept]
