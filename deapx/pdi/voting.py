"""Combining the members of an ensemble."""

import numpy as np
from numpy.typing import ArrayLike

from deapx.arrays import Floats
from deapx.checks import check_choice

VOTINGS = ("soft", "hard")


def vote(scores: ArrayLike, *, voting: str = "soft") -> Floats:
    """Return (rows, classes) probabilities from the members' (members, rows, classes) scores.

    ``"soft"`` is the mean score, which ranks better. ``"hard"`` is the paper's: each class's
    share of the votes, with a millionth of the mean score to settle ties.
    """
    check_choice("voting", voting, VOTINGS)
    members = np.asarray(scores, dtype=np.float64)
    if members.ndim != 3:
        raise ValueError(f"scores must be (members, rows, classes), not of shape {members.shape}.")
    mean: Floats = members.clip(0, 1).mean(axis=0)
    if voting == "soft":
        return mean
    votes = members.argmax(axis=2)[..., None] == np.arange(members.shape[2])
    shares: Floats = (votes.sum(axis=0) + 1e-6 * mean) / (len(members) + 1e-6)
    return shares
