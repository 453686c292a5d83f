"""`frameblend bench`: our times, plain transformers' and the hardware's floor."""

import argparse
import itertools
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
import transformers

from frameblend_ros.bench.footage import panning_pictures
from frameblend_ros.bench.measures import Bench, Row
from frameblend_ros.bench.shapes import LLAVA_7B, load_random
from frameblend_ros.cli.options import ANSWERS, MEMORY, MODELS, add_settings, settings_from
from frameblend_ros.errors import UserError
from frameblend_ros.models.checkpoint import load_checkpoint
from frameblend_ros.models.runtime import Runtime
from frameblend_ros.settings import AUTO, Settings

MOST_PICTURES = 68


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--random-weights",
        action="store_true",
        help="Download nothing: LLaVA-OneVision-7B's shape on a GPU, SmolVLM2-256M's on a CPU",
    )
    parser.add_argument("--recording", type=Path, help="Footage to time (default: synthetic)")
    parser.add_argument("--out", type=Path, metavar="FILE", help="Also write the figures as JSON")
    add_settings(parser, MODELS | ANSWERS | MEMORY | {"fps", "rotate", "image_topic"})


def run(arguments: argparse.Namespace) -> int:
    settings = settings_from(arguments)
    random_weights = arguments.random_weights
    if arguments.out and (arguments.out.is_dir() or not arguments.out.parent.is_dir()):
        raise UserError(f"--out must name a file in a folder that exists, not {arguments.out}.")
    if random_weights and settings.model == AUTO and Runtime(settings.device).cuda:
        settings = settings.updated({"model": LLAVA_7B})
    pictures = _pictures(arguments.recording, settings)
    bench = Bench(settings, load_random if random_weights else load_checkpoint, pictures)
    rows = bench.run(random_weights)

    weights = "random weights" if random_weights else "real weights"
    print(f"{bench.resolved.model}, {weights}, {bench.resolved.dtype}, on {bench.hardware.name}")
    print(f"{'':52}{'ours':>12}{'transformers':>14}{'ratio':>9}{'floor':>12}")
    print("\n".join(map(_line, rows)))
    if arguments.out:
        report = {
            "settings": asdict(bench.resolved),
            "random_weights": random_weights,
            "hardware": bench.hardware.to_json(),
            "versions": {"torch": torch.__version__, "transformers": transformers.__version__},
            "rows": [{**asdict(row), "ratio": row.ratio} for row in rows],
        }
        arguments.out.write_text(json.dumps(report, indent=2) + "\n")
    return 0


def _pictures(path: Path | None, settings: Settings) -> list[np.ndarray]:
    if path is None:
        return panning_pictures()
    from frameblend_ros.recordings.opening import open_recording  # its libraries may be missing

    with open_recording(path, settings) as recording:
        pictures = [frame.rgb for frame in itertools.islice(recording.frames(), MOST_PICTURES)]
    return pictures if len(pictures) > 1 else pictures * 2


def _line(row: Row) -> str:
    def cell(value: float | None, unit: str, width: int) -> str:
        return (f"{value:.{2 if value < 10 else 1}f} {unit}" if value else "").rjust(width)

    times = cell(row.ours, row.unit, 12) + cell(row.transformers, row.unit, 14)
    return (
        f"{row.measure:52}{times}{cell(row.ratio, 'x', 9)}{cell(row.floor, row.unit, 12)}".rstrip()
    )
