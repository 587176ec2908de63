"""Land-cover maps and accuracy reports from satellite scenes, with Extreme Learning Machines.

The names in ``__all__`` are the public interface; every submodule is private. They load on first
use, so that ``rselm --help`` imports no numerical library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rselm.errors import InputError, OptionError, OutputError, RselmError
from rselm.version import VERSION

if TYPE_CHECKING:
    from rselm.estimators import ELMClassifier, ELMRegressor
    from rselm.results import BatchResult, Info, Result, Sample
    from rselm.workflows.assess import assess
    from rselm.workflows.batch import batch
    from rselm.workflows.classify import classify
    from rselm.workflows.info import info
    from rselm.workflows.points import points
    from rselm.workflows.predict import predict
    from rselm.workflows.train import train

__version__ = VERSION
__all__ = [
    "BatchResult",
    "ELMClassifier",
    "ELMRegressor",
    "Info",
    "InputError",
    "OptionError",
    "OutputError",
    "Result",
    "RselmError",
    "Sample",
    "assess",
    "batch",
    "classify",
    "info",
    "points",
    "predict",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'rselm' has no attribute {name!r}")
    if name.islower():
        home = f"workflows.{name}"
    else:
        home = "estimators" if name.startswith("ELM") else "results"
    return getattr(import_module(f"rselm.{home}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
