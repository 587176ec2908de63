"""What the page shows of the results of classify and assess."""

from typing import Any

from rselm.base.messages import counted, listing
from rselm.report.file_names import file_name
from rselm.report.formats import AreaUnit, percent, percent_estimate
from rselm.report.verdicts import mostly_wrong, rough
from rselm.results import Result


def describe_map(result: Result, classes: list[str]) -> dict[str, Any]:
    """``classes`` are all those on the page, with or without labels."""
    areas = result.methods[0].areas or []
    unit, estimate = AreaUnit.of(areas), result.whole_map_estimate
    rows = [
        [item.colour, item.name, unit.number(area), percent(unit.value(area) / unit.total(areas))]
        for item, area in zip(result.classes, areas, strict=True)
    ]
    note = "Mapped areas count pixels, so they include the map's errors."
    if absent := [name for name in classes if name not in (item.name for item in result.classes)]:
        note += f" These classes have no labels, and so are not in the map: {listing(absent)}."
    headline = (
        f"As a rough guess, {rough(estimate)} of the whole map is right. Unlike the held-out "
        "figure, that allows for places unlike your labels. Only a check can measure it."
        if estimate is not None
        else ""
    )
    return {
        "title": "The map is made",
        "headline": headline,
        "header": ["Class", f"Mapped, {unit.name}", "Share"],
        "rows": rows,
        "note": note,
        "warnings": result.warnings,
        "file": result.outputs["map"],
        "command": result.command_line,
    }


def describe_assessment(result: Result, untold: int) -> dict[str, Any]:
    """``untold`` points were answered with "cannot tell"."""
    main, shown = (
        result.methods[0],
        {"file": result.outputs["report_html"], "command": result.command_line},
    )
    assert main.area_adjusted and main.areas
    unit, adjusted = AreaUnit.of(main.areas), main.area_adjusted
    if adjusted.overall_accuracy_ci95 is None:
        headline = "An estimate needs two answers in every class of the map. Answer more points."
        nothing: dict[str, Any] = {"header": [], "rows": [], "note": "", "warnings": []}
        return shown | nothing | {"title": "There are too few answers so far", "headline": headline}
    rows = [
        [
            item.colour,
            item.name,
            unit.number(area),
            unit.estimate(estimate.area_ha, estimate.area_ha_ci95),
            *map(percent, (estimate.users_accuracy, estimate.producers_accuracy)),
        ]
        for item, area, estimate in zip(result.classes, main.areas, adjusted.classes, strict=True)
    ]
    faults = mostly_wrong(result)
    warnings = [
        f"Do not rely on {item.name}: {faults[item.code]}."
        for item in result.classes
        if item.code in faults
    ]
    if untold:
        warnings.append(
            f"You could not tell {counted(untold, 'point')}. Those are left out, which flatters "
            "the map if they are many."
        )
    accuracy = percent_estimate(adjusted.overall_accuracy, adjusted.overall_accuracy_ci95)
    points = counted(result.validation.pixels, "point")
    return shown | {
        "title": "The map is checked",
        "headline": f"{file_name(result.scene.name)} is {accuracy} right, by {points}.",
        "header": [
            "Class",
            f"Mapped, {unit.name}",
            f"Estimated, {unit.name}",
            "User's",
            "Producer's",
        ],
        "rows": rows,
        "note": "Quote the estimated areas with their 95% intervals. More points narrow those. "
        "User's accuracy is how much of a mapped class is right, and producer's how much of the "
        "true class is found.",
        "warnings": warnings,
    }
