"""Measure memory and speed over a long mission, then resuming it, on a small random model.

python scripts/measure_long_mission.py --hours 10 --host-budget-gib 0.25
python scripts/measure_long_mission.py --hours 1 --host-budget-gib 5 --shape 7b
"""

import argparse
import itertools
import statistics
import tempfile
import time
from collections.abc import Collection

import psutil
import transformers

from frameblend_ros.bench.footage import endless, fill_synthetically, panning_pictures
from frameblend_ros.bench.measures import QUESTIONS
from frameblend_ros.bench.shapes import sizes
from frameblend_ros.cli.options import add_settings, settings_from
from frameblend_ros.engine import Engine
from frameblend_ros.models.checkpoint import Checkpoint
from frameblend_ros.models.random_weights import random_checkpoint
from frameblend_ros.models.runtime import Runtime
from frameblend_ros.records import Question

# The second stores what LLaVA-OneVision-7B does: 28 layers of 4 x 128, and embeddings 3,584 wide.
TEXT_SHAPES = {
    "tiny": sizes(64, 96, 4, 4, num_key_value_heads=2),
    "7b": sizes(3584, 8, 28, 4, num_key_value_heads=4, head_dim=128),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--hours", type=float, default=10)
    parser.add_argument("--shape", choices=TEXT_SHAPES, default="tiny")
    add_settings(parser)
    arguments = parser.parse_args()

    def load(name: str, model_types: Collection[str], runtime: Runtime) -> Checkpoint:
        tower = sizes(32, 48, 2, 2, image_size=56, patch_size=2 if arguments.shape == "7b" else 7)
        if "siglip" in model_types:
            return random_checkpoint(
                transformers.SiglipConfig(text_config=sizes(32, 48, 2, 2), vision_config=tower)
            )
        text = {**TEXT_SHAPES[arguments.shape], "model_type": "qwen2", "vocab_size": 1000}
        return random_checkpoint(
            transformers.LlavaOnevisionConfig(text_config=text, vision_config=tower)
        )

    with tempfile.TemporaryDirectory() as folder:
        settings = settings_from(arguments).updated(
            {"mission_dir": folder, "device": "cpu", "region_index": "none"}
        )
        with Engine(settings, load=load) as engine:
            run(engine, arguments.hours, synthetic=arguments.shape == "7b")
        started = time.perf_counter()
        Engine(settings.updated({"mission_dir": "none"}), load=load).close()
        loading = time.perf_counter() - started
        started = time.perf_counter()
        with Engine(settings, load=load) as engine:
            answer = engine.ask(Question(QUESTIONS[0], max_tokens=1))
        resuming = time.perf_counter() - started - loading
        print(
            f"{answer.frames} frames resumed and answered {resuming:.1f} s after the model loaded"
        )


def run(engine: Engine, hours: float, synthetic: bool) -> None:
    frames = endless(panning_pictures(), engine.settings.fps)
    process = psutil.Process()
    before = process.memory_info().rss
    print(f"process before the first frame: {before / 2**20:.0f} MiB")
    print("hours  frames  no KVs  forgotten  growth MiB  ms/frame  first token ms  oldest found")
    for hour in sorted({0.1, 1, hours / 2, hours}):
        count = round(hour * 3600 * engine.settings.fps) - engine.stats().frames
        started = time.perf_counter()
        if synthetic:
            fill_synthetically(engine, frames, count)
        for frame in itertools.islice(frames, 0 if synthetic else count):
            engine.observe(frame)
        frame_ms = 1000 * (time.perf_counter() - started) / count
        growth = (process.memory_info().rss - before) / 2**20
        asked = [engine.ask(Question(text, max_tokens=1)) for text in QUESTIONS]
        first_ms = statistics.median(answer.latency.ttft_ms for answer in asked)
        oldest = engine.ask(Question(QUESTIONS[0], until=1, max_tokens=1))
        stats = engine.stats()
        print(
            f"{hour:5g}{stats.frames:8}{stats.frames_without_kvs:8}{stats.frames_forgotten:11}"
            f"{growth:12.0f}{frame_ms:10.2f}{first_ms:16.1f}{oldest.evidence[0].t:12g} s"
        )


if __name__ == "__main__":
    main()
