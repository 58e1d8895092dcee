"""What `/metrics` tells Prometheus. Nothing here names a room or a device."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

ROOMS = Gauge("posewire_rooms", "Rooms that are open")
CAMERAS = Gauge("posewire_cameras", "Cameras that are connected")
VIEWERS = Gauge("posewire_viewers", "Viewers that are connected, headsets included")
OVERLOADED = Gauge("posewire_overloaded", "1 while new rooms are refused for want of CPU")
DROPPED = Counter("posewire_dropped_frames", "Frames that a newer one replaced before their turn")
ERRORS = Counter("posewire_errors", "Errors sent on sockets", ["code"])
BATCH = Histogram("posewire_batch_rooms", "Rooms tracked in one call", buckets=(1, 2, 4, 8, 16, 32, 64))
LATENCY = Histogram(
    "posewire_latency_seconds",
    "From a frame's arrival to its pose",
    buckets=(0.001, 0.002, 0.004, 0.008, 0.016, 0.033, 0.066, 0.125, 0.25, 0.5),
)
