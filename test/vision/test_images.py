"""The image reader: every encoding, bad input, limits and fuzzing."""

import io
import struct
import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

cv2 = pytest.importorskip("cv2")
from PIL import Image  # noqa: E402

from arm_learning import InputError  # noqa: E402
from arm_learning.devices import images  # noqa: E402

ORANGE = np.full((6, 8, 3), (220, 120, 40), np.uint8)
ORANGE_YUV = (137, 78, 178)  # by BT.601


def message(pixels, encoding, padding=0, **changes):
    rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), [(0, 0), (0, padding)])
    fields = {"height": len(pixels), "width": pixels.shape[1], "step": rows.shape[1]}
    fields |= {"encoding": encoding, "is_bigendian": 0, "data": rows.tobytes()}
    return SimpleNamespace(**fields | changes)


def orange_as(encoding):
    y, u, v = ORANGE_YUV
    if encoding.startswith("bayer"):
        tile = [ORANGE[0, 0, "rgb".index(letter)] for letter in encoding[6:10]]
        return np.tile(np.reshape(tile, (2, 2)), (3, 4))
    if encoding in ("yuv422_yuy2", "yuyv", "yuv422", "uyvy"):
        pair = [[y, u], [y, v]] if encoding in ("yuv422_yuy2", "yuyv") else [[u, y], [v, y]]
        return np.tile(np.array(pair, np.uint8), (6, 4, 1))
    order = "bgr" if encoding == "8UC3" else encoding[:-1]
    return np.dstack([ORANGE[..., "rgba".index(letter) % 3] for letter in order])


def compressed(pixels, kind):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


COLOUR_ENCODINGS = ["rgb8", "bgr8", "rgba8", "bgra8", "8UC3", "yuv422_yuy2", "yuyv", "yuv422"]
COLOUR_ENCODINGS += ["uyvy", "bayer_rggb8", "bayer_bggr8", "bayer_gbrg8", "bayer_grbg8"]


@pytest.mark.parametrize("padding", [0, 1, 13])
@pytest.mark.parametrize("encoding", COLOUR_ENCODINGS)
def test_colour_encodings_give_rgb(encoding, padding):
    frame = images.decode_raw(message(orange_as(encoding), encoding, padding))
    assert frame.shape == ORANGE.shape
    assert np.abs(frame.astype(int) - ORANGE).max() <= 2


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 7))
def test_pixels_keep_their_places(width, height, padding):
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    grey = pixels[..., 0].copy()
    assert np.array_equal(images.decode_raw(message(pixels, "rgb8", padding)), pixels)
    assert np.array_equal(images.decode_raw(message(grey, "mono8", padding)), grey)
    for big, kind in enumerate(("<u2", ">u2")):
        deep = message((grey.astype(int) * 256 + 7).astype(kind), "mono16", is_bigendian=big)
        assert np.array_equal(images.decode_raw(deep), grey)


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"encoding": "32FC1"}, "unknown image encoding '32FC1'.*rgb8"),
        ({"data": bytes(100)}, "short: 100 bytes.*need 144"),
        ({"step": 8}, "step is 8"),
        ({"width": 0}, "empty"),
        ({"width": 7, "encoding": "yuv422_yuy2"}, "even width"),
        ({"width": 2**31, "height": 2**31}, "over the limit"),
    ],
)
def test_bad_raw_images_are_named(changes, cause):
    with pytest.raises(InputError, match=cause):
        images.decode_raw(SimpleNamespace(**vars(message(ORANGE, "rgb8")) | changes))


@pytest.mark.parametrize("kind", [".jpg", ".png"])
def test_compressed_images_as_image_transport_writes_them(kind):
    data = cv2.imencode(kind, ORANGE[..., ::-1].copy())[1].tobytes()
    assert np.abs(images.decode_compressed(data).astype(int) - ORANGE).max() <= 3


def test_grey_deep_and_transparent_pngs():
    grey = np.arange(48, dtype=np.uint8).reshape(6, 8)
    deep = cv2.imencode(".png", grey.astype(np.uint16) * 257)[1].tobytes()
    assert np.array_equal(images.decode_compressed(compressed(grey, "PNG")), grey)
    assert np.array_equal(images.decode_compressed(deep), grey)
    assert np.array_equal(images.decode_compressed(compressed(orange_as("rgba8"), "PNG")), ORANGE)


def test_bad_compressed_images_are_named():
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    for data, cause in [
        (b"", "neither a JPEG nor a PNG"),
        (compressed(noise, "TIFF"), "neither a JPEG nor a PNG"),
        (compressed(noise, "JPEG")[:-500], "truncated"),
        (bytes(images.MAX_COMPRESSED_BYTES + 1), "over the limit"),
    ]:
        with pytest.raises(InputError, match=cause):
            images.decode_compressed(data)


def test_a_png_that_has_lost_its_palette_does_not_crash():
    file = io.BytesIO()
    Image.fromarray(ORANGE).convert("P").save(file, "PNG", transparency=1)
    png = file.getvalue()
    without = png[: png.index(b"PLTE") - 4] + png[png.index(b"tRNS") - 4 :]
    assert_frame_or_refusal(images.decode_compressed, without)


@pytest.mark.parametrize("side", [7000, 12_000, 60_000])
def test_a_huge_picture_is_refused_from_its_header(side):
    png = compressed(ORANGE, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    with pytest.raises(InputError, match="limit"):
        images.decode_compressed(
            png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
        )


def assert_frame_or_refusal(decode, source):
    try:
        frame = decode(source)
    except InputError:
        return
    assert frame.dtype == np.uint8 and frame.size and frame.shape[2:] in ((), (3,))


SIZES = st.integers(0, 6) | st.integers(0, 2**32 - 1)


@settings(max_examples=600)
@given(
    st.builds(
        SimpleNamespace,
        width=st.integers(0, 4) | SIZES,
        height=st.integers(0, 3) | SIZES,
        step=st.integers(8, 20) | SIZES,
        encoding=st.sampled_from([*COLOUR_ENCODINGS, "mono8", "mono16", "", "nv21"]),
        is_bigendian=st.integers(0, 255),
        data=st.binary(min_size=60, max_size=80) | st.binary(max_size=9),
    )
)
def test_fuzzed_raw_images(image):
    assert_frame_or_refusal(images.decode_raw, image)


@settings(max_examples=400)
@given(
    st.sampled_from(["JPEG", "PNG"]),
    st.dictionaries(st.integers(0, 999), st.integers(0, 255), max_size=5),
    st.none() | st.integers(0, 700),
)
def test_fuzzed_compressed_images(kind, damage, length):
    data = bytearray(compressed(ORANGE, kind))
    for place, byte in damage.items():
        data[place % len(data)] = byte
    assert_frame_or_refusal(images.decode_compressed, data[:length])
