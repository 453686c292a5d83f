"""Takes frames out of a mission for good. It needs no model."""

import shutil

import numpy as np

from frameblend_ros.errors import UserError
from frameblend_ros.mission.timeline import Timeline
from frameblend_ros.records import Erasure
from frameblend_ros.store.columns import among
from frameblend_ros.store.folders import DAMAGED, KINDS


def frames_to_forget(timeline: Timeline, span: Erasure) -> np.ndarray:
    """A mask of the span's frames, and of later still ones that show a picture taken in it."""
    erased = np.zeros(len(timeline), bool)
    erased[timeline.between(*timeline.bounds(span.since, span.until))] = True
    pictures, firsts = np.unique(timeline.shown, return_index=True)
    return erased | among(timeline.shown, pictures[erased[firsts] & (pictures >= 0)])


def erase(timeline: Timeline, erased: np.ndarray, damaged_too: bool) -> np.ndarray:
    """Take a mask of frames, and return the blocks that held any of their pictures.

    The frames' own records go last, so erasing the same span again finishes what a kill cut short.
    What cannot be read cannot be told apart, so `damaged_too` erases all of that.
    """
    journal = timeline.journal
    journal.flush()
    if journal.migrating:
        raise UserError(f"The mission must first be upgraded. {journal.fault}")
    keyframes = timeline.keyframes.copy()
    blocks = timeline.blocks_of(keyframes)
    timeline.erase(erased)
    gone = np.unique(blocks[~among(keyframes, timeline.keyframes)])
    whole = np.setdiff1d(blocks, gone)
    kept = {"embeddings": whole, "keys": whole, "snapshots": whole[:0]}
    kept["frames"] = timeline.columns["id"]
    kept["alerts"] = timeline.columns["id"][timeline.shown >= 0]
    try:
        if damaged_too and journal.folder and (journal.folder / DAMAGED).exists():
            shutil.rmtree(journal.folder / DAMAGED)
        for kind in (kind for kind in KINDS if kind != "sources"):
            for shelf in journal.all_of(kind):
                if journal.writing and kind == "frames":
                    shelf.flush()  # the mark of the mission's end, however full the disk is
                shelf.unlist(shelf.ids[~among(shelf.ids, kept.get(kind, timeline.keyframes))])
                shelf.compact(damaged_too)
    except OSError as error:
        raise UserError(f"Cannot erase from {journal.folder}: {error}") from error
    return gone[gone >= 0]
