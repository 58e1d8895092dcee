"""Stand-ins for IP cameras, on loopback: Motion JPEG over HTTP, and H.264 over RTSP (RFC 2326 and RFC 6184)."""

import base64
import re
import struct
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from socketserver import StreamRequestHandler, ThreadingTCPServer

import av
import cv2

LOGIN = "ada:s3cret"
_RTP_CLOCK_HZ = 90_000
_LARGEST_PAYLOAD = 1400
_SDP = b"v=0\r\ns=Camera\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"


class _Camera(StreamRequestHandler):
    """It has its video at /live, for those who log in."""

    def handle(self):
        with suppress(ConnectionError):
            while request := b"".join(iter(lambda: self.rfile.readline().strip(b"\r\n") + b"\n", b"\n")).decode():
                method, target, version = request.splitlines()[0].split()
                sequence = re.findall(r"CSeq: \d+", request)
                if base64.b64encode(LOGIN.encode()).decode() not in request:
                    self._answer(f"{version} 401 Unauthorized", *sequence, 'WWW-Authenticate: Basic realm="Camera"')
                elif "/live" not in target:
                    self._answer(f"{version} 404 Not Found", *sequence)
                elif method == "GET":
                    return self._send_jpegs()
                else:
                    transport = "Transport: RTP/AVP/TCP;unicast;interleaved=0-1"
                    body = _SDP if method == "DESCRIBE" else b""
                    self._answer(f"{version} 200 OK", *sequence, "Session: 1", transport, body=body)
                    if method == "PLAY":
                        return self._send_h264()

    def _answer(self, *lines, body=b""):
        self.wfile.write("\r\n".join([*lines, f"Content-Length: {len(body)}", "", ""]).encode() + body)

    def _pictures(self):
        for picture in self.server.pictures:
            yield picture
            time.sleep(1 / self.server.fps)

    def _send_jpegs(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=next\r\n\r\n")
        for picture in self._pictures():
            self._answer("--next", "Content-Type: image/jpeg", body=cv2.imencode(".jpg", picture)[1].tobytes())
            self.wfile.write(b"\r\n")

    def _send_h264(self):
        encoder = av.CodecContext.create("libx264", "w")
        encoder.height, encoder.width = self.server.pictures[0].shape[:2]
        encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, self.server.fps)
        encoder.options = {"tune": "zerolatency", "preset": "ultrafast"}
        sent = 0
        for number, picture in enumerate(self._pictures()):
            frame = av.VideoFrame.from_ndarray(picture, "bgr24")
            frame.pts = number
            units = re.split(b"\0?\0\0\1", b"".join(map(bytes, encoder.encode(frame))))[1:]
            payloads = [payload for unit in units for payload in _fragments(unit)]
            for index, payload in enumerate(payloads, 1):
                marker = 0x80 * (index == len(payloads))
                header = struct.pack(">BBHII", 0x80, 96 | marker, sent, number * _RTP_CLOCK_HZ // self.server.fps, 1)
                self.wfile.write(struct.pack(">cBH", b"$", 0, len(header + payload)) + header + payload)
                sent += 1


def _fragments(unit):
    """A NAL unit whole, or as FU-A packets."""
    if len(unit) <= _LARGEST_PAYLOAD:
        return [unit]
    starts = range(1, len(unit), _LARGEST_PAYLOAD)
    return [
        bytes([unit[0] & 0xE0 | 28, unit[0] & 0x1F | 0x80 * (start == 1) | 0x40 * (start == starts[-1])])
        + unit[start : start + _LARGEST_PAYLOAD]
        for start in starts
    ]


@contextmanager
def ip_camera(pictures, fps):
    """Gives its host and port. It plays the pictures once for each client, in either protocol, and then hangs up."""
    with ThreadingTCPServer(("127.0.0.1", 0), _Camera) as server:
        server.pictures, server.fps, server.daemon_threads = pictures, fps, True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
