"""Find where the one labelled class ends, with no labels of anything else. See docs/methods.md.

A pixel's lead is its score for the class less that for the background. It runs from about -2 to 2.
"""

import math

import numpy as np

from rselm.model.classes import Classes
from rselm.model.one_class import OneClass
from rselm.training.classes.trials import Trial

# The border is the middle one of the leads whose merit is at least this share of the best.
NEARLY_BEST = 0.8
# Higher leads crowd together, so that a small error in the border would lose much of the class.
HIGHEST_BORDER = 0.8
# A single patch cannot be held out, and shows little of its class. So the border is generous then.
UNTESTED_BORDER, UNTESTED_LEAD = -1.3, 1.0
# The probability of a typical pixel of the class, which leads the border by this much at least.
TYPICAL_PROBABILITY, LEAST_GAP = 0.9, 0.05


def one_class_target(trial: Trial, target: Classes) -> OneClass:
    """``trial`` must have tested the training labels, and no others."""
    samples, neutral, sharpness = trial.samples, {}, {}
    assert samples.background
    for method, fit in trial.fits.items():
        border, typical = UNTESTED_BORDER, UNTESTED_LEAD
        if len(labelled := np.subtract(*trial.scores[method].T)):
            scene = np.subtract(*samples.background.scores(samples.pipeline, fit.predictor))
            border = min(best_border(labelled, scene), HIGHEST_BORDER)
            typical = float(np.median(labelled[labelled >= border]))
        odds = TYPICAL_PROBABILITY / (1 - TYPICAL_PROBABILITY)
        neutral[method], sharpness[method] = (
            border,
            math.log(odds) / max(typical - border, LEAST_GAP),
        )
    return OneClass(target.legend, target.labelled_pixels, sharpness, neutral=neutral)


def best_border(labelled: np.ndarray, scene: np.ndarray) -> float:
    """The lead from which recall² / (share of the scene) is highest (Lee and Liu 2003).

    That ratio is proportional to precision x recall. The arguments are the leads of held-out
    labels and of random pixels.
    """
    borders = np.linspace(min(labelled.min(), scene.min()), labelled.max(), 200)
    recall, share = (
        1 - np.searchsorted(np.sort(leads), borders) / len(leads) for leads in (labelled, scene)
    )
    merit = recall**2 / (share + 1 / len(scene))
    return float(np.median(borders[merit >= NEARLY_BEST * merit.max()]))
