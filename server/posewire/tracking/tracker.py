"""The tracker that the socket, the command line and Python programs all drive."""

from collections.abc import Sequence
from pathlib import Path

from numpy.typing import ArrayLike
from pydantic import BaseModel, ValidationError

from posewire.tracking import person, physique
from posewire.tracking.headset.fusion import Fusion
from posewire.tracking.observation import checked_rows, observe, up_from
from posewire.tracking.pose import Pose
from posewire.tracking.watcher import Watcher
from posewire_models import lifter
from posewire_protocol.arrays import Array
from posewire_protocol.devices import checked_devices
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import layout_name
from posewire_protocol.messages import FocalLength, PersonHeight, describe


class _Measurements(BaseModel):
    focal_px: FocalLength | None = None
    height_m: PersonHeight | None = None


def _check(**measurements: float | None) -> None:
    try:
        _Measurements(**measurements)
    except ValidationError as error:
        raise InputError(f"{describe(error)} (focal length is in pixels, and height in metres)") from None


class Tracker:
    """Follows one person through one camera's frames, in order. It never needs a later frame.

    `model` is "refiner", "ensemble", or a folder written by `posewire train`. `focal_px` defaults to a typical phone's,
    and `height_m` to about 1.70. The detector is loaded, or downloaded, with the first picture; `detector_dir` names a
    folder to take it from instead. Use a tracker from one thread at a time.
    """

    def __init__(
        self,
        *,
        model: str = lifter.DEFAULT_MODEL,
        focal_px: float | None = None,
        height_m: float | None = None,
        detector_dir: Path | None = None,
    ) -> None:
        _check(focal_px=focal_px, height_m=height_m)
        self.focal_px, self.person = focal_px, person.Person(lifter.shared(model), height_m)
        self._watcher = Watcher(focal_px, None if detector_dir is None else Path(detector_dir))

    @property
    def is_aligned(self) -> bool:
        """Whether the camera has been found in a headset's space."""
        return self.person.fusion is not None and self.person.fusion.alignment.is_settled

    def set_height(self, height_m: float | None) -> None:
        """From the next frame on."""
        _check(height_m=height_m)
        self.person.height_m = height_m
        physique.set_height(self.person.state, height_m)

    def track_image(self, image: Array, t: float, *, gravity: ArrayLike | None = None) -> Pose:
        """The pose in a uint8 BGR picture (height, width, 3), as OpenCV gives it, taken at `t` seconds.

        `gravity` points down, in the picture's axes: x right, y down, z ahead.
        """
        return self.track(self.observe_image(image, t, gravity=gravity))

    def track_keypoints(
        self, points: ArrayLike, t: float, *, layout: str, size: tuple[int, int], gravity: ArrayLike | None = None
    ) -> Pose:
        """The pose behind rows of x, y and confidence, in pixels of a picture of `size` (width, height)."""
        layout, up = layout_name(layout), None if gravity is None else up_from(gravity)
        if len(size) != 2 or not min(size) >= 1:
            raise InputError(f"size must be the picture's width and height in pixels, not {size}")
        return self.track(observe(t, size, layout, checked_rows(points, layout)[None], self.focal_px, up))

    def add_devices(
        self, t: float, head: ArrayLike, left: ArrayLike | None = None, right: ArrayLike | None = None
    ) -> None:
        """Where a headset and its controllers were at `t`, on the frames' clock to within about 0.2 s.

        Each is x, y, z and a quaternion in WebXR's `local-floor` space, and poses are in that space from now on.
        """
        self.add_checked_devices(t, checked_devices(t, head, left, right))

    def add_checked_devices(self, t: float, rows: Array) -> None:
        """The same, as `posewire_protocol.devices.checked_devices` gives them."""
        self.person.fusion = self.person.fusion or Fusion()
        self.person.fusion.history.add(t, rows)

    def recentre(self) -> None:
        """The headset's space has moved, so find the camera in it again."""
        if self.person.fusion:
            self.person.fusion.recentre()

    def observe_image(self, image: Array, t: float, *, gravity: ArrayLike | None = None) -> Array:
        """The first half of `track_image`: find the person's keypoints, as an array of one observation."""
        return self._watcher.observe(image, t, gravity)

    def forget_camera(self) -> None:
        """The next observation is from another camera."""
        self.person.state["aspect"] = 0

    def track(self, seen: Array) -> Pose:
        """The second half."""
        return person.step((self.person,), seen)[0]


def track_together(trackers: Sequence[Tracker], seen: Array) -> list[Pose]:
    """As each tracker's `track` on its row of `seen`, at a fraction of the cost. They must all have the same model."""
    return person.step([tracker.person for tracker in trackers], seen)
