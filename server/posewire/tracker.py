"""The tracker that the socket, the command line and Python programs all drive."""

from collections.abc import Sequence
from pathlib import Path

from numpy.typing import ArrayLike
from pydantic import BaseModel, ValidationError

from posewire.tracking import pipeline
from posewire.tracking.headset.fusion import Fusion
from posewire.tracking.image_observer import ImageObserver
from posewire.tracking.observation import Observations, checked_rows, observe, up_from
from posewire.tracking.person import Person, Stages
from posewire.tracking.pose import Pose
from posewire_models import lifter
from posewire_models.detector.default import default_detector
from posewire_models.detector.interface import Detector
from posewire_models.detector.settings import DetectorSettings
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
    and `height_m` to about 1.70. The default detector is loaded, or downloaded, with the first picture; `detector_dir`
    names a folder to take it from instead, and `detector` replaces it. Use a tracker from one thread at a time.
    """

    def __init__(
        self,
        *,
        model: str = lifter.DEFAULT_MODEL,
        focal_px: float | None = None,
        height_m: float | None = None,
        detector_dir: Path | None = None,
        detector: Detector | None = None,
        stages: Stages | None = None,
    ) -> None:
        _check(focal_px=focal_px, height_m=height_m)
        if detector is not None and detector_dir is not None:
            raise InputError("detector_dir is the default detector's folder; give it or a detector, not both")
        if detector is None:
            detector = default_detector(DetectorSettings(folder=None if detector_dir is None else Path(detector_dir)))
        self.focal_px = focal_px
        self.person = Person(lifter.shared(model), height_m, stages or Stages())
        self._image_observer = ImageObserver(detector, focal_px)

    @property
    def is_aligned(self) -> bool:
        """Whether the camera has been found in a headset's space."""
        return self.person.fusion is not None and self.person.fusion.alignment.is_settled

    @property
    def measured_height_m(self) -> float | None:
        """The person's height by their headset, once it has been heard from."""
        return self.person.measured_height_m

    def set_height(self, height_m: float | None) -> None:
        """From the next frame on. With None, a headset measures it, or else it is about 1.70 m."""
        _check(height_m=height_m)
        self.person.given_height_m = height_m
        self.person.update_height()

    def track_image(self, image: Array, t: float, *, gravity: ArrayLike | None = None) -> Pose:
        """The pose in a uint8 BGR picture (height, width, 3), as OpenCV gives it, taken at `t` seconds.

        `gravity` points down, in the picture's axes: x right, y down, z ahead.
        """
        return self.track(self.observe_image(image, t, gravity=gravity))

    def track_keypoints(
        self, points: ArrayLike, t: float, *, layout: str, size: tuple[int, int], gravity: ArrayLike | None = None
    ) -> Pose:
        """The pose behind rows of x, y and confidence, in pixels of a picture of `size` (width, height)."""
        layout = layout_name(layout)
        up = up_from(gravity)
        if len(size) != 2 or not min(size) >= 1:
            raise InputError(f"size must be the picture's width and height in pixels, not {size}")
        observation = observe(t, size, layout, checked_rows(points, layout)[None], self.focal_px)
        observation.set_up(0, up)
        return self.track(observation)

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

    def recentre(self, *, floor_is_known: bool = True) -> None:
        """The headset's space has moved, so find the camera in it again.

        If its floor may not be at Y = 0, that is found too. Poses keep theirs at 0, and give the other as `floor_m`.
        """
        self.person.fusion = self.person.fusion or Fusion()
        self.person.fusion.recentre(floor_is_known)

    def observe_image(self, image: Array, t: float, *, gravity: ArrayLike | None = None) -> Observations:
        """The first half of `track_image`: find the person's keypoints, as a batch of one observation."""
        return self._image_observer.observe(image, t, gravity)

    def track(self, observation: Observations) -> Pose:
        """The second half."""
        return pipeline.track((self.person,), observation)[0]


def track_together(trackers: Sequence[Tracker], observations: Observations) -> list[Pose]:
    """As each tracker's `track` on its row of `observations`, at a fraction of the cost."""
    return pipeline.track([tracker.person for tracker in trackers], observations)
