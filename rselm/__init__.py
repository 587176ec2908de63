"""Land-cover maps and accuracy reports from satellite scenes, with Extreme Learning Machines.

The names in ``__all__`` are the public interface, and every submodule is private. The names load on
first use, so that ``rselm --help`` imports no numerical library.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from rselm.errors import InputError, OptionError, OutputError, RselmError
from rselm.version import VERSION

if TYPE_CHECKING:
    from rselm.commands.assess import assess
    from rselm.commands.batch import batch
    from rselm.commands.classify import classify
    from rselm.commands.composite import composite
    from rselm.commands.info import info
    from rselm.commands.points import points
    from rselm.commands.predict import predict
    from rselm.commands.train import train
    from rselm.core.results import (
        AdjustedClass,
        AreaAdjusted,
        Band,
        BatchResult,
        ClassSummary,
        Comparison,
        Composite,
        ConfusedPair,
        Diagnostics,
        Info,
        JobResult,
        LabelField,
        MappedArea,
        MethodResult,
        ModelSummary,
        Reliability,
        Result,
        RiskCurve,
        Sample,
        SceneSummary,
        SourceScene,
        Stratum,
        SuspectPatch,
        Validation,
    )
    from rselm.estimators import ELMClassifier, ELMRegressor
else:
    # Type checkers must not see this function, or they would accept any misspelt name.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'rselm' has no attribute {name!r}")
        if name.islower():
            home = f"commands.{name}"
        else:
            home = "estimators" if name.startswith("ELM") else "core.results"
        return getattr(import_module(f"rselm.{home}"), name)


__version__ = VERSION
__all__ = [
    "AdjustedClass",
    "AreaAdjusted",
    "Band",
    "BatchResult",
    "ClassSummary",
    "Comparison",
    "Composite",
    "ConfusedPair",
    "Diagnostics",
    "ELMClassifier",
    "ELMRegressor",
    "Info",
    "InputError",
    "JobResult",
    "LabelField",
    "MappedArea",
    "MethodResult",
    "ModelSummary",
    "OptionError",
    "OutputError",
    "Reliability",
    "Result",
    "RiskCurve",
    "RselmError",
    "Sample",
    "SceneSummary",
    "SourceScene",
    "Stratum",
    "SuspectPatch",
    "Validation",
    "assess",
    "batch",
    "classify",
    "composite",
    "info",
    "points",
    "predict",
    "train",
]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
