"""The tracker that the socket, the command line and Python programs all drive."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike
from pydantic import BaseModel, ValidationError

from posewire.tracking.clips import ObservedClip
from posewire.tracking.image_observer import ImageObserver
from posewire.tracking.observation import Observations, checked_rows, observe, up_from
from posewire.tracking.person import Person, Stages
from posewire.tracking.pose import Pose
from posewire.tracking.views import cameras as views
from posewire.tracking.views.status import CameraStatus
from posewire.tracking.views.takes import track_take
from posewire_models import lifter
from posewire_models.detector.default import default_detector
from posewire_models.detector.interface import Detector
from posewire_models.detector.settings import DetectorSettings
from posewire_models.detector.steering import Steering
from posewire_protocol.arrays import Array
from posewire_protocol.devices import checked_devices
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import layout_name
from posewire_protocol.messages import FocalLength, PersonHeight, describe

MOST_CAMERAS = views.MOST_CAMERAS


class _Measurements(BaseModel):
    focal_px: FocalLength | None = None
    height_m: PersonHeight | None = None


def _check(**measurements: float | None) -> None:
    try:
        _Measurements(**measurements)
    except ValidationError as error:
        raise InputError(f"{describe(error)} (focal length is in pixels, and height in metres)") from None


@dataclass
class _CameraOptions:
    focal_px: float | None
    detector: Detector | None = None
    image_observer: ImageObserver | None = None  # from its first picture on


class Tracker:
    """Follows one person through a camera's frames, in order. It never needs a later frame.

    For up to four cameras, give each frame's `camera` a name, and the frames in the order in which they arrive. Each
    camera keeps its own clock. They are calibrated from the person's movement, and a camera counts once it agrees.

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
        self.focal_px = focal_px
        self.person = Person(lifter.shared(model), height_m, stages or Stages())
        self.views = views.Cameras(self.person)
        self._detector = detector
        self._detector_settings = DetectorSettings(folder=None if detector_dir is None else Path(detector_dir))
        self._options: dict[str, _CameraOptions] = {}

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

    def add_camera(self, name: str, focal_px: float | None = None, *, detector: Detector | None = None) -> None:
        """Give a camera its own focal length or detector. Without this, it joins with its first frame."""
        _check(focal_px=focal_px)
        self.views.join(name)
        self._options[name] = _CameraOptions(focal_px or self.focal_px, detector)

    def remove_camera(self, name: str) -> None:
        self.views.leave(name)
        self._options.pop(name, None)

    def cameras(self) -> list[CameraStatus]:
        """Where each camera stands, and whether it is in use, in the order in which they joined."""
        return self.views.statuses()

    def track_image(self, image: Array, t: float, *, gravity: ArrayLike | None = None, camera: str = "") -> Pose:
        """The pose in a uint8 BGR picture (height, width, 3), as OpenCV gives it, taken at `t` seconds.

        `gravity` points down, in the picture's axes: x right, y down, z ahead.
        """
        return self.track(self.observe_image(image, t, gravity=gravity, camera=camera), camera)

    def track_keypoints(
        self,
        points: ArrayLike,
        t: float,
        *,
        layout: str,
        size: tuple[int, int],
        gravity: ArrayLike | None = None,
        camera: str = "",
    ) -> Pose:
        """The pose behind rows of x, y and confidence, in pixels of a picture of `size` (width, height)."""
        observation = self.observe_keypoints(points, t, layout=layout, size=size, gravity=gravity, camera=camera)
        return self.track(observation, camera)

    def track_views(self, clips: Sequence[Sequence[Observations]], *, offline: bool = False) -> list[Pose]:
        """One recorded take from several cameras, which may start up to ten seconds apart. Use a new tracker.

        Each clip is what `observe_image` or `observe_keypoints` gave for one camera's frames. There is a pose for each
        frame of the first. With `offline`, later frames are used too.
        """
        if not clips or not all(len(clip) for clip in clips):
            raise InputError("a take needs at least one view, and each view at least one frame")
        first, *others = (Observations.concatenate(clip) for clip in clips)
        names = [f"view {number + 1}" for number in range(len(clips))]
        return track_take(self.person, ObservedClip(first), others, names, is_offline=offline)

    def add_devices(
        self, t: float, head: ArrayLike, left: ArrayLike | None = None, right: ArrayLike | None = None
    ) -> None:
        """Where a headset and its controllers were at `t`, on the frames' clock to within about 0.2 s.

        Each is x, y, z and a quaternion in WebXR's `local-floor` space, and poses are in that space from now on.
        """
        self.add_checked_devices(t, checked_devices(t, head, left, right))

    def add_checked_devices(self, t: float, rows: Array) -> None:
        """The same, as `posewire_protocol.devices.checked_devices` gives them."""
        self.person.start_fusion().history.add(t, rows)

    def recentre(self, *, floor_is_known: bool = True) -> None:
        """The headset's space has moved, so find the camera in it again.

        If its floor may not be at Y = 0, that is found too. Poses keep theirs at 0, and give the other as `floor_m`.
        """
        self.person.start_fusion().recentre(floor_is_known)

    def devices_at(self, t: float) -> Array | None:
        """The headset and controllers (3, 7) at `t` on their clock, if they were heard from around then."""
        return self.person.fusion.history.rows_at(t) if self.person.fusion else None

    def observe_image(
        self, image: Array, t: float, *, gravity: ArrayLike | None = None, camera: str = ""
    ) -> Observations:
        """The first half of `track_image`: find the person's keypoints, as a batch of one observation."""
        observer = self._image_observer(camera)
        observer.steering.set_devices(self.devices_at(t))
        if self.views.rig:
            observers = ((name, options.image_observer) for name, options in self._options.items())
            self.steer({name: own.steering for name, own in observers if own})
        return observer.observe(image, t, gravity)

    def follow(self, x: float, y: float, *, camera: str = "") -> None:
        """Follow whoever is at this place in the next pictures: from 0 to 1 across and down."""
        self._image_observer(camera).steering.tap(x, y)

    def steer(self, steerings: Mapping[str, Steering]) -> None:
        """Have cameras that follow different people try others. Call it often, if you observe pictures yourself."""
        for name in self.views.take_strays():
            stray = steerings.get(name)
            if stray is None:
                continue
            if stray.is_sure:  # so it is the others that follow the wrong person
                for other, steering in steerings.items():
                    if other != name:
                        steering.try_another()
            else:
                stray.try_another()

    def observe_keypoints(
        self,
        points: ArrayLike,
        t: float,
        *,
        layout: str,
        size: tuple[int, int],
        gravity: ArrayLike | None = None,
        camera: str = "",
    ) -> Observations:
        """The first half of `track_keypoints`."""
        layout = layout_name(layout)
        up = up_from(gravity)
        if len(size) != 2 or not min(size) >= 1:
            raise InputError(f"size must be the picture's width and height in pixels, not {size}")
        focal_px = self._options[camera].focal_px if camera in self._options else self.focal_px
        observation = observe(t, size, layout, checked_rows(points, layout)[None], focal_px)
        observation.set_up(0, up)
        return observation

    def track(self, observation: Observations, camera: str = "") -> Pose:
        """The second half."""
        return views.track((self.views,), (camera,), observation)[0]

    def _image_observer(self, camera: str) -> ImageObserver:
        options = self._options.setdefault(camera, _CameraOptions(self.focal_px))
        if options.image_observer is None:
            detector = options.detector or self._detector or default_detector(self._detector_settings)
            if any(other.image_observer and other.detector is detector for other in self._options.values()):
                raise InputError(f"a detector follows one camera's pictures; give {camera!r} its own, with add_camera")
            options.detector = detector
            options.image_observer = ImageObserver(detector, options.focal_px)
        return options.image_observer


def track_together(
    trackers: Sequence[Tracker], observations: Observations, cameras: Sequence[str] | None = None
) -> list[Pose]:
    """As each tracker's `track` on its row of `observations` and of `cameras`, at a fraction of the cost."""
    return views.track([tracker.views for tracker in trackers], cameras or [""] * len(trackers), observations)
