"""A camera's message, before it is known to be needed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Shot(NamedTuple):
    """A picture that is converted only if it is sampled."""

    stamp_ns: int
    received_ns: int  # on the clock that the poses are received by
    decode: Callable[[], np.ndarray]  # may raise BadImage
    wall_ns: int = 0
