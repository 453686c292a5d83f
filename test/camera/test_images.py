import io
import pickle
import struct
import subprocess
import zlib
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from made_recordings import compressed, image, numbered

from frameblend_ros.camera.images import (
    LAYOUTS,
    BadImage,
    Contrast,
    UnusableTopic,
    decode_image,
    rotate,
)

pytestmark = pytest.mark.filterwarnings("ignore:::PIL.*")
RGB = numbered(1)[:12]
ORANGE = (200, 90, 30)
ALPHA = np.full((12, 16, 1), 7, np.uint8)
CV_BRIDGE = """
import pickle, sys
from cv_bridge import CvBridge, CvBridgeError
from sensor_msgs.msg import CompressedImage, Image
pictures = {}
for name, fields in pickle.load(sys.stdin.buffer).items():
    try:
        if "format" in fields:
            rgb = CvBridge().compressed_imgmsg_to_cv2(CompressedImage(**fields), "rgb8")
        else:
            rgb = CvBridge().imgmsg_to_cv2(Image(**fields), "rgb8")
        pictures[name] = rgb.tolist()
    except CvBridgeError:
        pass
pickle.dump(pictures, sys.stdout.buffer)
"""


def saved(pixels, kind):
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def mosaic(pattern):
    cell = np.array([ORANGE["rgb".index(colour)] for colour in pattern], np.uint8)
    return np.tile(cell.reshape(2, 2), (6, 8))


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("rgb{}", RGB),
        ("BGR{}", RGB[..., ::-1]),
        ("rgba{}", np.dstack([RGB, ALPHA])),
        ("bgra{}", np.dstack([RGB[..., ::-1], ALPHA])),
        ("{}UC3", RGB[..., ::-1]),
    ],
)
def test_colour_encodings_give_the_same_picture(encoding, pixels, bits, big_endian, padding):
    if bits == 16:  # the two bytes differ, so that their order matters
        pixels = (pixels.astype(np.uint16) * 257) ^ 0x55
    message = image(pixels, encoding.format(bits), padding=padding, big_endian=big_endian)
    decoded = decode_image(message)
    assert decoded.dtype == np.uint8
    assert np.array_equal(decoded, RGB)
    assert not np.shares_memory(decoded, message.data)


@pytest.mark.parametrize(("encoding", "scale"), [("mono8", 1), ("8UC1", 1), ("mono16", 257)])
def test_grey_fills_three_channels(encoding, scale):
    grey = RGB[..., 0] * np.min_scalar_type(scale).type(scale)
    assert np.array_equal(decode_image(image(grey, encoding)), RGB[..., [0, 0, 0]])


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_keeps_red_red(pattern):
    for message in (
        image(mosaic(pattern), f"bayer_{pattern}8"),
        image(mosaic(pattern).astype(np.uint16) * 257, f"bayer_{pattern}16"),
        compressed(saved(mosaic(pattern), "PNG"), f"bayer_{pattern}8; png compressed "),
    ):
        assert (decode_image(message) == ORANGE).all()


@pytest.mark.parametrize(
    ("encoding", "order"),
    [
        *[("yuv422", "uyvy"), ("UYVY", "uyvy"), ("yuv422_yuy2", "yuyv"), ("yuyv", "yuyv")],
        *[("nv12", "uv"), ("nv21", "vu")],
    ],
)
def test_yuv_follows_bt601(encoding, order):
    weights = [[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]
    yuv = np.round(np.dot(weights, ORANGE) / 255 + (16, 128, 128)).astype(np.uint8)
    samples = yuv[["yuv".index(name) for name in order]]
    if len(order) == 4:
        pixels = np.tile(samples.reshape(2, 2), (12, 8, 1))
    else:
        pixels = np.vstack([np.full((12, 16), yuv[0]), np.tile(samples, (6, 8))])
    decoded = decode_image(image(pixels, encoding, padding=4, height=12))
    assert decoded.shape == (12, 16, 3)
    assert np.abs(decoded.astype(int) - ORANGE).max() <= 2


@pytest.mark.parametrize("label", ["png", "jpg", "rgb8; jpeg compressed bgr8 ", "", "h264"])
def test_the_bytes_decide_the_compressed_format(label):
    assert np.array_equal(decode_image(compressed(saved(RGB, "PNG"), label)), RGB)


def test_padding_after_a_jpeg_is_ignored():
    jpeg = saved(RGB, "JPEG")
    assert np.array_equal(decode_image(compressed(jpeg + bytes(9))), decode_image(compressed(jpeg)))


def test_png_drops_alpha_and_scales_16_bits():
    assert np.array_equal(decode_image(compressed(saved(np.dstack([RGB, ALPHA]), "PNG"))), RGB)
    deep = saved(RGB[..., 0].astype(np.uint16) * 257, "PNG")
    assert np.array_equal(decode_image(compressed(deep, "mono16; png")), RGB[..., [0, 0, 0]])


@pytest.mark.parametrize("step", [0, 16, 47, RGB.size])
def test_a_wrong_step_is_ignored_where_the_buffer_leaves_no_doubt(step):
    assert np.array_equal(decode_image(replace(image(RGB), step=step)), RGB)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_as_pillow_has_it(orientation):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    PIL.Image.fromarray(RGB[:10]).save(jpeg := io.BytesIO(), "JPEG", exif=exif)
    expected = np.asarray(PIL.ImageOps.exif_transpose(PIL.Image.open(jpeg)), int)
    assert np.abs(decode_image(compressed(jpeg.getvalue())) - expected).mean() < 1


@pytest.mark.parametrize(
    "topic, depth",
    [
        ("/camera/ir/image_raw", False),
        ("/depth_camera/infra1/image_rect_raw", False),
        ("/camera/aligned_depth_to_infra1/image_raw", True),
        ("/stairs/image", True),
    ],
)
def test_the_topic_tells_infrared_from_depth(topic, depth):
    message = image(RGB[..., 0].astype(np.uint16) * 4, "16UC1")
    with pytest.raises(UnusableTopic, match="depth") if depth else nullcontext():
        assert decode_image(message, topic).std() > 60


def test_a_stretched_range_is_kept_while_the_view_is():
    contrast = Contrast()
    counts = RGB[..., 0].astype(np.uint16) + 30000
    first = contrast(counts)
    counts[0, 0] = counts.max() + 9
    assert np.array_equal(contrast(counts)[1:], first[1:])


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (replace(image(RGB), data=RGB.ravel()[:-1]), "too short"),
        (replace(image(RGB, padding=2), step=47), "too short"),
        (replace(image(RGB), width=0), "empty"),
        (replace(image(RGB), width=8001, height=8000), "64 megapixels"),
        (image(RGB[:, :15, :2], "yuyv"), "cannot be decoded"),
        (compressed(b""), "broken"),
        (compressed(b"\xff\xd8\xff not a picture"), "broken"),
        (compressed(saved(numbered(1, 64), "JPEG")[:-900]), "broken"),
    ],
)
def test_a_broken_frame_does_not_condemn_its_topic(message, cause):
    with pytest.raises(BadImage, match=cause) as raised:
        decode_image(message)
    assert not isinstance(raised.value, UnusableTopic)


@pytest.mark.parametrize("side", [8001, 10_000, 60_000])
def test_a_huge_compressed_frame_is_refused_from_its_header(side):
    png = saved(RGB, "PNG")
    chunk = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    with pytest.raises(BadImage, match="64 megapixels"):
        decode_image(compressed(png[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[33:]))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (image(RGB[..., 0].astype(np.uint16), "16UC1"), "depth.*colour topic"),
        (image(RGB[..., 0].astype(np.float32), "32FC1"), "depth"),
        (compressed(bytes(12) + saved(RGB, "PNG"), "32FC1; compressedDepth png"), "depth"),
        (compressed(b"\0\0\0\1\x67", "h264"), "h264.*republish"),
        (image(RGB, "hsv8"), "hsv8"),
    ],
)
def test_faults_of_a_whole_topic_are_named(message, cause):
    with pytest.raises(UnusableTopic, match=cause):
        decode_image(message)


def test_mangled_frames_decode_or_raise_bad_image():
    random = np.random.default_rng(0)
    outcomes = set()
    for kind in ["JPEG", "PNG", "TIFF", "BMP", "WEBP"] * 60:
        data = np.frombuffer(saved(RGB, kind), np.uint8).copy()
        data[random.integers(len(data), size=2)] = random.integers(256, size=2)
        try:
            outcomes.add(decode_image(compressed(data)).shape[2])
        except BadImage:
            outcomes.add("refused")
    assert outcomes == {3, "refused"}


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotate_turns_clockwise(degrees):
    expected = PIL.Image.fromarray(RGB).rotate(-degrees, expand=True)
    assert np.array_equal(rotate(RGB, degrees), expected)


def test_decoding_matches_cv_bridge():
    python = ["/usr/bin/env", "-i", "/usr/bin/python3", "-c"]
    if subprocess.run([*python, "import cv_bridge, sensor_msgs.msg"], check=False).returncode:
        pytest.skip("needs Debian's python3-cv-bridge and python3-sensor-msgs")
    random = np.random.default_rng(0)
    messages = {kind: compressed(saved(RGB, kind), kind) for kind in ("jpeg", "png")}
    for name, layout in LAYOUTS.items():
        dtype = np.dtype(f"u{layout.sample_bytes}")
        pixels = random.integers(0, np.iinfo(dtype).max, (12, 16, layout.channels), dtype)
        if not layout.planar and "uc" not in name:  # cv_bridge gives these no colour
            messages[name] = image(pixels, name)
            messages[f"{name} big"] = image(pixels, name, big_endian=True)
    request = {
        name: {key: getattr(message, key) for key in fields if hasattr(message, key)}
        | {"data": message.data.tobytes()}
        for name, message in messages.items()
        for fields in [("format", "height", "width", "step", "encoding", "is_bigendian")]
    }
    reply = subprocess.check_output([*python, CV_BRIDGE], input=pickle.dumps(request))
    pictures = pickle.loads(reply)
    assert pictures.keys() >= {"jpeg", "bgra8", "mono16", "rgb16", "bayer_grbg16", "yuv422"}
    assert [n for n, rgb in pictures.items() if decode_image(messages[n]).tolist() != rgb] == []
