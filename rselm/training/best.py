"""Train --best: a network on each group of features, and a mix learnt from held-out patches.

Each training sample gets its own mix, from folds inside that sample. So the patches that measure
the accuracy have no part in any choice.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rselm.accuracy.sampling import ALWAYS_TRAINS, patch_folds, spread_sample
from rselm.core.messages import listing
from rselm.core.options import TrainingOptions
from rselm.features.convolutional import STRIDES, ConvolutionalFeatures
from rselm.learners.elm.learner import ElmLearner
from rselm.learners.interface import Fit, Predictor, TrainingSet
from rselm.learners.mixing import learn_mixing
from rselm.mapping.pipeline import Pipeline
from rselm.model.mix import Mix, OnColumns, clipped_scores, smoothed
from rselm.running.run import Run
from rselm.scenes.scene import Scene
from rselm.training.folds import Fold
from rselm.training.samples import Samples
from rselm.training.validation import held_out_scores

INNER_FOLDS = 4
# The mix is learnt from at most this many pixels of each class, and about this many in all.
MIX_PER_CLASS, MIX_PIXELS = 200, 1500


@dataclass(frozen=True)
class Member:
    """One network of the mix."""

    name: str
    columns: str  # A key of ``ConvolutionalFeatures.columns``.
    usual_share: float
    has_discriminants: bool = True


# The last two gain most where many patches show that they help, and blur small patches elsewhere.
MEMBERS = (
    Member("bands", "bands", 0.2),
    Member("bands without discriminants", "bands", 0.2, False),
    Member("smoothed bands", "smoothed bands", 0.2),
    Member("bands and texture", "bands and texture", 0.2),
    Member("texture", "texture", 0.2),
    Member("wide means", "wide means", 0.0),
    Member("convolutions", "convolutions", 0.0),
)


def fit_mixes(
    run: Run,
    scenes: Sequence[Scene],
    features: ConvolutionalFeatures,
    samples: Sequence[Samples],
    training_set: Callable[[Samples], TrainingSet],
    classes: int,
) -> list[Fit]:
    """A mix for each sample of training pixels."""
    options, guide = run.options[TrainingOptions], features.columns["guide"]

    def fit(job: tuple[Samples, Member]) -> OnColumns:
        pixels, member = job
        columns, number = features.columns[member.columns], MEMBERS.index(member)
        data = training_set(pixels).only(columns)
        learner = ElmLearner(data, (1.0,), replace(options, seed=options.seed + 1000 * number))
        return OnColumns(learner.a_optimal(member.has_discriminants).predictor, columns)

    per_class = min(MIX_PER_CLASS, MIX_PIXELS // classes)
    splits = [(at, *pair) for at, own in enumerate(samples) for pair in _splits(own, per_class)]
    jobs = [(training, member) for member in MEMBERS for _, training, _ in splits]
    fitted = iter(list(run.map(fit, run.part(0, 0.4).track(jobs, "Training"))))
    trials = {own.name: [_EachPass(next(fitted), guide) for _ in splits] for own in MEMBERS}

    tested = Samples.join([samples[0].take(np.arange(0)), *(split[2] for split in splits)])
    split_of = np.repeat(np.arange(len(splits)), [len(split[2]) for split in splits])
    folds = [Fold(None, np.flatnonzero(split_of == at)) for at in range(len(splits))]
    run.tell(0.4, "Training")
    passes, pipeline = len(STRIDES) + 1, Pipeline(features, ())
    found = held_out_scores(run, scenes, tested, folds, pipeline, trials, passes * classes)
    sample_of = np.array([split[0] for split in splits], int)[split_of]

    def mix(at: int) -> Fit:
        rows = np.flatnonzero(sample_of == at)
        scores = np.array([own[rows].T.reshape(passes, classes, -1) for own in found.values()])
        usual = np.array([member.usual_share for member in MEMBERS])
        mixing = learn_mixing(
            scores.swapaxes(0, 1), tested.classes[rows], tested.patches[rows], usual
        )
        kept = [0, *np.flatnonzero(mixing.shares[1:]) + 1]
        networks = tuple(fit((samples[at], MEMBERS[own])) for own in kept)
        settings = {
            "mix": {MEMBERS[own].name: round(float(mixing.shares[own]), 3) for own in kept},
            "smoothing_reach": sum(STRIDES[: mixing.passes]),
        }
        mixing = replace(mixing, shares=mixing.shares[kept])
        return Fit(Mix(networks, mixing, guide), settings=settings)

    fits = list(run.map(mix, run.part(0.7, 1).track(range(len(samples)), "Training")))
    run.remarks.note(_describe(fits[0]))
    return fits


def _splits(sample: Samples, per_class: int) -> list[tuple[Samples, Samples]]:
    """The training pixels and the held-out pixels of each fold inside a sample."""
    pixels = sample.take(spread_sample(sample.classes, sample.patches, sample.keys, per_class))
    fold = patch_folds(pixels.classes, pixels.patches, pixels.keys, INNER_FOLDS)
    numbers = np.unique(fold[fold != ALWAYS_TRAINS])
    return [(pixels.take(fold != number), pixels.take(fold == number)) for number in numbers]


@dataclass(frozen=True)
class _EachPass(Predictor):
    """A network's scores before smoothing and after each pass, one after the other."""

    network: Predictor
    guide: slice

    def scores(self, features: np.ndarray, valid: np.ndarray) -> np.ndarray:
        return clipped_scores(self.network, features, valid)

    def scores_inside(self, features: np.ndarray, valid: np.ndarray, halo: int) -> np.ndarray:
        stages = smoothed(self.scores(features, valid), features[self.guide], valid, halo)
        return np.concatenate(list(stages))


def _describe(fit: Fit) -> str:
    shares, reach = fit.settings["mix"], fit.settings["smoothing_reach"]
    parts = listing(f"{name} {share:.0%}" for name, share in shares.items() if share)
    smoothing = f"up to {reach} pixels away" if reach > 1 else "from adjacent pixels"
    ending = f"It smooths {smoothing}, within edges." if reach else "It does not smooth."
    return f"The mix that --best learnt: {parts}. {ending}"
