"""What the commands return. The JSON report is these records, field for field.

A figure that is undefined is None. In every matrix, rows are the map and columns the reference.
Model files of earlier releases lack any field that is added later, so a new field needs a default.
"""

from rselm.base.bands import Band
from rselm.results.batch import BatchResult, JobResult
from rselm.results.change import Change, ClassChange
from rselm.results.composite import Composite
from rselm.results.info import Info, LabelField, ModelSummary
from rselm.results.maps import Areas, Cleaned, Plot, Polygons, ZoneArea
from rselm.results.parts import (
    AdjustedClass,
    Area,
    AreaAdjusted,
    ClassArea,
    ClassSummary,
    Comparison,
    ConfusedPair,
    Diagnostics,
    MappedArea,
    MethodResult,
    Reliability,
    RiskCurve,
    SceneSummary,
    SourceScene,
    SuspectPatch,
    Transition,
    Validation,
)
from rselm.results.regression import (
    FieldSummary,
    HeldOutPlots,
    MappedValues,
    MethodErrors,
    Regression,
    ValueTraining,
)
from rselm.results.result import Result, Training
from rselm.results.sample import Sample, Stratum

__all__ = [
    "AdjustedClass",
    "Area",
    "AreaAdjusted",
    "Areas",
    "Band",
    "BatchResult",
    "Change",
    "ClassArea",
    "ClassChange",
    "ClassSummary",
    "Cleaned",
    "Comparison",
    "Composite",
    "ConfusedPair",
    "Diagnostics",
    "FieldSummary",
    "HeldOutPlots",
    "Info",
    "JobResult",
    "LabelField",
    "MappedArea",
    "MappedValues",
    "MethodErrors",
    "MethodResult",
    "ModelSummary",
    "Plot",
    "Polygons",
    "Regression",
    "Reliability",
    "Result",
    "RiskCurve",
    "Sample",
    "SceneSummary",
    "SourceScene",
    "Stratum",
    "SuspectPatch",
    "Training",
    "Transition",
    "Validation",
    "ValueTraining",
    "ZoneArea",
]
