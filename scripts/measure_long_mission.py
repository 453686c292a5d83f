"""Measure memory, disk and speed over a long mission, with the published models.

    python scripts/measure_long_mission.py build FOLDER --footage WALK... --planted CLIP
    python scripts/measure_long_mission.py ask FOLDER --thing dog

`build` runs the models once on each picture of the footage, and then repeats their outputs, with
noise, for the length of the mission. Only what the models cost is left out. The planted clip is
shown once, in the first hour. `ask` resumes the mission in a new process.
"""

import argparse
import itertools
import statistics
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2
import psutil
import torch

from frameblend_ros.cli.options import ASKING, add_settings, settings_from
from frameblend_ros.engine import Engine
from frameblend_ros.mission import pictures
from frameblend_ros.mission.indexes import Indexed
from frameblend_ros.models.host import release_memory
from frameblend_ros.models.pixels import upload
from frameblend_ros.recordings.opening import open_recording
from frameblend_ros.records import Frame, Pose, Question
from frameblend_ros.settings import Settings
from frameblend_ros.store.journal import Journal

THINGS = (
    "sofa",
    "door",
    "backpack",
    "person",
    "ladder",
    "forklift",
    "bicycle",
    "umbrella",
    "chair",
)
NOISE = 0.1  # of a vector's length
START_NS = 1_800_000_000 * 10**9
GIB = 2**30


class PeakMemory:
    """How far the process has grown beyond an engine with no mission."""

    def __init__(self) -> None:
        self.base = self.peak = psutil.Process().memory_info().rss
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        while True:
            self.peak = max(self.peak, psutil.Process().memory_info().rss)
            time.sleep(0.02)

    def __str__(self) -> str:
        return f"{(self.peak - self.base) / GIB:.2f} GiB"


def recorded(engine: Engine, paths: list[Path]) -> list[tuple[Any, Indexed, bytes]]:
    shots = []
    for path in paths:
        with open_recording(path, Settings()) as recording:
            for frame in recording.frames(glances=True):
                seen = engine.mission.indexes.see(upload(frame.rgb, engine.memory.backbone.runtime))
                shots.append((cv2.resize(frame.rgb, (64, 48)), seen, pictures.keyframe(frame.rgb)))
    return shots


def noisy(vectors: torch.Tensor) -> torch.Tensor:
    size = NOISE * vectors.norm(dim=-1, keepdim=True) * vectors.shape[-1] ** -0.5
    return (vectors + size * torch.randn_like(vectors)) * (1 + NOISE**2) ** -0.5


@torch.inference_mode()
def build(engine: Engine, arguments: argparse.Namespace) -> None:
    footage = recorded(engine, arguments.footage)
    planted = recorded(engine, [arguments.planted])
    cycle = itertools.repeat(footage[0]) if arguments.parked else itertools.cycle(footage)
    shots = itertools.chain(itertools.islice(cycle, 900), planted * (not arguments.parked), cycle)
    memory = engine.memory
    embeddings = memory.backbone.decoder.embed([0] * memory.block_tokens)
    per_frame = 1 + arguments.glances
    hour = round(3600 * engine.settings.fps)
    marks = {hour, 25 * hour, *(arguments.frames * part // 4 for part in range(1, 5))}
    print("frames  peak growth  disk GiB  CPU ms a frame, without the models")
    with ExitStack() as stack:
        now: list[Any] = []
        for owner, name, stand_in in (
            (memory.backbone, "encode", lambda *_: embeddings),
            (memory.window, "step", lambda *_: None),
            (engine.mission.indexes, "see", lambda _: now[0]),
            (pictures, "keyframe", lambda _: now[1]),
        ):
            stack.enter_context(patch.object(owner, name, stand_in))
        peak = PeakMemory()
        spent = counted = 0.0
        for tick, (rgb, seen, picture) in zip(
            range(arguments.frames * per_frame), shots, strict=False
        ):
            regions = seen.regions._replace(vectors=noisy(seen.regions.vectors))
            now[:] = Indexed(noisy(seen.scene), regions), picture
            t = tick / per_frame / engine.settings.fps
            wall_ns = START_NS + round(t * 1e9)
            pose = Pose(t % 50, t // 50 % 20, 0, frame_id="map")
            started = time.thread_time()
            engine.observe(Frame(rgb, t, wall_ns, pose, wall_ns, glance=bool(tick % per_frame)))
            stats = engine.stats()
            spent += time.thread_time() - started
            counted += 1 / per_frame
            if stats.frames in marks and (tick + 1) % per_frame == 0:
                figures = f"{stats.disk_bytes / GIB:10.3f}{1000 * spent / counted:8.2f}"
                print(f"{stats.frames:6}{peak!s:>13}{figures}", flush=True)
                spent = counted = 0.0


def ask(settings: Settings, arguments: argparse.Namespace) -> None:
    peaks = []
    begin = Engine._begin

    def timed(engine: Engine) -> None:
        release_memory()
        peaks.append(PeakMemory())
        started = time.perf_counter()
        begin(engine)
        print(f"{engine.stats().frames} frames opened in {time.perf_counter() - started:.1f} s")

    started = time.perf_counter()
    Journal(arguments.folder, read_only=True).close()
    print(f"The logs are listed in {time.perf_counter() - started:.1f} s. Then the models load.")
    with patch.object(Engine, "_begin", timed):
        engine = Engine(settings)
    [peak] = peaks
    for name, since in (("its last hour", -3600), ("all of it", 0)):
        times = []
        for thing in THINGS:
            started = time.perf_counter()
            finding = engine.find(thing, since, limit=10)
            times.append(1000 * (time.perf_counter() - started))
            print(f"  {thing}: {finding.verdict.name}, {times[-1]:.0f} ms")
        print(f"find in {name}: {statistics.median(times):.0f} ms at the median")
    finding = engine.find(arguments.thing)
    print(arguments.thing, finding.verdict.name, [(s.start, s.end) for s in finding.sightings[:5]])
    answer = engine.ask(Question(f"What colour was the {arguments.thing}?"))
    print(f"{answer.text} ({answer.latency.ttft_ms:.0f} ms). Peak growth: {peak}")
    seen = finding.sightings[0].evidence
    for name, work in (
        ("picture", lambda: engine.picture(seen.id)),
        ("forget of a minute", lambda: arguments.forget and engine.forget(seen.t, seen.t + 60)),
    ):
        started = time.perf_counter()
        if work():
            print(f"{name}: {1000 * (time.perf_counter() - started):.0f} ms")
    engine.close()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("step", choices=("build", "ask"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--footage", type=Path, nargs="+")
    parser.add_argument("--planted", type=Path)
    parser.add_argument("--thing", help="What the planted clip shows")
    parser.add_argument("--frames", type=int, default=300_000)
    parser.add_argument("--glances", action="store_true", help="One between every two frames")
    parser.add_argument("--parked", action="store_true")
    parser.add_argument("--forget", action="store_true", help="At the end, erase the thing")
    add_settings(parser, ASKING)
    arguments = parser.parse_args()
    settings = settings_from(arguments).updated({"mission_dir": arguments.folder})
    if arguments.step == "build":
        with Engine(settings) as engine:
            build(engine, arguments)
    else:
        ask(settings, arguments)


if __name__ == "__main__":
    main()
