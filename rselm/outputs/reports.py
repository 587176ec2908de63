"""Assemble a result, and write its reports."""

from typing import Any, TypeVar

from rselm.base import jit
from rselm.base.class_names import class_title
from rselm.base.messages import Remarks, listing
from rselm.model.target import Target
from rselm.model.values import Values
from rselm.options import Options
from rselm.outputs.command_line import run_fields
from rselm.outputs.destinations import Destination
from rselm.outputs.files import Stage
from rselm.report.notebook import attach_map
from rselm.report.page import write_page
from rselm.report.pictures import Pictures
from rselm.report.tables import write_confusion, write_json
from rselm.report.value_page import write_value_page
from rselm.report.verdicts import mostly_wrong, no_skill_verdicts
from rselm.results import Regression, Result
from rselm.running.run import Run

Outcome = TypeVar("Outcome", bound=Result | Regression)


def new_result(
    kind: type[Outcome],
    run: Run,
    options: Options,
    arguments: list[Any],
    destination: Destination,
    **findings: Any,
) -> Outcome:
    """Build a result from a command's positional ``arguments`` and its other ``findings``.

    Any ``settings`` among the findings are those that training chose.
    """
    if jit.failure:
        run.remarks.warn(
            f"rselm's loops could not be compiled ({jit.failure}), so this run used NumPy, which "
            "is slower."
        )
    fields = run_fields(options, arguments, destination, run.remarks)
    fields["settings"] |= findings.pop("settings", {})
    result: Any = kind(**fields, **findings)
    _warn_of_failed_tests(result, run.remarks)
    return result


def write_reports(
    run: Run,
    result: Result | Regression,
    pictures: Pictures | None,
    destination: Destination,
    stage: Stage,
    target: Target | None = None,
) -> None:
    """Write a result's page, JSON and matrix. ``target`` has the bounds of a map of values."""
    run.tell(0.97, "Writing the report")
    page = stage(destination.named["report_html"])
    if isinstance(result, Regression):
        assert isinstance(target, Values)
        write_value_page(page, result, pictures, target, run.pool)
    else:
        write_page(page, result.as_tested(), pictures, run.pool)
        write_confusion(stage(destination.named["confusion_csv"]), result)
        if pictures:
            attach_map(result, pictures.main_map, pictures.legend, pictures.grid)
    write_json(stage(destination.named["report_json"]), result)


def _warn_of_failed_tests(result: Result | Regression, remarks: Remarks) -> None:
    if isinstance(result, Regression):
        result.warnings[:0] = no_skill_verdicts(result)
        return
    faults = mostly_wrong(result.as_tested())
    weak = [item for item in result.classes if item.code in faults]
    if texts := [f"{class_title(item.name)} ({faults[item.code]})" for item in weak]:
        where = "in the model's training" if result.training else "in the test"
        remarks.alert(f"Mostly wrong {where}: {listing(texts, 5)}. Do not rely on such a class.")
