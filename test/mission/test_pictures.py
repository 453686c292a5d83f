"""What counts as a change of view."""

import cv2
import numpy as np
import pytest

from frameblend_ros.bench.footage import panning_pictures
from frameblend_ros.mission.pictures import cells, changed


def noisy(rgb, sigma, random):
    return (rgb + random.normal(0, sigma, rgb.shape)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("size", [(320, 240), (640, 480), (1920, 1080)])
@pytest.mark.parametrize("sigma", [2, 10])
def test_noise_is_no_change_but_a_small_object_is(size, sigma):
    random = np.random.default_rng(sigma)
    scene = cv2.resize(panning_pictures(1)[0], size)
    reference = cells(noisy(scene, sigma, random))
    for _ in range(3):
        assert not changed(reference, cells(noisy(scene, sigma, random)))
        side = size[0] // 40
        (y, x) = random.integers(0, 200, 2)
        visited = scene.copy()
        visited[y : y + side, x : x + side] = np.where(scene[y, x] > 127, 20, 235)
        assert changed(reference, cells(noisy(visited, sigma, random)))


def test_a_faint_object_in_a_dark_room_and_a_dimmed_light_are_changes():
    dark = np.full((480, 640, 3), 12, np.uint8)
    visited = dark.copy()
    visited[100:130, 100:130] = 21
    assert changed(cells(dark), cells(visited))
    assert changed(cells(dark), cells(dark - 8))


@pytest.mark.parametrize(
    "clip, events, idle", [("intel_cars", {6, 16}, {22}), ("intel_bottles", {6, 12, 18, 24}, {10})]
)
def test_real_events_are_kept_and_idle_moments_are_merged(test_data, clip, events, idle):
    video = cv2.VideoCapture(str(test_data / "clips" / f"{clip}.mp4"))
    kept = []
    last = None
    sampled = []
    for t in range(0, 30, 2):
        video.set(cv2.CAP_PROP_POS_MSEC, 1000 * t)
        sampled.append(video.read()[1])
        if last is None or changed(cells(last), cells(sampled[-1])):
            kept.append(t)
            last = sampled[-1]
        assert (cv2.absdiff(last, sampled[-1]).max(2) > 60).mean() < 0.001
    assert events <= set(kept) and not idle & set(kept)
