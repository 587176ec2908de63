"""Train --best: a network on each group of features, and a mix learnt from held-out patches.

Each training sample gets its own mix, from folds inside that sample. So the patches that measure
the accuracy have no part in any choice.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rselm.accuracy.sampling import ALWAYS_TRAINS, balancing_weights, patch_folds, spread_sample
from rselm.base.messages import counted
from rselm.features.convolutional import STRIDES, ConvolutionalFeatures
from rselm.learners.elm.scene_learner import fit_small_network
from rselm.learners.learner import Fit, Predictor, TrainingSet
from rselm.learners.mixing import learn_mixing
from rselm.model.ensembles import Mix, OnColumns, clipped_scores, smoothed
from rselm.model.pipeline import Pipeline
from rselm.options.training import ClassifierOptions
from rselm.running.run import Run
from rselm.training.classes.pixels import Pixels
from rselm.training.classes.samples import ClassSamples
from rselm.training.held_out import held_out_scores

INNER_FOLDS = 4
# The mix is learnt from at most this many pixels of each class, and about this many in all.
MIX_PER_CLASS, MIX_PIXELS = 200, 1500
# With more classes than this, the networks grow in proportion, up to the usual size.
FEW_CLASSES = 6


@dataclass(frozen=True)
class Member:
    """One network of the mix."""

    name: str  # A key of ``ConvolutionalFeatures.columns``.
    usual_share: float
    size: float  # A fraction of the usual neurons. Small networks map faster, and mix as well.
    is_kernel: bool = False


# The kernel machine errs in other places than the others, which all lean on discriminants. Wide
# means blur small regions, so they join only where held-out patches show that they help.
MEMBERS = (
    Member("bands", 1 / 3, 1 / 2),
    Member("bands and texture", 1 / 3, 1 / 4, is_kernel=True),
    Member("bands and convolutions", 1 / 3, 1 / 4),
    Member("wide means", 0.0, 3 / 8),
)


def fit_mixes(
    run: Run,
    samples: ClassSamples,
    options: ClassifierOptions,
    subsets: Sequence[Pixels],
    training_set: Callable[[Pixels], TrainingSet],
) -> list[Fit]:
    """A mix for each sample of training pixels."""
    features, scenes, classes = (
        samples.pipeline.features,
        samples.inputs.scenes,
        len(samples.legend),
    )
    assert isinstance(features, ConvolutionalFeatures)
    guide = features.columns["guide"]
    patches, sizes = np.unique(samples.pixels.patches, return_counts=True)

    def fit(job: tuple[Pixels, Member]) -> OnColumns:
        pixels, member = job
        columns, seed = features.columns[member.name], options.seed + 1000 * MEMBERS.index(member)
        weights = _row_weights(pixels, sizes[np.searchsorted(patches, pixels.patches)])
        data = replace(training_set(pixels).only(columns), weights=weights)
        size = min(member.size * max(classes / FEW_CLASSES, 1), 1)
        network = fit_small_network(data, options.replaced(seed=seed), size, member.is_kernel)
        return OnColumns(network, columns)

    per_class = min(MIX_PER_CLASS, MIX_PIXELS // classes)
    splits = [(at, *pair) for at, part in enumerate(subsets) for pair in _splits(part, per_class)]
    jobs = [(training, member) for member in MEMBERS for _, training, _ in splits]
    fitted = iter(list(run.map(fit, run.part(0, 0.4).track(jobs, "Training"))))
    trials = {member.name: [_EachPass(next(fitted), guide) for _ in splits] for member in MEMBERS}

    tested = Pixels.join([subsets[0].take(np.arange(0)), *(split[2] for split in splits)])
    split_of = np.repeat(np.arange(len(splits)), [len(split[2]) for split in splits])
    folds = [np.flatnonzero(split_of == at) for at in range(len(splits))]
    run.tell(0.4, "Training")
    passes, pipeline = len(STRIDES) + 1, Pipeline(features)
    held_out = held_out_scores(run, scenes, tested, folds, pipeline, trials, passes * classes)
    sample_of = np.array([split[0] for split in splits], int)[split_of]
    usual = np.array([member.usual_share for member in MEMBERS])

    def mix(at: int) -> Fit:
        rows = np.flatnonzero(sample_of == at)
        scores = np.array(
            [scored[rows].T.reshape(passes, classes, -1) for scored in held_out.values()]
        )
        mixing = learn_mixing(
            scores.swapaxes(0, 1), tested.classes[rows], tested.patches[rows], usual
        )
        kept = [0, *np.flatnonzero(mixing.shares[1:]) + 1]
        networks = tuple(fit((subsets[at], MEMBERS[number])) for number in kept)
        settings = {
            "mix": {
                MEMBERS[number].name: round(float(mixing.shares[number]), 3) for number in kept
            },
            "smoothing_reach": sum(STRIDES[: mixing.passes]),
        }
        mixing = replace(mixing, shares=mixing.shares[kept])
        return Fit(Mix(networks, mixing, guide), settings=settings)

    fits = list(run.map(mix, run.part(0.7, 1).track(range(len(subsets)), "Training")))
    run.remarks.note(_describe(fits[0]))
    return fits


def _row_weights(pixels: Pixels, patch_sizes: np.ndarray) -> np.ndarray:
    """Weights with mean 1. Classes count equally, and a row counts more if its patch is large.

    A sample takes a larger share of a sliver than of a whole field, but most of a map is fields.
    The root is a compromise, since the rows of one field say much the same.
    """
    _, patch, sampled = np.unique(pixels.patches, return_inverse=True, return_counts=True)
    return balancing_weights(pixels.classes, np.sqrt(patch_sizes / sampled[patch]))


def _splits(sample: Pixels, per_class: int) -> list[tuple[Pixels, Pixels]]:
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
    parts = ", ".join(f"{name} {share:.0%}" for name, share in shares.items() if share)
    smoothing = f"over up to {counted(reach, 'pixel')}, except across edges and clear small regions"
    ending = f"It smooths {smoothing}." if reach else "It does not smooth."
    return f"The mix that --best learnt: {parts}. {ending}"
