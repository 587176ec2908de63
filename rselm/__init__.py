"""Land-cover maps and accuracy reports from satellite scenes, with Extreme Learning Machines.

The names in ``__all__`` are the public interface, and every submodule is private. The names load on
first use, so that ``rselm --help`` imports no numerical library.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from rselm.errors import InputError, OptionError, OutputError, RselmError
from rselm.version import VERSION

if TYPE_CHECKING:
    from rselm.commands.areas import areas
    from rselm.commands.assess import assess
    from rselm.commands.batch import batch
    from rselm.commands.change import change
    from rselm.commands.classify import classify
    from rselm.commands.clean import clean
    from rselm.commands.cluster import cluster
    from rselm.commands.composite import composite
    from rselm.commands.info import info
    from rselm.commands.label import label
    from rselm.commands.plot import plot
    from rselm.commands.points import points
    from rselm.commands.polygons import polygons
    from rselm.commands.predict import predict
    from rselm.commands.regress import regress
    from rselm.commands.series import series
    from rselm.commands.train import train
    from rselm.estimators import ELMClassifier, ELMRegressor
    from rselm.results import *
else:
    # Type checkers must not see this function, or they would accept any misspelt name.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'rselm' has no attribute {name!r}")
        if name.islower():
            home = f"commands.{name}"
        else:
            home = "estimators" if name.startswith("ELM") else "results"
        return getattr(import_module(f"rselm.{home}"), name)


__version__ = VERSION
__all__ = [
    "AdjustedClass",
    "Area",
    "AreaAdjusted",
    "Areas",
    "AssetUse",
    "Band",
    "BatchResult",
    "Change",
    "ClassArea",
    "ClassChange",
    "ClassSummary",
    "Cleaned",
    "Clustered",
    "Comparison",
    "Composite",
    "ConfusedPair",
    "Diagnostics",
    "DoubtedParcel",
    "ELMClassifier",
    "ELMRegressor",
    "FieldSummary",
    "HeldOutPlots",
    "Info",
    "InputError",
    "JobResult",
    "LabelField",
    "Labelling",
    "MappedArea",
    "MappedValues",
    "MethodErrors",
    "MethodResult",
    "ModelSummary",
    "OptionError",
    "OutputError",
    "ParcelSummary",
    "Plot",
    "Polygons",
    "Regression",
    "Reliability",
    "Result",
    "RiskCurve",
    "RselmError",
    "Sample",
    "SceneSummary",
    "Series",
    "SeriesYear",
    "SourceScene",
    "Stratum",
    "SuspectPatch",
    "Training",
    "Transition",
    "Validation",
    "ValueTraining",
    "ZoneArea",
    "ZoneEstimate",
    "areas",
    "assess",
    "batch",
    "change",
    "classify",
    "clean",
    "cluster",
    "composite",
    "info",
    "label",
    "plot",
    "points",
    "polygons",
    "predict",
    "regress",
    "series",
    "train",
]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
