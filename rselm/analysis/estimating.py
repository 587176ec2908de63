"""A map's estimates from a stratified sample, for all of it and for each zone."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from rselm.accuracy.confusion import defined, disagreement
from rselm.accuracy.estimates import (
    FEW_ERRORS,
    LEAST_IN_ZONE,
    StratifiedSample,
    adjusted_classes,
    zone_shares,
)
from rselm.analysis.comparing import Matched
from rselm.analysis.sample_design import Sampled
from rselm.analysis.zone_totals import ZoneTally
from rselm.base.legend import Legend, Reclassed
from rselm.base.messages import Remarks, listing
from rselm.results import AdjustedClass, AreaAdjusted, MappedArea, MethodResult, ZoneEstimate
from rselm.running.run import Run

if TYPE_CHECKING:
    from rselm.labels.zones import Zones


def adjusted(
    run: Run, matched: Matched, metrics: MethodResult, sampled: Sampled, zones: "Zones | None"
) -> MethodResult:
    """The metrics with the estimates for the whole map, in which each stratum has its weight."""
    sample, legend = sampled.sample, matched.legend
    _note_widened(sample, legend, run.remarks)
    overall, hectares = sample.overall_accuracy(), _hectares(metrics.areas or [])
    quantity, allocation = disagreement(sample.matrix())
    by_zone = list(_by_zone(run, matched, sampled, zones)) if zones else []
    if few := [item.zone for item in by_zone if item.has_too_few]:
        run.remarks.warn(
            f"These zones have too few points for an estimate: {listing(few)}. Draw more points, "
            "or use larger zones."
        )
    estimates = AreaAdjusted(
        defined(overall.values[0]),
        defined(overall.margins[0]),
        adjusted_classes(sample, sample.shares(), hectares, legend.codes),
        sample.is_own,
        by_zone,
    )
    return replace(
        metrics,
        area_adjusted=estimates,
        quantity_disagreement=defined(quantity),
        allocation_disagreement=defined(allocation),
    )


def _by_zone(
    run: Run, matched: Matched, sampled: Sampled, zones: "Zones"
) -> Iterator[ZoneEstimate]:
    legend = matched.legend
    tally = ZoneTally(matched.raster.reclassed(Reclassed(legend, matched.map_positions)), None)
    tally.count(run, zones)
    members, nothing = zones.holding(sampled.places), 0.0 if tally.ground.is_known else None
    for number, (name, rows) in enumerate(groupby(tally.rows(zones), lambda row: row.zone)):
        found = {
            row.code: MappedArea(row.code, row.pixels, row.area_ha)
            for row in rows
            if row.code is not None
        }
        areas = [found.get(code, MappedArea(code, 0, nothing)) for code in legend.codes]
        sizes = np.array(
            [area.pixels if nothing is None else area.area_ha for area in areas], float
        )
        sample = sampled.sample.within(members[number])
        # Points that are all in rare strata can be many, and still say nothing of most of a zone.
        stand_for = sample.weights[sample.strata].sum()
        if sample.worth < LEAST_IN_ZONE or not stand_for >= sizes.sum() / 2:
            unknown = [AdjustedClass(code, *[None] * 8) for code in legend.codes]
            yield ZoneEstimate(name, len(sample.strata), True, None, None, areas, unknown)
            continue
        overall = sample.overall_accuracy()
        classes = adjusted_classes(
            sample, zone_shares(sample, sizes), _hectares(areas), legend.codes
        )
        accuracy = defined(overall.values[0]), defined(overall.margins[0])
        yield ZoneEstimate(name, len(sample.strata), False, *accuracy, areas, classes)


def _hectares(areas: list[MappedArea]) -> float | None:
    return sum(area.area_ha or 0 for area in areas) or None


def _note_widened(sample: StratifiedSample, legend: Legend, remarks: Remarks) -> None:
    of_areas = sample.shares().is_widened
    of_accuracies = sample.users_accuracy().is_widened | sample.producers_accuracy().is_widened
    if of_areas.any():
        remarks.note(
            f"With fewer than {FEW_ERRORS} errors in the sample, the usual intervals would be too "
            f"narrow, so they were widened for: {listing(np.compress(of_areas, legend.names))}."
        )
    if (rest := of_accuracies & ~of_areas).any():
        remarks.note(
            "The usual interval of an accuracy near 100% would be too narrow, so it was widened "
            f"for: {listing(np.compress(rest, legend.names))}."
        )
