"""The summaries of the commands that read a scene or measure accuracy."""

from collections.abc import Iterator

from rselm.base.messages import counted, listing
from rselm.report.formats import (
    UNDEFINED,
    AreaUnit,
    amount,
    decimal,
    general,
    measured,
    percent,
    percent_estimate,
    percent_range,
)
from rselm.report.summaries.parts import PRINTED_ROWS, Part, Table, summary
from rselm.report.verdicts import no_skill_verdicts, parcel_verdict, whole_map_verdict
from rselm.results import (
    AreaAdjusted,
    Composite,
    Diagnostics,
    Info,
    Labelling,
    MethodErrors,
    MethodResult,
    ParcelSummary,
    Regression,
    Result,
    SceneSummary,
    Validation,
    ZoneEstimate,
)

LISTED_PARCELS = 10


@summary.register
def _result_summary(result: Result) -> list[Part]:
    main = result.methods[0]
    unit = AreaUnit.of(main.areas or ())
    areas = {area.code: unit.number(area) for area in main.areas or ()}
    if result.command == "predict":
        return _prediction_summary(result, unit)
    if main.area_adjusted:
        return _adjusted_summary(result, main.area_adjusted, unit, areas)
    lists_parcels = result.parcels and result.parcels.doubted is not None
    header = ["Class", "Code", "Labelled", "User's", "Producer's"]
    by_class = zip(result.classes, main.users_accuracy, main.producers_accuracy, strict=True)
    rows = [
        [item.name, str(item.code), amount(item.labelled_pixels), *map(percent, accuracies)]
        + ([areas.get(item.code, UNDEFINED)] if areas else [])
        for item, *accuracies in by_class
    ]
    return [
        _scene_line(result.scene),
        Table([*header, f"Mapped {unit.name}"] if areas else header, rows),
        *(
            [_test_line(result.validation)]
            if result.lacks_negatives
            else _accuracy_parts(result.validation, result.methods + result.peers)
        ),
        *filter(None, [whole_map_verdict(result)]),
        *_parcel_parts(result.parcels),
        *(
            _suspect_summary(result, result.diagnostics)
            if result.diagnostics and not lists_parcels
            else ()
        ),
    ]


def _parcel_parts(parcels: ParcelSummary | None) -> Iterator[Part]:
    if not parcels:
        return
    yield parcel_verdict(parcels)
    if doubted := parcels.doubted:
        yield f"The declared class is in doubt for {counted(len(doubted), 'parcel')}, above all:"
        rows = (
            [
                item.id,
                item.declared_class,
                item.held_out_class,
                percent(item.declared_probability),
                amount(item.pixels),
            ]
            for item in doubted[:LISTED_PARCELS]
        )
        yield Table(
            ["Parcel", "Declared", "Looks like", "Chance of the declared", "Pixels"],
            rows,
            (0, 1, 2),
        )


def _suspect_summary(result: Result, diagnostics: Diagnostics) -> list[Part]:
    if not diagnostics.suspect_count:
        return []
    patches = counted(diagnostics.suspect_count, "patch")
    line = f"Often mapped as another class when held out: {patches}"
    if "review" not in result.outputs:
        ids = [id for patch in diagnostics.suspect_patches for id in patch.features[:1]][:5]
        worst = f" (the worst are ids {', '.join(ids)})" if ids else ""
        return [f"{line}{worst}." + " --review lists all." * (result.command == "classify")]
    rows = (
        [
            listing(patch.features, 3),
            patch.labelled_as,
            patch.mapped_as,
            percent(patch.agreement),
        ]
        for patch in diagnostics.suspect_patches
    )
    header = ["Feature", "Labelled as", "Mapped as", "Right"]
    return [f"{line}. The worst are:", Table(header, rows, (0, 1, 2))]


def _prediction_summary(result: Result, unit: AreaUnit) -> list[Part]:
    """Summarise a prediction without accuracy, which was measured only on the training scene."""
    areas = result.methods[0].areas or []
    total = unit.total(areas)
    rows = [
        [item.name, str(area.code), unit.number(area), percent(unit.value(area) / total)]
        for item, area in zip(result.classes, areas, strict=False)
    ]
    return [
        _scene_line(result.scene),
        Table(["Class", "Code", f"Mapped {unit.name}", "Share"], rows),
        *_parcel_parts(result.parcels),
        "This map's accuracy is not known. Measure it with rselm points and rselm assess.",
    ]


def _adjusted_summary(
    result: Result, adjusted: AreaAdjusted, unit: AreaUnit, mapped: dict[int, str]
) -> list[Part]:
    """Give only the area-adjusted figures, since the plain ones overweight rare classes."""
    rows = (
        [
            item.name,
            amount(item.labelled_pixels),
            mapped.get(item.code, UNDEFINED),
            unit.estimate(estimate.area_ha, estimate.area_ha_ci95),
            *map(percent, (estimate.users_accuracy, estimate.producers_accuracy)),
        ]
        for item, estimate in zip(result.classes, adjusted.classes, strict=True)
    )
    areas = f"Mapped {unit.name}", f"Adjusted {unit.name}, 95%"
    return [
        _scene_line(result.scene),
        f"{result.validation.description}: {counted(result.validation.pixels, 'point')}.",
        "Adjusted for area, overall accuracy is "
        f"{percent_estimate(adjusted.overall_accuracy, adjusted.overall_accuracy_ci95)}.",
        Table(["Class", "Points", *areas, "User's", "Producer's"], rows),
        *(_zone_parts(result, adjusted.zones, unit) if adjusted.zones else ()),
    ]


def _zone_parts(result: Result, zones: list[ZoneEstimate], unit: AreaUnit) -> list[Part]:
    rows = [
        [zone.zone, amount(zone.points), item.name, unit.number(area), unit.estimate(*figures)]
        for zone in zones
        for item, area, estimate in zip(result.classes, zone.areas, zone.classes, strict=True)
        if not zone.has_too_few and (area.pixels or estimate.share)
        for figures in [(estimate.area_ha, estimate.area_ha_ci95)]
    ]
    if not 0 < len(rows) <= PRINTED_ROWS:
        return [f"The CSV has the figures of {counted(len(zones), 'zone')}."]
    header = ["Zone", "Points", "Class", f"Mapped {unit.name}", f"Adjusted {unit.name}, 95%"]
    return [Table(header, rows, (0, 2))]


def _accuracy_parts(validation: Validation, methods: list[MethodResult]) -> list[Part]:
    header = ["Method", "Accuracy", "95% interval", "Kappa"]
    if any(method.penalty is not None for method in methods):
        header.append("Penalty")
    rows = (
        [
            method.name,
            percent(method.overall_accuracy),
            percent_range(method.overall_accuracy_interval),
            decimal(method.kappa),
            general(method.penalty),
        ][: len(header)]
        for method in methods
    )
    return [_test_line(validation), Table(header, rows)]


def _test_line(validation: Validation) -> str:
    return (
        f"{validation.description}: {counted(validation.pixels, 'pixel')} in "
        f"{counted(validation.patches, 'patch')}."
    )


@summary.register
def _regression_summary(result: Regression) -> list[Part]:
    rows = (
        [item.name, f"{item.plots:,}"]
        + [measured(v, item.deviation) for v in (item.minimum, item.maximum, item.mean)]
        + [measured(item.mapped.mean if item.mapped else None, item.deviation)]
        for item in result.fields
    )
    return [
        *no_skill_verdicts(result),
        _scene_line(result.scene),
        Table(["Field", "Plots", "Lowest", "Highest", "Mean of plots", "Mean of map"], rows),
        *_parcel_parts(result.parcels),
        *(
            ["This map's errors are not known. Only plots in this scene can measure them."]
            if result.training
            else _error_parts(result.validation, result.methods + result.peers)
        ),
    ]


def _error_parts(validation: Validation, methods: list[MethodErrors]) -> list[Part]:
    fields = list(dict.fromkeys(item.field for item in methods))
    scales = {item.field: item.rmse or 0 for item in reversed(methods)}
    rows = (
        [item.field, item.name]
        + [measured(value, scales[item.field]) for value in (item.rmse, item.mae, item.bias)]
        + [decimal(item.r2)]
        for item in sorted(methods, key=lambda item: fields.index(item.field))
    )
    return [
        f"{validation.description}: {counted(validation.pixels, 'plot')} in "
        f"{counted(validation.patches, 'block')}.",
        Table(["Field", "Method", "RMSE", "MAE", "Bias", "R²"], rows, (0, 1)),
    ]


@summary.register
def _info_summary(result: Info) -> list[Part]:
    scene = list(_scene_parts(result.scene, not result.model))
    parts = [*scene[:2], *_asset_summary(result), *scene[2:], *_label_summary(result)]
    if not (model := result.model):
        return parts
    about = (
        f"Model format {model.format_version}, by rselm {model.written_by}: {model.neurons} "
        f"neurons, context {model.context}, smooth {model.smooth or 'within edges'}. Trained on:"
    )
    if model.errors:
        return [about, *parts, *_error_parts(model.validation, model.errors)]
    return [about, *parts, *_accuracy_parts(model.validation, model.methods)]


def _asset_summary(result: Info) -> Iterator[Part]:
    has_scenes = len({item.scene for item in result.assets} - {None}) > 1
    rows = [
        [item.scene or ""] * has_scenes + [item.name, "yes" if item.is_used else "no", item.reason]
        for item in result.assets
    ]
    if rows:
        header = ["Scene"] * has_scenes + ["File or asset", "Used", "Because"]
        yield Table(header, rows, tuple(range(len(header))))


def _label_summary(result: Info) -> Iterator[Part]:
    if result.fields:
        fields = ([f.name, amount(f.distinct), ", ".join(f.examples)] for f in result.fields)
        yield Table(["Field", "Values", "Examples"], fields, (0, 2))
    if result.classes:
        classes = (
            [c.name, str(c.code), amount(c.labelled_pixels), amount(c.patches), c.why_dropped]
            for c in result.classes
        )
        yield Table(["Class", "Code", "Usable pixels", "Patches", "Dropped"], classes, (0, 4))


@summary.register
def _labelling_summary(result: Labelling) -> list[Part]:
    is_running = "_server" in vars(result)
    return [f"The page is at {result.address}" if is_running else "The page is closed."]


@summary.register
def _composite_summary(result: Composite) -> list[Part]:
    return list(_scene_parts(result.scene))


def _scene_line(scene: SceneSummary) -> str:
    bands = f", {counted(len(scene.bands), 'band')}" if scene.bands else ""
    size = f"{scene.width:,} x {scene.height:,} pixels"
    return f"{scene.name} ({scene.kind}): {size}{bands}, {scene.crs or 'no CRS'}"


def _scene_parts(scene: SceneSummary, with_pixels: bool = True) -> Iterator[Part]:
    """Describe a scene's grid, its source scenes, its bands and its masked pixels."""
    bounds = ", ".join(f"{value:.10g}" for value in scene.bounds)
    yield _scene_line(scene)
    yield f"Pixels of {scene.pixel_size[0]:g} x {scene.pixel_size[1]:g}; bounds {bounds}"
    if scene.sources:
        sources = (
            [
                s.name,
                s.kind,
                s.date or "",
                percent(s.clear_share) if s.clouds_checked else "not checked",
            ]
            for s in scene.sources
        )
        yield Table(["Scene", "Kind", "Date", "Clear"], sources, (0, 1, 2))
    bands = (
        [band.name, band.role or "", band.units or ""]
        + ([general(band.gain), general(band.offset)] if band.gain else ["", ""])
        for band in scene.bands
    )
    yield Table(["Band", "Role", "Units", "Gain", "Offset"], bands, (0, 1, 2))
    if scene.pixels and with_pixels:
        total = sum(scene.pixels.values())
        rows = ([name, amount(n), percent(n / total)] for name, n in scene.pixels.items() if n)
        yield Table(["Pixels", "Count", "Share"], rows)
