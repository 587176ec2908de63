"""The CSV of an assessment's estimates, which plot also reads."""

from pathlib import Path

from rselm.base.csv_tables import write_csv
from rselm.results import AdjustedClass, MappedArea, Result, ZoneEstimate
from rselm.results.maps import WHOLE_MAP

HEADER = (
    "zone", "code", "class", "points", "mapped_ha", "area_ha", "area_ha_ci95", "share",
    "share_ci95", "users_accuracy", "users_accuracy_ci95", "producers_accuracy",
    "producers_accuracy_ci95", "overall_accuracy", "overall_accuracy_ci95", "remark",
)  # fmt: skip
TOO_FEW = "too few points"


def write_estimates(path: Path, result: Result) -> None:
    """A row for each class of the whole map, and then of each zone."""
    main = result.methods[0]
    assert main.area_adjusted and main.areas
    adjusted, names = main.area_adjusted, [item.name for item in result.classes]
    accuracy = adjusted.overall_accuracy, adjusted.overall_accuracy_ci95
    is_thin = adjusted.overall_accuracy_ci95 is None
    whole = ZoneEstimate(
        WHOLE_MAP, result.validation.pixels, is_thin, *accuracy, main.areas, adjusted.classes
    )

    def row(zone: ZoneEstimate, name: str, area: MappedArea, item: AdjustedClass) -> list[object]:
        figures = [area.area_ha, *list(vars(item).values())[1:]]
        figures += [zone.overall_accuracy, zone.overall_accuracy_ci95]
        rounded = (value and float(f"{value:.10g}") for value in figures)
        is_namesake = zone.zone == WHOLE_MAP and zone is not whole
        return [
            zone.zone + " (zone)" * is_namesake,
            item.code,
            name,
            zone.points,
            *rounded,
            TOO_FEW * zone.has_too_few,
        ]

    rows = (
        row(zone, *parts)
        for zone in (whole, *adjusted.zones)
        for parts in zip(names, zone.areas, zone.classes, strict=True)
    )
    write_csv(path, [HEADER, *rows])
