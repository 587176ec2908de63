"""The words in which a report says what a test means, or that a class or a model failed it."""

import math

from rselm.base.class_names import NONE_OF_THESE
from rselm.base.messages import counted
from rselm.report.formats import decimal, percent, percent_range
from rselm.results import ParcelSummary, Regression, Result


def mostly_wrong(result: Result) -> dict[int, str]:
    """Describe each class that failed most of its tests. The keys are class codes."""
    main, faults = result.methods[0], {}
    users, producers = main.users_accuracy, main.producers_accuracy
    if adjusted := main.area_adjusted:
        users = [item.users_accuracy for item in adjusted.classes]
        producers = [item.producers_accuracy for item in adjusted.classes]
    for item, right, complete in zip(result.classes, users, producers, strict=True):
        if item.name == NONE_OF_THESE:  # No map has this class.
            continue
        if right is not None and right < 0.5:
            faults[item.code] = f"only {math.floor(100 * right)}% of what is mapped as it is right"
        elif complete == 0:
            faults[item.code] = "none of it is found"
        elif complete is not None and complete < 0.5:
            faults[item.code] = f"only {math.floor(100 * complete)}% of it is found"
    return faults


def whole_map_verdict(result: Result) -> str:
    """What the accuracy of a newly trained model says about its whole map."""
    if result.command not in ("classify", "train"):
        return ""
    if result.lacks_negatives:
        return (
            "Labels of one class cannot show how much else is mapped as it. To measure that, use "
            "rselm points and rselm assess. --threshold maps more or less of the class."
        )
    sentences = ["That accuracy is for places like the labels."] * bool(result.validation.pixels)
    if result.whole_map_estimate is not None:
        sentences.append(f"The whole map is roughly {rough(result.whole_map_estimate)} right.")
    return " ".join([*sentences, "For a figure to quote, use rselm points and rselm assess."])


def parcel_verdict(parcels: ParcelSummary) -> str:
    counts = f"Of {counted(parcels.count, 'parcel')}, {parcels.mapped:,} got a result."
    if parcels.accuracy_by_parcel is None:
        return counts
    return (
        f"{counts} Of the {parcels.tested:,} that were held out, "
        f"{percent(parcels.accuracy_by_parcel)} are right (95% interval "
        f"{percent_range(parcels.accuracy_by_parcel_interval)}), and "
        f"{percent(parcels.accuracy_by_area)} by area."
    )


def rough(share: float) -> str:
    """A rough figure never claims that a map is perfect."""
    return f"{min(share, 0.99):.0%}"


def no_skill_verdicts(result: Regression) -> list[str]:
    tested, useless = result.as_tested(), [item for item in result.fields if not item.has_skill]
    return [no_skill(item.name, tested.errors_of(item.name).r2) for item in useless]


def no_skill(name: str, r2: float | None) -> str:
    closer = "hardly closer" if r2 and r2 > 0 else "no closer"
    return (
        f"The model has no skill for {name}: it comes {closer} to the held-out plots than their "
        f"mean does (R² {decimal(r2, 2)}). Do not use this map."
    )
