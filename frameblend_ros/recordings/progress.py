"""A recording's frames for replay: decoded beside the model, with a bar on standard error."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from tqdm import tqdm

from frameblend_ros.recordings.source import Recording
from frameblend_ros.records import Frame

_BAR = "{desc}: {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} s [{elapsed}<{remaining}]"


def frames_with_progress(recording: Recording) -> Iterator[Frame]:
    total = round(recording.duration)
    with tqdm(
        desc=recording.path.absolute().name,
        total=total or None,
        unit="s",
        bar_format=_BAR if total else None,
        mininterval=1,
    ) as bar:
        for frame in _one_ahead(recording.frames(glances=True)):
            yield frame
            # Stamps may run longer than the recorder's clock did.
            bar.update(min(round(frame.t), total or round(frame.t)) - bar.n)
        bar.update(max(0, total - bar.n))


def _one_ahead(frames: Iterator[Frame]) -> Iterator[Frame]:
    with ThreadPoolExecutor(1, "decoder") as thread:
        coming = thread.submit(next, frames, None)
        while frame := coming.result():
            coming = thread.submit(next, frames, None)
            yield frame
