"""The table of training methods: each value of --method, and the learner that fits it.

Learners are named and not imported, so that ``--help`` loads no numerical library. Add new rows at
the end, because saved QGIS batches store a method by its position.
"""

_ELM = "rselm.learners.elm.scene_learner:ElmLearner"

METHODS = {
    "a-optimal": _ELM,
    "plain": _ELM,
    "cv": _ELM,
    "ridge": _ELM,
    "affinity": _ELM,
    "multilayer": _ELM,
    "ls-svm": _ELM,
}
BEST = "best"  # The name under which results and models list the method of --best.
