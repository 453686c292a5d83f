"""The memories, by the name that the `memory` setting gives."""

from frameblend_ros.memory.base import Memory
from frameblend_ros.memory.hermes import Hermes
from frameblend_ros.memory.livevlm import LiveVlm
from frameblend_ros.memory.rekv import ReKv

MEMORIES: dict[str, type[Memory]] = {
    "rekv": ReKv,
    "livevlm": LiveVlm,
    "hermes": Hermes,
}
