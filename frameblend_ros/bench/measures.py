"""Times the engine, then plain transformers, in one run."""

import gc
import itertools
import logging
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from frameblend_ros.bench.baseline import Baseline
from frameblend_ros.bench.floor import Hardware, Work, median_ms, tower_work, transformer_work
from frameblend_ros.bench.footage import endless, fill_synthetically
from frameblend_ros.engine import Engine
from frameblend_ros.models.checkpoint import Loader
from frameblend_ros.records import Frame, Question
from frameblend_ros.settings import Settings

log = logging.getLogger(__name__)

QUESTIONS = (
    "What colour was the box?",
    "Did you see a robot?",
    "What was on the table?",
    "Where was the door?",
    "Who was on the left of the people?",
)
THINGS = ("key", "cup", "dog", "ladder", "car", "person", "forklift", "tree", "chair", "bottle")
ABSENT = ("giraffe", "piano", "canoe", "tractor", "pizza", "tent", "violin", "horse", "kite", "axe")
TURN = 5  # frames, of which the first is not timed
SIX_MINUTES = 180  # frames, at 0.5 FPS
HOUR = 1800
DECODE_CONTEXT = 512
DECODE_TOKENS = 64
REKV_WINDOW = 15000
PAPER = {
    **{"retrieve_frames": 64, "recompute_budget": 7840, "prefill_window": 196},
    **{"scene_index": "none", "focus_context": False, "recent_frames": 0},
}


@dataclass
class Row:
    measure: str
    ours: float
    transformers: float | None = None
    floor: float | None = None
    unit: str = "ms"

    @property
    def ratio(self) -> float | None:
        return self.transformers / self.ours if self.transformers else None


class Bench:
    def __init__(self, settings: Settings, load: Loader, pictures: list[np.ndarray]) -> None:
        self.settings = settings.updated({"merge_still_frames": False, "mission_dir": "none"})
        self.load = load
        self.pictures = pictures

    @torch.inference_mode()
    def run(self, random_weights: bool) -> list[Row]:
        started = time.perf_counter()
        engine = self._engine({})
        rows = [Row("Start-up, after imports", time.perf_counter() - started, unit="s")]
        self.resolved = engine.settings
        self.runtime = engine.memory.backbone.runtime
        rows += self._beside_baseline(engine, random_weights)
        backbone = engine.memory.backbone
        roomy = backbone.decoder.max_positions > 2 * REKV_WINDOW and backbone.block_tokens == 196
        del engine, backbone
        return rows + (self._paper_rows() if roomy and self.runtime.cuda else [])

    def _beside_baseline(self, engine: Engine, random_weights: bool) -> list[Row]:
        log.info("Timing frames and questions")
        frames = endless(self.pictures, self.settings.fps)
        frame_ms = self._frame_ms(
            engine, frames, SIX_MINUTES if self.runtime.cuda else len(self.pictures)
        )
        burdened = self._burdened_frames(engine, frames)
        self._lengthen(engine, frames, SIX_MINUTES)
        early_ms = self._first_token_ms(engine, widest=True)
        early_gib = self._device_gib()
        self._lengthen(engine, frames, HOUR)
        # Random weights match every frame alike, so only the widest context means anything.
        usual_ms = None if random_weights else self._first_token_ms(engine, widest=False)
        widest_ms = self._first_token_ms(engine, widest=True)
        find_ms = self._find_ms(engine) if engine.finder else None
        late_gib = self._device_gib()
        token_ms, context = self._token_ms(engine)

        log.info("Timing plain transformers")
        self.hardware = Hardware(self.runtime)
        baseline = Baseline(engine, self.load)
        self.config = baseline.model.config
        self.block = engine.memory.block_tokens
        self.towers = [self.config.vision_config]
        self.towers += [baseline.scenes.config.vision_config] if baseline.index else []
        self.towers += [baseline.regions.config.vision_config] if baseline.detector else []
        plain = self._plain_times(baseline, context)
        count = plain.pop("frames")
        frame_floor = self._frame_floor(baseline.window)
        rows = [Row("One frame, all work", frame_ms, plain["frame"], frame_floor), *burdened]
        widest_floor = self._recompute_floor(engine.settings.recompute_budget)
        for name, ours, floor in (("", usual_ms, None), (", widest", widest_ms, widest_floor)):
            rows += [
                Row(f"First token{name}, against {count} {kind} frames", ours, plain[kind], floor)
                for kind in ("raw", "stored")
                if ours
            ]
        rows += [
            Row("First token, widest, at 1 hour over 6 minutes", widest_ms / early_ms, unit="x"),
            Row(f"A token after {context}", token_ms, plain["token"], self._token_floor(context)),
        ]
        rows += [Row("Finding a thing in an hour", find_ms)] if find_ms else []
        if self.runtime.cuda:
            rows.append(Row("Device memory at 6 minutes", early_gib, unit="GiB"))
            rows.append(Row("Device memory at 1 hour", late_gib, unit="GiB"))
        return rows

    def _burdened_frames(self, engine: Engine, frames: Iterator[Frame]) -> list[Row]:
        """The three take turns on each few pictures, so that a machine's drift cancels."""
        alone = watching = busy = 0.0
        for start in range(0, len(self.pictures), max(TURN, len(self.pictures) // 4)):
            views = (self.pictures * TURN)[start : start + TURN]

            def turn(views: list[np.ndarray] = views) -> float:
                shown = (replace(next(frames), rgb=rgb) for rgb in views)
                return self._frame_ms(engine, shown, TURN)

            alone += turn()
            if engine.finder:
                engine.watch(ABSENT)
                watching += turn()
                engine.watch([])
            with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as loop:
                try:
                    busy += turn()
                finally:
                    loop.kill()
        kinds = {"with ten watches": watching, "beside a busy process": busy}
        return [
            Row(f"A frame {kind}, over one alone", ms / alone, unit="x")
            for kind, ms in kinds.items()
            if ms
        ]

    def _plain_times(self, baseline: Baseline, context: int) -> dict[str, Any]:
        count, repeats = (64, 5) if self.runtime.cuda else (8, 3)
        pictures = list(itertools.islice(itertools.cycle(self.pictures), count))
        stored = baseline.encode(pictures).cpu()
        stream = itertools.cycle(self.pictures)

        def timed(work: Any, repeats: int = repeats) -> float:
            return median_ms(work, self.runtime, repeats)

        short = timed(lambda: baseline.generate(context, 1))
        long = timed(lambda: baseline.generate(context, 1 + DECODE_TOKENS))
        return {
            "frames": count,
            "frame": timed(lambda: baseline.observe(next(stream)), 3 * repeats),
            "raw": timed(lambda: baseline.first_token(baseline.encode(pictures), QUESTIONS[0]), 1),
            "stored": timed(lambda: baseline.first_token(stored, QUESTIONS[0])),
            "token": (long - short) / DECODE_TOKENS,
        }

    def _paper_rows(self) -> list[Row]:
        log.info("Timing the paper's settings")
        self.towers = self.towers[:1]
        engine = self._engine(PAPER)
        frames = endless(self.pictures, self.settings.fps)
        frame_ms = self._frame_ms(engine, frames, HOUR)
        first_ms = self._first_token_ms(engine, widest=True)
        gib = self._device_gib()
        token_ms, context = self._token_ms(engine)
        rows = [
            Row("Paper: one frame", frame_ms, floor=self._frame_floor(196)),
            Row("Paper: first token at 1 hour", first_ms, floor=self._recompute_floor(7840)),
            Row(f"Paper: a token after {context}", token_ms, floor=self._token_floor(context)),
            Row("Paper: device memory at 1 hour", gib, unit="GiB"),
        ]
        del engine
        engine = self._engine({**PAPER, "prefill_window": REKV_WINDOW, "recompute": "none"})
        self._frame_ms(engine, frames, REKV_WINDOW // 196)
        frame_ms = self._frame_ms(engine, frames, 100)
        floor = self._frame_floor(REKV_WINDOW)
        return [*rows, Row(f"ReKV's {REKV_WINDOW}-token window: one frame", frame_ms, floor=floor)]

    def _engine(self, values: dict[str, Any]) -> Engine:
        gc.collect()
        engine = Engine(self.settings.updated(values), load=self.load)
        engine.memory.backbone.stop_ids = set()  # every answer runs to its full length
        gc.collect()
        torch.cuda.empty_cache()  # random weights were made on the device, then copied
        return engine

    def _frame_ms(self, engine: Engine, frames: Iterator[Frame], count: int) -> float:
        """The mean, so that occasional costs such as pinning and compression count."""
        engine.observe(next(frames))
        started = time.perf_counter()
        for frame in itertools.islice(frames, count - 1):
            engine.observe(frame)
        return 1000 * (time.perf_counter() - started) / (count - 1)

    def _lengthen(self, engine: Engine, frames: Iterator[Frame], total: int) -> None:
        missing = max(0, total - engine.stats().frames)
        if self.runtime.cuda:
            for frame in itertools.islice(frames, missing):
                engine.observe(frame)
        else:
            fill_synthetically(engine, frames, missing)

    def _first_token_ms(self, engine: Engine, widest: bool) -> float:
        """`widest` retrieves and recomputes all that the budgets allow."""
        settings = replace(engine.settings, focus_context=False) if widest else engine.settings
        with patch.object(engine.mission, "settings", settings):
            answers = [
                engine.ask(Question(text, max_tokens=1)) for text in QUESTIONS * (1 + widest)
            ]
        log.debug("%s", [answer.latency for answer in answers])
        return statistics.median(answer.latency.ttft_ms for answer in answers)

    def _find_ms(self, engine: Engine) -> float:
        things = iter(THINGS)  # each is new, so that no text vector is cached
        return median_ms(lambda: engine.find(next(things)), self.runtime, len(THINGS) - 1)

    def _token_ms(self, engine: Engine) -> tuple[float, int]:
        """Return the time, and the tokens in the context when decoding starts."""
        backbone = engine.memory.backbone
        text = QUESTIONS[0]
        video = engine.settings.retrieve_frames * backbone.block_tokens
        while (
            context := backbone.prefix.tokens + video + len(backbone.prompt(text))
        ) < DECODE_CONTEXT:
            text += " box"
        question = Question(text, max_tokens=1 + DECODE_TOKENS, baseline="recent")
        latencies = [engine.ask(question).latency for _ in range(3)]
        decoding_ms = statistics.median(one.total_ms - one.ttft_ms for one in latencies)
        return decoding_ms / DECODE_TOKENS, context

    def _device_gib(self) -> float:
        """All that the card holds, CUDA's own context included."""
        free, total = torch.cuda.mem_get_info() if self.runtime.cuda else (0, 0)
        return (total - free) / 2**30

    def _frame_floor(self, window: int) -> float:
        prefill = transformer_work(self.config.text_config, self.block, window)
        return self.hardware.floor_ms(prefill, *map(tower_work, self.towers))

    def _recompute_floor(self, tokens: int) -> float:
        recompute = transformer_work(self.config.text_config, tokens, tokens / 2)
        return self.hardware.floor_ms(recompute) + self._token_floor(tokens)

    def _token_floor(self, context: int) -> float:
        text = self.config.text_config
        head = Work(0, 0, text.vocab_size * text.hidden_size)
        return self.hardware.floor_ms(transformer_work(text, 1, context), head)
