"""The memories, by the name that the `memory` setting gives."""

from frameblend_ros.kv.base import Memory
from frameblend_ros.kv.hermes import Hermes
from frameblend_ros.kv.livevlm import LiveVlm
from frameblend_ros.kv.rekv import ReKv

MEMORIES: dict[str, type[Memory]] = {
    "rekv": ReKv,
    "livevlm": LiveVlm,
    "hermes": Hermes,
}
