"""Region tracking: find one person, then let each picture's landmarks give the crop to read in the next.

Searching a whole picture costs several times as much as reading a crop, so it is done only while the person is lost,
or seems to have been exchanged for somebody else. A colour histogram of their clothes says who is who.
"""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from posewire_models.detector import cuts, framing, optical_flow, search
from posewire_models.detector.appearance import colour_histogram, similarity
from posewire_models.detector.blazepose import LANDMARK_SIZE, WHOLE_WIDTH, BlazePose, Landmarks
from posewire_models.detector.crop import Crop
from posewire_models.detector.keypoints import FACE, TRUNK
from posewire_models.detector.occlusion import Occlusion
from posewire_models.detector.settings import DetectorSettings
from posewire_protocol.arrays import Array

# Is it a person? Bottles reach a presence of 0.99, but a heat map score of only 0.65.
_LEAST_PRESENCE = 0.5
_SCORE_TO_KEEP = 0.3
_SCORE_TO_REGAIN = 0.6  # for somebody who was lost a moment ago; it also outweighs a low presence
_SCORE_TO_ACQUIRE = 0.7

# Is it the same person?
SIMILAR = 0.6  # of histograms, to stay with somebody
SURELY_SIMILAR = 0.72  # to learn their colours and place
_HISTOGRAM_MEMORY_S = 1.5
_RETRY_S = 0.3  # for this long, read the crop in which a lost person last was
_RESERVED_S = 1.0  # and for this long, let nobody who looks different take their place
_PASSING_S = 3.0  # or for this long, if they are nearer and may be hiding them
NEARER = 1.3  # times as large in the picture; people's own sizes differ by less
_DOUBT_S = 4.0  # after following somebody who looks different for this long, believe that the light has changed

# Distances are in sides of a crop, which are about 2.3 m.
_OFF_CENTRE = 0.15  # further than this from a crop's middle, a person is read badly
_CROP_NOISE = 0.04
_SAME_PLACE = 0.3  # from one picture to the next
_TOP_SPEED = 1.0  # of the hips, in sides a second
_SEARCH_RADIUS = 0.5  # around the place where somebody was lost, which then grows at the top speed
_WIDTH_MARGIN = 0.04  # beside the person, in a narrow crop
_LIMB_SPEED = 1.5  # in sides a second, which widens that margin

_SEARCH_EVERY_S = 0.09  # an empty room costs a search this often, not one a picture
_CHECK_EVERY_S = 0.7  # while somebody is being followed, searches are rarer
_LONGEST_FLOW_STEP_S = 0.045  # at 24 pictures a second and more, every other one may do without the network
_ASPECT_TOLERANCE = 0.02  # a resized picture's sides are rounded
_GREY = (128, 128, 128)
_PAINT_WIDTH = 0.05  # of the line around somebody who is painted out, in sides


class RegionTracker:
    """Follows one person through one camera's pictures."""

    def __init__(self, networks: BlazePose, settings: DetectorSettings | None = None) -> None:
        self._networks = networks
        self._settings = settings or DetectorSettings()
        self._shape: tuple[int, int] | None = None  # the last picture's height and width
        self._thumbnail: Array | None = None  # of the last picture, while there is somebody to forget at a cut
        self.shot = 0  # how many cuts there have been
        self.is_newly_found = False  # the last picture's person was taken up in it, and not followed into it

        self._crop: Crop | None = None  # to read in the next picture
        self._half_width = WHOLE_WIDTH  # of that crop, which the person took up in the last picture
        self._confirmed_crop: Crop | None = None  # where the person was last recognised for sure
        self.histogram: Array | None = None  # of the person's clothes
        self._occlusion = Occlusion()

        self._since_found_s = math.inf
        self._since_recognised_s = math.inf
        self._since_bystander_s = math.inf  # since the network jumped to somebody else, who was painted out
        self._since_search_s = math.inf
        self._searches = 0

        self._flow_source: Landmarks | None = None  # the last picture's, if the network read them
        self._skipped_s = 0.0  # time that optical flow has covered since the network last ran

    @property
    def spare_detail(self) -> float:
        """The last picture's pixels for each one of the crop that is read from it, while somebody is being followed."""
        return self._crop.side / LANDMARK_SIZE if self._crop and self._since_found_s == 0 else 0.0

    @property
    def has_used_flow(self) -> bool:
        """Whether the last picture did without the networks."""
        return self._skipped_s > 0

    def step(self, image: Array, elapsed_s: float) -> Landmarks | None:
        """The person in the next BGR picture, or None when they are not in it. Hidden points have a visibility of 0."""
        self._fit_to_picture(*image.shape[:2])
        self.is_newly_found = False
        if landmarks := self._by_optical_flow(image, elapsed_s):
            self._flow_source = None
            self._skipped_s = elapsed_s
        else:
            landmarks = self._by_networks(image, elapsed_s + self._skipped_s)
            self._flow_source = landmarks
            self._skipped_s = 0.0
        return landmarks

    def take_up(self, image: Array, landmarks: Landmarks) -> None:
        """Follow somebody else, who was read from the last picture. Their hidden points get a visibility of 0."""
        self._start_afresh()
        self._keep(image, landmarks, colour_histogram(image, landmarks.points), elapsed_s=0)
        self._flow_source = None
        self._since_bystander_s = 0

    def read_anybody(self, image: Array, crop: Crop, is_guess: bool) -> Landmarks | None:
        """Whoever is surely in the crop. It does not change who is followed."""
        return self._read(image, crop, _SCORE_TO_ACQUIRE if is_guess else _SCORE_TO_REGAIN, is_guess)

    def _fit_to_picture(self, height: int, width: int) -> None:
        """A picture that has only grown or shrunk keeps its person. In one that has turned, look for them afresh."""
        old_height, old_width = self._shape or (height, width)
        self._shape = (height, width)
        if self._shape == (old_height, old_width):
            return
        self._flow_source = None
        factor = width / old_width
        if abs(factor * old_height / height - 1) < _ASPECT_TOLERANCE:
            self._crop = self._crop and self._crop.scaled(factor)
            self._confirmed_crop = self._confirmed_crop and self._confirmed_crop.scaled(factor)
        else:
            self._start_afresh()

    def _start_afresh(self) -> None:
        """Search at once, and take whoever is there."""
        self._crop = None
        self._confirmed_crop = None
        self._thumbnail = None
        self._since_found_s = math.inf
        self._since_search_s = math.inf

    def _by_optical_flow(self, image: Array, elapsed_s: float) -> Landmarks | None:
        if self._settings.optical_flow and self._flow_source and elapsed_s < _LONGEST_FLOW_STEP_S:
            return optical_flow.propagate(self._flow_source, image)
        return None

    def _by_networks(self, image: Array, elapsed_s: float) -> Landmarks | None:
        landmarks = None
        if self._crop and self._since_found_s <= _RETRY_S:
            landmarks = self._follow(image, self._crop, elapsed_s)
        histogram = colour_histogram(image, landmarks.points) if landmarks else None
        if not self._is_recognised(histogram) and self._is_cut(image):
            self._start_afresh()
            self.shot += 1
            landmarks = None

        self._half_width = WHOLE_WIDTH
        self._since_found_s += elapsed_s
        self._since_recognised_s += elapsed_s
        self._since_bystander_s += elapsed_s
        self._since_search_s += elapsed_s

        if self._is_time_to_search(landmarks, histogram):
            self._since_search_s = 0
            if found := self._search(image, is_lost=landmarks is None):
                landmarks = found
                histogram = colour_histogram(image, found.points)
        if landmarks and histogram is not None:
            self._keep(image, landmarks, histogram, elapsed_s)
        if self._since_found_s <= _RESERVED_S:
            self._thumbnail = cuts.thumbnail(image)
        else:
            self._thumbnail = None
        return landmarks

    def _keep(self, image: Array, landmarks: Landmarks, histogram: Array, elapsed_s: float) -> None:
        self.is_newly_found = self._since_found_s > _RESERVED_S
        self._remember(landmarks, histogram, elapsed_s)
        hidden = self._occlusion.hidden_points(landmarks, framing.framing_of(landmarks, image), elapsed_s)
        landmarks.points[hidden, 2] = 0

    def _is_cut(self, image: Array) -> bool:
        return self._thumbnail is not None and cuts.is_cut(self._thumbnail, cuts.thumbnail(image))

    def _follow(self, image: Array, crop: Crop, elapsed_s: float) -> Landmarks | None:
        """Read the crop. If the network jumps to somebody else in it, paint them out and read it once more."""
        half_width = WHOLE_WIDTH
        if self._settings.narrow_crop:
            half_width = self._half_width + _WIDTH_MARGIN + _LIMB_SPEED * elapsed_s
        longest_step = _CROP_NOISE + 2 * _TOP_SPEED * elapsed_s

        first = self._read(image, crop, _SCORE_TO_KEEP, half_width=half_width)
        if first is None or crop.distance(first.next_crop) < longest_step:
            return first
        if self._is_recognised(colour_histogram(image, first.points)):
            return first

        painted = painted_out(image, first)
        if second := self._read(painted, crop, _SCORE_TO_KEEP, half_width=half_width):
            if self._is_recognised(colour_histogram(painted, second.points)):
                self._since_bystander_s = 0
                return second
            if crop.distance(second.next_crop) < longest_step:
                return second
        return first if self._may_have_changed(first) else None

    def _may_have_changed(self, landmarks: Landmarks) -> bool:
        """Whether this is still our person, though they look different: it is their place, and nobody else is about.

        Blur, a quick turn or a change of light alters the histogram as much as another person would.
        """
        is_near = self._crop is not None and self._crop.distance(landmarks.next_crop) < _SAME_PLACE
        return is_near and self._since_bystander_s > _RESERVED_S

    def _read(
        self, image: Array, crop: Crop, least_score: float, is_guess: bool = False, half_width: float = WHOLE_WIDTH
    ) -> Landmarks | None:
        """Whoever is in the crop. They are read again, from their own crop, if this one was a guess or fitted badly."""
        landmarks = self._networks.read(image, crop, half_width)
        if landmarks.presence >= _LEAST_PRESENCE and (is_guess or crop.distance(landmarks.next_crop) > _OFF_CENTRE):
            landmarks = self._networks.read(image, landmarks.next_crop)

        score = framing.person_score(landmarks, image)
        is_present = landmarks.presence >= _LEAST_PRESENCE or (not is_guess and score >= _SCORE_TO_REGAIN)
        return landmarks if is_present and score >= least_score else None

    def _is_time_to_search(self, landmarks: Landmarks | None, histogram: Array | None) -> bool:
        """Somebody who looks different but has not left the spot has only turned or crouched."""
        if landmarks is None or self._confirmed_crop is None:
            return self._since_search_s >= _SEARCH_EVERY_S
        has_left = abs(landmarks.next_crop.x - self._confirmed_crop.x) > _OFF_CENTRE * self._confirmed_crop.side
        return has_left and self._since_search_s >= _CHECK_EVERY_S and not self._is_recognised(histogram)

    def _search(self, image: Array, is_lost: bool) -> Landmarks | None:
        """The person we had, by their clothes. Failing that, once they have been gone a while, the largest."""
        is_gone = self._since_found_s > _RESERVED_S
        least_score = _SCORE_TO_ACQUIRE if is_gone else _SCORE_TO_REGAIN
        radius = _SEARCH_RADIUS + _TOP_SPEED * self._since_recognised_s
        strangers = []
        for crop in self._candidates(image, is_lost):
            if landmarks := self._read(image, crop, least_score, is_guess=True):
                is_near = self._confirmed_crop and self._confirmed_crop.distance(landmarks.next_crop) < radius
                if is_near and self._is_recognised(colour_histogram(image, landmarks.points)):
                    return landmarks
                strangers.append(landmarks)
        if not is_lost:
            return None
        if not strangers and (headless := self._search_without_face(image, least_score)):
            strangers.append(headless)
        self._searches += 1
        if is_gone:
            strangers = [stranger for stranger in strangers if not self._may_be_passing_in_front(stranger)]
            return max(strangers, key=lambda stranger: stranger.next_crop.side, default=None)
        return next(filter(self._may_have_changed, strangers), None)

    def _may_be_passing_in_front(self, stranger: Landmarks) -> bool:
        if self._confirmed_crop is None or self._since_found_s > _PASSING_S:
            return False
        return stranger.next_crop.side > NEARER * self._confirmed_crop.side

    def _candidates(self, image: Array, is_lost: bool) -> Iterator[Crop]:
        """Crops that may hold somebody, the cheapest first."""
        if self._confirmed_crop and self._since_recognised_s <= _DOUBT_S:
            yield self._confirmed_crop
        whole, *others = search.face_regions(image, self._confirmed_crop)
        yield from self._networks.find(image, whole)
        if is_lost:
            yield from self._networks.find(image, others[self._searches % len(others)])

    def _search_without_face(self, image: Array, least_score: float) -> Landmarks | None:
        """Each search tries one more of the places in which a body with its head out of view may stand."""
        crops = search.headless_crops(image)
        return self._read(image, crops[self._searches % len(crops)], least_score, is_guess=True)

    def _is_recognised(self, histogram: Array | None) -> bool:
        if histogram is None or self.histogram is None:
            return False
        return similarity(histogram, self.histogram) >= SIMILAR

    def _remember(self, landmarks: Landmarks, histogram: Array, elapsed_s: float) -> None:
        """Keep where the person is, and what they look like."""
        if self.histogram is None or self._since_found_s > _RESERVED_S or self._since_recognised_s > _DOUBT_S:
            self.histogram = histogram
        if self._since_found_s > _RESERVED_S:
            self._occlusion = Occlusion()
        self._since_found_s = 0
        self._crop = (self._crop or landmarks.next_crop).towards(landmarks.next_crop)
        self._half_width = float(np.abs(self._crop.from_picture(landmarks.points[:, :2])[:, 0] - 0.5).max())

        likeness = similarity(histogram, self.histogram)
        if likeness >= SIMILAR:
            self._since_recognised_s = 0
        if likeness >= SURELY_SIMILAR:
            gain = min(1, elapsed_s / _HISTOGRAM_MEMORY_S)
            self.histogram = self.histogram + (histogram - self.histogram) * gain
            self._confirmed_crop = self._crop


def painted_out(image: Array, landmarks: Landmarks) -> Array:
    """A copy of the picture, with grey over this person's face and trunk."""
    outline = cv2.convexHull(landmarks.points[FACE + TRUNK, :2].astype(np.int32))
    image = cv2.fillConvexPoly(image.copy(), outline, _GREY)
    return cv2.polylines(image, [outline], True, _GREY, 1 + int(_PAINT_WIDTH * landmarks.next_crop.side))
