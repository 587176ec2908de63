"""Assemble a result, and write its reports."""

from typing import Any

from rselm.core import jit
from rselm.core.class_names import class_title
from rselm.core.messages import listing
from rselm.core.results import Regression, Result
from rselm.core.results.regression import no_skill_verdicts
from rselm.model.values import Values
from rselm.report.notebook import attach_map
from rselm.report.page import write_page
from rselm.report.pictures import Pictures
from rselm.report.tables import write_confusion, write_json
from rselm.report.value_page import write_value_page
from rselm.running.command_line import command_line
from rselm.running.destinations import Destination
from rselm.running.outputs import Stage
from rselm.running.run import Run
from rselm.version import VERSION


def new_result(run: Run, arguments: list[Any], destination: Destination, **findings: Any) -> Result:
    """``arguments`` are the command's positional inputs, and ``findings`` the other fields."""
    findings.setdefault("diagnostics", None)
    result = Result(**_run_fields(run, arguments, destination) | findings)
    faults = result.as_tested().mostly_wrong()
    weak = [own for own in result.classes if own.code in faults]
    if texts := [f"{class_title(own.name)} ({faults[own.code]})" for own in weak]:
        where = "in the model's training" if result.training else "in the test"
        run.remarks.alert(
            f"Mostly wrong {where}: {listing(texts, 5)}. Do not rely on such a class."
        )
    return result


def new_regression(
    run: Run, arguments: list[Any], destination: Destination, **findings: Any
) -> Regression:
    result = Regression(**_run_fields(run, arguments, destination) | findings)
    result.warnings[:0] = no_skill_verdicts(result)
    return result


def _run_fields(run: Run, arguments: list[Any], destination: Destination) -> dict[str, Any]:
    if jit.failure:
        run.remarks.warn(
            f"rselm's loops could not be compiled ({jit.failure}), so this run used NumPy, which "
            "is slower."
        )
    return {
        "command": run.options.command.name,
        "version": VERSION,
        "settings": run.settings(),
        "command_line": command_line(run.options, arguments, destination.main),
        "outputs": destination.listed,
        "notes": run.remarks.notes,
        "warnings": run.remarks.warnings,
    }


def write_value_reports(
    run: Run,
    result: Regression,
    pictures: Pictures,
    target: Values,
    destination: Destination,
    stage: Stage,
) -> None:
    run.tell(0.97, "Writing the report")
    write_value_page(stage(destination.named["report_html"]), result, pictures, target, run.pool)
    write_json(stage(destination.named["report_json"]), result)


def write_reports(
    run: Run, result: Result, pictures: Pictures | None, destination: Destination, stage: Stage
) -> None:
    run.tell(0.97, "Writing the report")
    write_page(stage(destination.named["report_html"]), result.as_tested(), pictures, run.pool)
    if pictures:
        attach_map(result, pictures.main_map, pictures.legend, pictures.grid)
    write_json(stage(destination.named["report_json"]), result)
    write_confusion(stage(destination.named["confusion_csv"]), result)
