"""Small videos, written as cameras, browsers and editors write them."""

from contextlib import contextmanager
from fractions import Fraction

import av
import numpy as np

FPS = 30


def encode(path, images, codec="h264", *, pixel_aspect=1, rotation=0, sound_s=0, fps=FPS):
    """An MP4 has its index first, so that it still opens when it is cut off."""
    with _created(path) as container:
        height, width = images[0].shape[:2]
        stream = container.add_stream(codec, fps, width=width, height=height)
        stream.codec_context.options = {"preset": "ultrafast"} if codec == "h264" else {}
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_aspect)
        if rotation:
            stream.set_display_rotation(rotation)
        sound = container.add_stream("pcm_s16le", 8000, layout="mono") if sound_s else None
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        container.mux(stream.encode(None))
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_s), np.int16), layout="mono")
            silence.sample_rate = 8000
            container.mux(sound.encode(silence))
    return path


def encode_in_parts(path, parts, codec="h264"):
    """Each list of pictures has a size of its own, as when a phone is turned while a browser records."""
    with _created(path) as container:
        height, width = parts[0][0].shape[:2]
        stream = container.add_stream(codec, FPS, width=width, height=height)
        number = 0
        for images in parts:
            encoder = av.CodecContext.create(codec, "w")
            encoder.height, encoder.width = images[0].shape[:2]
            encoder.pix_fmt = "yuv420p"
            encoder.time_base = Fraction(1, FPS)
            encoder.options = {"preset": "ultrafast", "tune": "zerolatency"} if codec == "h264" else {}
            for frame in [*(av.VideoFrame.from_ndarray(image, format="bgr24") for image in images), None]:
                for packet in encoder.encode(frame):
                    packet.stream = stream
                    packet.pts = packet.dts = number
                    container.mux(packet)
                    number += 1
    return path


@contextmanager
def _created(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options={"movflags": "faststart"} if path.suffix in (".mp4", ".mov") else {}) as file:
        yield file


def cut_off(path, fraction):
    """Drop this fraction of the file's bytes from its end."""
    content = path.read_bytes()
    path.write_bytes(content[: round(len(content) * (1 - fraction))])
    return path
