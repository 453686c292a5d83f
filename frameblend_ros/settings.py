"""Every setting. A field's name is its ROS parameter, its YAML key and its flag."""

import difflib
import math
from array import array
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, get_args

from frameblend_ros.errors import UserError
from frameblend_ros.records import MAX_ANSWER_TOKENS, MAX_WATCHES, Lookup

AUTO = "auto"
AUTO_INDEX_FPS = 1.0  # the same on every machine, so that a replay's answers are too


def setting(
    default: Any,
    description: str,
    *,
    choices: tuple[Any, ...] = (),
    limits: tuple[float, float] | None = None,
    live: bool = False,
    each: bool = False,
) -> Any:
    """Declare a field. `live` ones may change while a node runs. A default of None is `auto`.

    One for `each` camera takes a list, or text with commas. Lists of text are kept as such text.
    """
    metadata = {"description": description, "choices": choices, "limits": limits, "live": live}
    return field(default=default, metadata=metadata | {"each": each})


@dataclass(frozen=True)
class Settings:
    """As the user gave them."""

    model: str = setting(AUTO, "Hub name or folder. auto chooses by device and free memory")
    device: str = setting(AUTO, "cpu, cuda or cuda:N. auto takes CUDA when there is one")
    dtype: str = setting(
        AUTO,
        "auto is bfloat16 on a GPU, int8 on a CPU that has a kernel for it, and otherwise float32",
        choices=(AUTO, "float32", "bfloat16", "float16", "int8"),
    )
    fast_cuda: bool = setting(
        True, "CUDA graphs, FlashAttention and compiled kernels, on Ampere or later in 16 bits"
    )

    image_topic: str = setting(
        "", "Camera topics, with commas. Empty: `image` in the node, found in a bag", each=True
    )
    depth_topic: str = setting(
        "", "Each camera's aligned depth, or none. Empty: found beside the camera", each=True
    )
    pose_topic: str = setting("", "A pose topic to use in place of TF, or none for no poses")
    tf_topic: str = setting("/tf", "Where TF is. Static transforms are on this with _static")
    map_frame: str = setting("map", "The frame that poses are looked up in")
    robot_frame: str = setting("base_link", "The frame whose pose is the robot's")
    places: str = setting("", "A YAML file of named areas in the map")
    fps: float = setting(0.5, "Frames sampled per second", limits=(0.001, 60), live=True)
    rotate: int | tuple[int, ...] = setting(
        0,
        "Degrees clockwise to turn pictures, or each camera's",
        choices=(0, 90, 180, 270),
        live=True,
        each=True,
    )
    merge_still_frames: bool = setting(True, "An unchanged frame only extends the one before")
    pose_tolerance: float = setting(
        1.0, "Most seconds between a frame and its pose", limits=(0, 3600), live=True
    )

    memory: str = setting("rekv", "rekv, livevlm or hermes")
    prefill_window: int | None = setting(
        None,
        "Tokens that a frame attends to. 0: the memory's own cache (livevlm and hermes)",
        limits=(0, 1e6),
    )
    retrieve_frames: int | None = setting(None, "Most frames per layer (rekv)", limits=(1, 4096))
    recent_frames: int | None = setting(
        None, "How many of the retrieved frames are always the newest", limits=(0, 4096)
    )
    cache_budget: int | None = setting(
        None, "Tokens kept per layer (livevlm and hermes)", limits=(1, 1e6)
    )
    hermes_retrieve_tokens: int | None = setting(
        None, "Tokens that each layer votes for (hermes)", limits=(1, 1e6)
    )
    hermes_reindex: str = setting(
        "lazy", "When hermes closes the gaps in its positions", choices=("lazy", "eager")
    )
    recompute: str = setting(
        "qts", "How recomputed tokens are chosen", choices=("qts", "cacheblend", "none")
    )
    recompute_budget: int | None = setting(None, "Most tokens recomputed", limits=(0, 1e6))
    cacheblend_ratio: float = setting(0.16, "Share that cacheblend recomputes", limits=(0, 1))
    scene_index: str = setting(AUTO, "A SigLIP model that steers retrieval, or none")
    region_index: str = setting(
        AUTO, "An OWL-ViT model that finds things, or none. It needs a scene index"
    )
    index_fps: float | None = setting(
        None,
        "Most frames a second that the indexes look at, when time allows. 0: only those sampled",
        limits=(0, 60),
    )
    layer_weight: float | None = setting(
        None, "Weight of a layer's own score beside the scene index's", limits=(0, 100)
    )
    focus_context: bool = setting(
        True, "Plan each question and look before answering; leave out weak matches"
    )
    match_margin: float | None = setting(
        None, "Scene index logits by which a frame may trail the best", limits=(0, 1000)
    )
    watch: str = setting("", "Things to raise alerts for, with commas", live=True, each=True)
    max_tokens: int = setting(128, "Answer length", limits=(1, MAX_ANSWER_TOKENS), live=True)
    repetition_penalty: float = setting(1.0, "Applied to the answer's tokens", limits=(1, 10))

    host_budget_gib: float | None = setting(
        None, "Cap on the mission's host memory. auto: half of what is free", limits=(1e-4, 1e5)
    )
    mission_dir: str = setting(
        "", "The journal's folder, new or none. Empty: the node's last mission, and none elsewhere"
    )
    keep_days: float = setting(
        0.0, "Delete frames after this many days of running. 0: never", limits=(0, 1e5)
    )
    disk_budget_gib: float = setting(
        0.0, "Delete the oldest frames to keep the journal within this. 0: never", limits=(0, 1e7)
    )
    allow_forget: bool = setting(False, "The node accepts ~/forget, from anyone on its domain")

    image_reliability: str = setting(
        AUTO, "Camera QoS. auto follows the publisher", choices=(AUTO, "reliable", "best_effort")
    )
    frame_queue: int = setting(16, "Sampled frames that may wait", limits=(1, 1024))
    question_queue: int = setting(8, "Questions that may wait", limits=(1, 1024))
    stale_after: float = setting(
        3.0, "Seconds of silence that make the camera stale", limits=(0.1, 3600), live=True
    )
    autostart: bool = setting(True, "The node configures and activates itself")

    def __post_init__(self) -> None:
        for spec in fields(self):
            object.__setattr__(self, spec.name, _checked(spec, getattr(self, spec.name)))
        if len(self.watched) > MAX_WATCHES:
            raise UserError(f"watch names {len(self.watched)} things; the limit is {MAX_WATCHES}.")
        if fault := next(filter(None, (Lookup(thing).fault() for thing in self.watched)), ""):
            raise UserError(f"In watch: {fault}")
        if self.watched and "none" in (self.scene_index, self.region_index):
            raise UserError("watch needs a scene_index and a region_index.")
        turns = self.rotate if isinstance(self.rotate, tuple) else ()
        depths = listed(self.depth_topic) if self.depth_topic != "none" else ()
        cameras = listed(self.image_topic)
        if len({name.lstrip("/") for name in cameras}) < len(cameras):
            raise UserError(f"image_topic names a camera twice: {self.image_topic}.")
        for name, values in (("rotate", turns), ("depth_topic", depths)):
            if values and len(values) != max(1, len(cameras)):
                raise UserError(f"{name} must have one value for each camera in image_topic.")

    @property
    def watched(self) -> tuple[str, ...]:
        return () if self.watch == "none" else tuple(dict.fromkeys(listed(self.watch)))

    def rotation_of(self, camera: int) -> int:
        return self.rotate[camera] if isinstance(self.rotate, tuple) else self.rotate

    def depth_topic_of(self, camera: int) -> str:
        return (
            self.depth_topic
            if self.depth_topic in ("", "none")
            else listed(self.depth_topic)[camera]
        )

    @property
    def glance_fps(self) -> float:
        """`index_fps`, which a camera needs before any model loads. Glances serve only looking."""
        if "none" in (self.scene_index, self.region_index):
            return 0
        return AUTO_INDEX_FPS if self.index_fps is None else self.index_fps

    def updated(self, values: Mapping[str, Any]) -> "Settings":
        """Return a copy with these values, which may be text as a user typed it."""
        names = [spec.name for spec in fields(self)]
        for name in values:
            if name not in names:
                close = difflib.get_close_matches(str(name), names, n=1)
                hint = f" Did you mean {close[0]}?" if close else ""
                raise UserError(f"There is no setting named {name}.{hint}")
        return replace(self, **values)


@dataclass(frozen=True)
class Resolved:
    """The settings that an engine runs with. None is left on `auto`."""

    model: str
    device: str
    dtype: str
    fps: float
    merge_still_frames: bool
    map_frame: str
    memory: str
    prefill_window: int
    retrieve_frames: int
    recent_frames: int
    cache_budget: int
    hermes_retrieve_tokens: int
    hermes_reindex: str
    recompute: str
    recompute_budget: int
    cacheblend_ratio: float
    scene_index: str
    region_index: str
    layer_weight: float
    focus_context: bool
    match_margin: float
    max_tokens: int
    repetition_penalty: float
    host_budget_gib: float
    keep_days: float
    disk_budget_gib: float

    @property
    def host_budget_bytes(self) -> int:
        return int(self.host_budget_gib * 2**30)


def listed(text: str) -> list[str]:
    """Split "a, b", or "[a, b]" as a launch argument has it."""
    parts = (" ".join(part.split()).strip("'\"") for part in text.strip().strip("[]").split(","))
    return list(filter(None, parts))


def value_type(spec: Field[Any]) -> Any:
    """The field's type, less the None that stands for `auto`."""
    return (get_args(spec.type) or (spec.type,))[0]


def _checked(spec: Field[Any], given: Any) -> Any:
    if not spec.metadata["each"] or not isinstance(given, str | list | tuple | array):
        return _checked_one(spec, given)
    parts = listed(given) if isinstance(given, str) else given
    values = tuple(_checked_one(spec, part) for part in parts)
    if value_type(spec) is str:
        return ",".join(values)
    return values if len(values) > 1 else _checked_one(spec, values[0] if values else given)


def _checked_one(spec: Field[Any], given: Any) -> Any:
    kind = value_type(spec)
    choices = spec.metadata["choices"]
    limits = spec.metadata["limits"]
    if spec.default is None and given in (None, AUTO):
        return None
    if given is None:
        raise UserError(f"{spec.name} has no value.")
    value = _convert(given, kind)
    if value is None:
        wanted = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
        raise UserError(f"{spec.name} must be {wanted[kind]}, not {given!r}.")
    if choices and value not in choices:
        allowed = ", ".join(map(str, choices))
        raise UserError(f"{spec.name} must be one of {allowed}, not {given!r}.")
    if limits and not limits[0] <= value <= limits[1]:
        raise UserError(f"{spec.name} must be from {limits[0]:g} to {limits[1]:.0f}, not {given}.")
    return value


def _convert(given: Any, kind: type) -> Any:
    """Return `given` as a `kind`, or None if it is not one."""
    if kind is str:
        return str(given) if isinstance(given, str | Path) else None
    if kind is bool:
        return {"true": True, "false": False}.get(str(given).lower())
    try:
        number = float(str(given))
    except ValueError:
        return None
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        return None
    return kind(number)
