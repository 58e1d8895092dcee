"""The detector that Posewire uses unless it is given another: BlazePose, with region tracking."""

from posewire_models.detector import blazepose, keypoints
from posewire_models.detector.choosing import PersonChooser
from posewire_models.detector.interface import Detector
from posewire_models.detector.settings import DetectorSettings
from posewire_models.detector.steering import Steering
from posewire_protocol.arrays import Array


def default_detector(settings: DetectorSettings | None = None) -> Detector:
    """A detector for one camera. It costs nothing until its first picture, which loads or downloads the networks."""
    return _BlazePoseDetector(settings or DetectorSettings())


def load_networks(settings: DetectorSettings) -> str:
    """Load or download the networks ahead of the first picture. Returns what runs them, such as "CPU in 8 bits"."""
    return blazepose.shared(settings.folder, settings.eight_bits).provider


class _BlazePoseDetector:
    layout = keypoints.LAYOUT
    has_depth = True

    def __init__(self, settings: DetectorSettings) -> None:
        self._settings = settings
        self.steering = Steering()
        self._chooser: PersonChooser | None = None

    @property
    def spare_detail(self) -> float:
        return self._chooser.spare_detail if self._chooser else 1.0

    @property
    def shot(self) -> int:
        return self._chooser.tracker.shot if self._chooser else 0

    def detect(self, image: Array, elapsed_s: float) -> Array | None:
        if self._chooser is None:
            networks = blazepose.shared(self._settings.folder, self._settings.eight_bits)
            self._chooser = PersonChooser(networks, self._settings, self.steering)
        landmarks = self._chooser.step(image, elapsed_s)
        return None if landmarks is None else landmarks.points
