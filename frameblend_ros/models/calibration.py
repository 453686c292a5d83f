"""How the two indexes' scores become the chance that a thing is there."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Clues(NamedTuple):
    """What a second look shows. With their weights, they sum to log odds."""

    region: float  # the detector's logit for the name
    rival: float  # its best logit there for a common thing that is something else
    crop: float  # the scene index's logit for the name
    vagueness: float  # its mean logit there for common things
    colour: float  # by how much the named colour trails the best one, as a negative number
    views: float  # the log of how many distinct views were searched, each a chance to be fooled
    whole: float  # 1 if this is the whole frame, which has no region or rival
    witness: float = 0.0  # the backbone's logit for yes over no, which only a close call gets
    bias: float = 1.0


class Likeness(NamedTuple):
    """What says that a confirmed thing is in another frame too. These also sum to log odds."""

    region: float  # the detector's logit for the name
    cosine: float  # between that region and the nearest confirmed one
    scene: float  # the frame's logit for the name, less that of the best frame
    bias: float = 1.0


class Calibration(NamedTuple):
    """The defaults are for OWL-ViT B/32 with SigLIP 2 B/16: see scripts/calibrate_looking.py."""

    weights: Clues = Clues(1.06, -0.48, 0.57, -0.5, 1.47, -0.51, -2.36, 0, -0.64)
    # Between these log odds, the backbone is shown the crop. Its weights are the backbone's own.
    close: tuple[float, float] = (-1.5, 2.5)
    close_call: Clues | None = None
    seen: float = 0.54  # the least confidence for SEEN
    unsure: float = 0.5  # and for UNSURE
    recurrence: Likeness = Likeness(0.55, 9.8, 0.18, -5.4)
    # The log odds that a further sighting needs with a second look of its own, and without.
    checked: float = 1.2
    unchecked: float = 2.0
    worth_a_look: float = -1.4  # to a watch: the least log odds from the detector alone


def weigh(weights: Sequence[float], clues: Sequence[float]) -> float:
    return float(np.dot(weights, clues))
