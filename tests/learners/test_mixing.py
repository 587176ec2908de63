"""The mix of --best is learnt from held-out scores, whose merits these tests decide."""

import numpy as np
import pytest

from rselm.learners.mixing import learn_mixing

CLASSES = np.arange(900) % 3
USUAL = np.array([0.5, 0.5, 0.0])


def scores(*noises):
    """Those of some networks after one pass, as networks x classes x rows."""
    rng, truth = np.random.default_rng(0), np.eye(3)[CLASSES].T - 0.5
    return np.array([truth + noise * rng.normal(size=truth.shape) for noise in noises]).clip(-1, 1)


@pytest.mark.parametrize("passes", [0, 1, 3])
def test_it_takes_the_number_of_passes_that_is_clearly_best(passes):
    held_out = [scores(0.7, 0.2, 0.2) if at == passes else scores(0.7, 9, 9) for at in range(4)]
    assert learn_mixing(np.array(held_out), CLASSES, np.arange(900), USUAL).passes == passes


def test_many_patches_overturn_the_usual_shares_and_few_do_not():
    # A far worse second network would make the mix fall back on the first alone.
    held_out = np.array([scores(0.7, 1, 0.4)] * 4)
    many, few = (
        learn_mixing(held_out, CLASSES, np.arange(900) % patches, USUAL).shares
        for patches in (900, 6)
    )
    assert many[2] > many[0] > many[1]
    np.testing.assert_allclose(few, USUAL, atol=0.1)
