"""Foxglove's own image schemas, in protobuf or JSON, as ROS 2 would have sent them."""

import json
from base64 import b64decode
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from mcap_protobuf.decoder import DecoderFactory

from frameblend_ros.camera.images import COMPRESSED_IMAGE, IMAGE
from frameblend_ros.camera.sampler import SECOND
from frameblend_ros.recordings.messages import standard_image

STANDARD_TYPES = {
    "foxglove.RawImage": IMAGE,
    "foxglove.CompressedImage": COMPRESSED_IMAGE,
    "foxglove.CompressedVideo": COMPRESSED_IMAGE,
}


class Foxglove:
    """For one file, since it remembers schemas by their numbers."""

    def __init__(self) -> None:
        self._protobuf = DecoderFactory()

    def to_cdr(self, data: bytes, encoding: str, schema: Any) -> bytes:
        """A message that cannot be converted comes back empty, and is skipped as broken."""
        with suppress(Exception):
            if decode := self._protobuf.decoder_for(encoding, schema):
                picture = decode(data)
                return standard_image(picture, picture.timestamp.ToNanoseconds())
            fields = {"frame_id": "", "timestamp": {"sec": 0, "nsec": 0}} | json.loads(data)
            stamp_ns = fields["timestamp"]["sec"] * SECOND + fields["timestamp"]["nsec"]
            picture = SimpleNamespace(**fields | {"data": b64decode(fields["data"])})
            return standard_image(picture, stamp_ns)
        return b""
