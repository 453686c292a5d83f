"""Writes small bags and videos, with other writers than the readers under test."""

from fractions import Fraction

import av
import numpy as np
from rosbags.rosbag2 import CompressionFormat, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

TYPES = get_typestore(Stores.ROS2_JAZZY)
SECOND = 10**9
START = 1_700_000_000 * SECOND


def make(name, *fields):
    return TYPES.types[name.replace("/", "/msg/")](*fields)


def header(stamp_ns, frame_id="camera"):
    return make(
        "std_msgs/Header", make("builtin_interfaces/Time", *divmod(stamp_ns, SECOND)), frame_id
    )


def image(pixels, encoding="rgb8", stamp_ns=START, padding=0, big_endian=False, height=None):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.ascontiguousarray(rows).reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=99)
    size = height or len(pixels), pixels.shape[1]
    layout = encoding, int(big_endian), rows.shape[1]
    return make("sensor_msgs/Image", header(stamp_ns), *size, *layout, rows.ravel())


def compressed(data, label="jpeg", stamp_ns=START):
    data = np.frombuffer(bytes(data), np.uint8)
    return make("sensor_msgs/CompressedImage", header(stamp_ns), label, data)


def pose(x, stamp_ns, kind="PoseStamped"):
    turn = make("geometry_msgs/Quaternion", 0.0, 0.0, 0.6, 0.8)
    plain = make("geometry_msgs/Pose", make("geometry_msgs/Point", x, 2.0, 3.0), turn)
    uncertain = make("geometry_msgs/PoseWithCovariance", plain, np.zeros(36))
    head = header(stamp_ns, "map")
    if kind != "Odometry":
        return make(f"geometry_msgs/{kind}", head, plain if kind == "PoseStamped" else uncertain)
    still = make("geometry_msgs/Vector3", 0.0, 0.0, 0.0)
    twist = make("geometry_msgs/Twist", still, still)
    twist = make("geometry_msgs/TwistWithCovariance", twist, np.zeros(36))
    return make("nav_msgs/Odometry", head, "base", uncertain, twist)


def transforms(stamp_ns, *links):
    """Each link is a parent, a child, a translation and a quaternion."""
    return make(
        "tf2_msgs/TFMessage",
        [
            make(
                "geometry_msgs/TransformStamped",
                header(stamp_ns, parent),
                child,
                make(
                    "geometry_msgs/Transform",
                    make("geometry_msgs/Vector3", *map(float, at)),
                    make("geometry_msgs/Quaternion", *map(float, turn)),
                ),
            )
            for parent, child, at, turn in links
        ],
    )


def camera_info(width, height, focal, distortion=(), model="plumb_bob", stamp_ns=START):
    k = np.array([focal, 0, width / 2 - 0.5, 0, focal, height / 2 - 0.5, 0, 0, 1.0])
    p = np.c_[k.reshape(3, 3), np.zeros(3)].ravel()
    roi = make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    lens = model, np.array(distortion, float), k, np.eye(3).ravel(), p
    return make("sensor_msgs/CameraInfo", header(stamp_ns), height, width, *lens, 0, 0, roi)


def numbered(number, size=16):
    """Noise, whose first sample is `number`."""
    rgb = np.random.default_rng(number).integers(0, 256, (size, size, 3), np.uint8)
    rgb[0, 0, 0] = number % 256
    return rgb


def camera(seconds, topic="/camera", size=16):
    """One numbered frame at each of these seconds."""
    for second in seconds:
        now = START + second * SECOND
        yield topic, now, image(numbered(second, size), stamp_ns=now)


def write_bag(path, messages, storage="MCAP", compression=None):
    bag = Writer(path, version=8, storage_plugin=StoragePlugin[storage])
    if compression:
        bag.set_compression(compression, CompressionFormat.ZSTD)
    links = {}
    with bag:
        for topic, received_ns, message in messages:
            kind = message.__msgtype__
            if topic not in links:
                links[topic] = bag.add_connection(topic, kind, typestore=TYPES)
            bag.write(links[topic], received_ns, TYPES.serialize_cdr(message, kind))
    return path


def write_video(path, pictures, milliseconds, codec="mpeg4", anticlockwise=0):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=10)
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        if path.suffix != ".avi":
            stream.codec_context.time_base = Fraction(1, 1000)
        if anticlockwise:
            stream.set_display_rotation(anticlockwise)
        for picture, time in zip(pictures, milliseconds, strict=True):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts = time
            frame.time_base = Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
