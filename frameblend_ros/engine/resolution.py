"""Gives every `auto` setting its value, and refuses those that cannot work together."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from frameblend_ros.errors import UserError
from frameblend_ros.kv.base import Memory
from frameblend_ros.kv.registry import MEMORIES
from frameblend_ros.models.backbone import Backbone
from frameblend_ros.models.host import free_host_bytes
from frameblend_ros.models.registry import choose_model
from frameblend_ros.models.runtime import Runtime
from frameblend_ros.settings import AUTO, Resolved, Settings
from frameblend_ros.store.folders import new_folder
from frameblend_ros.store.journal import Journal

INDEXES = ("scene_index", "region_index")
IDENTITY = ("model", *INDEXES, "memory")  # what a mission's contents rest on
MAX_TEXT_TOKENS = 4096  # of a question and its answer together
MIN_QUESTION_TOKENS = 128
CLOSE_UP_BLOCKS = 2  # a glance and its crop may follow the retrieved frames


def identity_of(settings: Resolved) -> dict[str, str]:
    """A model's folder is named in full, so that the mission opens from anywhere."""
    values = {name: getattr(settings, name) for name in IDENTITY}
    for name in ("model", *INDEXES):
        folder = Path(values[name]).expanduser()
        if values[name] != "none" and folder.is_dir():
            values[name] = str(folder.resolve())
    return values


def folder_of(settings: Settings) -> Path | None:
    if settings.mission_dir in ("", "none"):
        return None
    return (
        new_folder() if settings.mission_dir == "new" else Path(settings.mission_dir).expanduser()
    )


def check_recording(journal: Journal, recording: str) -> None:
    used = any(len(shelf.ids) for shelf in journal.all_of("frames"))
    if recording and used and journal.identity.get("recording") != recording:
        raise UserError(
            f"{journal.folder} already holds a mission, which was not made from this recording "
            "with these camera settings. Give --mission-dir a new folder, or none."
        )


def inherited(settings: Settings, saved: dict[str, str], read_only: bool) -> dict[str, str]:
    """What a resumed mission chooses for the settings that were left alone.

    A recorder takes only the indexes, which are slow to make again. Its model must keep up on the
    machine as it now is.
    """
    if not read_only:
        saved = {name: saved[name] for name in INDEXES if saved.get(name, "none") != "none"}
    unset = [
        name
        for name in (*IDENTITY, "fps")
        if getattr(settings, name) in (AUTO, getattr(Settings, name))
    ]
    if settings.scene_index == "none":
        unset = [name for name in unset if name not in INDEXES]
    return {name: saved[name] for name in unset if name in saved}


def before_loading(settings: Settings, runtime: Runtime) -> Settings:
    settings = settings.updated({"device": str(runtime.device), "dtype": runtime.precision})
    if settings.memory == AUTO:
        settings = settings.updated({"memory": Settings.memory})
    if settings.memory not in MEMORIES:
        raise UserError(f"memory must be one of {', '.join(MEMORIES)}, not {settings.memory!r}.")
    return settings.updated({"model": choose_model(runtime)} if settings.model == AUTO else {})


def resolve(settings: Settings, backbone: Backbone) -> Resolved:
    """Fill in what `before_loading` could not, from the backbone's preset."""
    preset = backbone.preset
    block = backbone.block_tokens
    automatic: dict[str, Any] = preset._asdict() | {
        "prefill_window": preset.window_blocks * block,
        "recompute_budget": preset.recompute_blocks * block,
        "host_budget_gib": round(free_host_bytes() / 2 / 2**30, 2),
    }
    given = {spec.name: getattr(settings, spec.name) for spec in fields(Resolved)}
    left = {name: automatic[name] for name, value in given.items() if value in (None, AUTO)}
    if settings.scene_index == "none":
        if settings.region_index not in (AUTO, "none"):
            raise UserError("region_index needs a scene_index, which checks what it finds.")
        left["region_index"] = "none"
    resolved = Resolved(**given | left)
    if resolved.recent_frames > resolved.retrieve_frames:
        raise UserError(
            f"recent_frames must not exceed retrieve_frames, {resolved.retrieve_frames}."
        )
    return resolved


def check_host_budget(settings: Resolved, memory: Memory) -> None:
    if settings.host_budget_bytes < (least := memory.least_bytes):
        raise UserError(
            f"host_budget_gib is {settings.host_budget_gib:g}, but memory {settings.memory} needs "
            f"at least {least / 2**30:.2g} with this model."
        )


def context_sizes(settings: Resolved, backbone: Backbone) -> tuple[int, int]:
    """Return the slots for video and for text, which must fit the model's positions."""
    positions = backbone.decoder.max_positions
    room = positions - backbone.prefix.tokens
    video = MEMORIES[settings.memory].capacity(backbone, settings)
    video += CLOSE_UP_BLOCKS * backbone.block_tokens * (settings.region_index != "none")
    most_video = room - MIN_QUESTION_TOKENS - settings.max_tokens
    name = "retrieve_frames" if settings.memory == "rekv" else "cache_budget"
    for culprit, tokens, most in (
        (name, video, most_video),
        ("prefill_window", settings.prefill_window, positions),
        ("recompute_budget", settings.recompute_budget, room),
    ):
        if tokens > most:
            raise UserError(
                f"{culprit} asks for {tokens} tokens, but {settings.model} has {positions} "
                f"positions, which leaves {most}. Lower it, or leave it on auto."
            )
    return video, min(MAX_TEXT_TOKENS, room - video)
