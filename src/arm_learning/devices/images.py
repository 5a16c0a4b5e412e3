"""Turns ROS's image messages into arrays. cv_bridge is not used, since NumPy 2 breaks it."""

import io
import warnings
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from arm_learning.errors import InputError

#: Rows by columns by red, green and blue, or rows by columns of grey.
Frame = NDArray[Any]

MAX_PIXELS = 40_000_000  # 8K video has 33 million
MAX_COMPRESSED_BYTES = 64 * 2**20

# Bytes a pixel, and the conversion to RGB. ROS names a Bayer pattern by its first two rows, and
# OpenCV by the second row's second and third pixels.
_ENCODINGS: dict[str, tuple[int, int | None]] = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, None),
    "mono16": (2, None),
    "8UC1": (1, None),
    "8UC3": (3, cv2.COLOR_BGR2RGB),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2RGB),
}


class RawImage(Protocol):
    """The fields of sensor_msgs/Image."""

    width: int
    height: int
    step: int
    encoding: str
    is_bigendian: int
    data: Any


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1:
        raise InputError(f"the image is empty: {width}×{height} pixels")
    if width * height > MAX_PIXELS:
        raise InputError(f"the image has {width}×{height} pixels, over the limit of {MAX_PIXELS:,}")


def decode_raw(image: RawImage) -> Frame:
    """The pixels of a sensor_msgs/Image. The result may share the message's memory."""
    width, height, step, encoding = image.width, image.height, image.step, image.encoding
    if encoding not in _ENCODINGS:
        known = ", ".join(_ENCODINGS)
        raise InputError(f"unknown image encoding {encoding[:40]!r}; set the camera to: {known}")
    depth, conversion = _ENCODINGS[encoding]
    check_size(width, height)
    if step < width * depth:
        raise InputError(
            f"the image's step is {step} bytes, but a row of {width} {encoding} pixels "
            f"takes {width * depth}"
        )
    if len(image.data) < step * height:
        raise InputError(
            f"the image buffer is short: {len(image.data)} bytes, "
            f"where {height} rows of {step} need {step * height}"
        )
    if depth == 2 and conversion is not None and width % 2:
        raise InputError(f"a {encoding} image needs an even width, not {width}")
    rows = np.frombuffer(image.data, np.uint8, step * height).reshape(height, step)
    pixels = rows[:, : width * depth].reshape(height, width, depth)
    if conversion is not None:
        return cv2.cvtColor(pixels, conversion)
    if depth == 3:
        return pixels
    high_byte = 0 if image.is_bigendian else -1
    return np.ascontiguousarray(pixels[..., high_byte])


def decode_compressed(data: Any) -> Frame:
    """The pixels of a JPEG or PNG, as in sensor_msgs/CompressedImage.

    Pillow, unlike OpenCV, tells the size before decoding, and refuses a frame that is cut short.
    """
    from PIL import Image

    if len(data) > MAX_COMPRESSED_BYTES:
        limit = MAX_COMPRESSED_BYTES // 2**20
        raise InputError(
            f"the compressed image has {len(data)} bytes, over the limit of {limit} MiB"
        )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our limit is lower
            picture = Image.open(io.BytesIO(data), formats=("JPEG", "PNG"))
        check_size(*picture.size)
        picture.load()  # older NumPy would swallow its errors
        if picture.mode.startswith("I"):  # 16-bit grey
            return (np.asarray(picture) >> 8).astype(np.uint8)
        return np.asarray(picture if picture.mode in ("L", "RGB") else picture.convert("RGB"))
    except InputError:
        raise
    except Image.UnidentifiedImageError as error:
        raise InputError("the compressed image is neither a JPEG nor a PNG") from error
    except Exception as error:  # on a damaged file, Pillow raises even TypeError
        raise InputError(f"the compressed image cannot be read: {error!r}") from error
