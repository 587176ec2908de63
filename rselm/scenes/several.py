"""What rselm says when it finds several scenes and was not told how to combine them."""

from collections.abc import Iterable

from rselm.base.messages import listing
from rselm.errors import InputError

CHOICES = (
    "To use several scenes, add --combine mosaic (each pixel from the first scene that is clear "
    "there), --combine median (the median of the clear scenes), --combine dates (the bands of "
    "every date as features) or --combine percentiles (each band's spread over the dates)."
)


def several_scenes(where: str, names: Iterable[object]) -> InputError:
    return InputError(
        f"{where} holds several scenes: {listing(names, 3)}. Give one of them, or a pattern in "
        f'quotation marks, such as "folder/*_B*.tif". {CHOICES}'
    )


def dates_as_bands(where: str) -> InputError:
    return InputError(
        f"The variables in {where} have several bands, which are probably its dates. --combine "
        "cannot tell those apart. Leave it out to use them all as features, or export a file for "
        "each date, or pass an xarray cube in Python."
    )
