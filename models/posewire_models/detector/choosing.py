"""Choose whom to follow: a headset's wearer; or else whoever was tapped; or else somebody nearer who stays.

The region tracker follows one person. While there may be a better one, up to three rivals are read beside them, ten
times a second. The track changes hands only when a rival has proved better, so somebody who is alone keeps it.
"""

import math
from dataclasses import dataclass
from enum import Enum, auto

from posewire_models.detector import lookout
from posewire_models.detector.appearance import colour_histogram, similarity
from posewire_models.detector.blazepose import BlazePose, Landmarks
from posewire_models.detector.headset_match import Trail, match
from posewire_models.detector.people import PersonInView
from posewire_models.detector.region_tracking import NEARER, SIMILAR, SURELY_SIMILAR, RegionTracker
from posewire_models.detector.rivals import Rivals
from posewire_models.detector.settings import DetectorSettings
from posewire_models.detector.steering import Steering
from posewire_models.detector.taps import Tap
from posewire_protocol.arrays import Array

_LONGEST_STEP_S = 60.0  # longer than anything here waits, and keeps one wild timestamp from spoiling the clock
_SAMPLE_EVERY_S = 0.09
_MATCH_EVERY_S = 0.45
_MATCH_WEARER_EVERY_S = 1.4  # after a good match
_FRESHEN_EVERY_S = 1.0
_HEADSET_SILENT_S = 1.0
_DOUBT_LASTS_S = 3.0  # after the followed person last moved unlike the headset
_PERHAPS_NEARER = 1.15  # times as large, by the person detector's rough guess or by a few pictures
_SURE_OF_NEARER_S = 10.0  # for the room's other cameras to follow suit


class _Reason(Enum):
    TAP = auto()
    HEADSET = auto()
    OTHER_CAMERAS = auto()


@dataclass
class _Choice:
    """Somebody who is not given up for a nearer person, and who is taken up again on their return."""

    reason: _Reason
    histogram: Array
    t: float  # when the histogram was last compared with theirs
    is_followed: bool = True


class PersonChooser:
    """Has a region tracker follow the right person through one camera's pictures."""

    def __init__(self, networks: BlazePose, settings: DetectorSettings, steering: Steering) -> None:
        self.tracker = RegionTracker(networks, settings)
        self._networks = networks
        self._steering = steering
        self._rivals = Rivals(networks, self.tracker)
        self._glances = lookout.Glances()
        self._sweeps = lookout.Sweeps()

        self._followed: PersonInView | None = None
        self._choice: _Choice | None = None
        self._tap: Tap | None = None  # until it is known who was tapped
        self._is_seeking_another = False
        self._devices = Trail()

        # Times count from the first picture.
        self._t = 0.0
        self._sampled_t = -math.inf
        self._next_match_t = 0.0
        self._headset_t = -math.inf
        self._doubted_t = -math.inf
        self._took_nearer_t = -math.inf

    @property
    def spare_detail(self) -> float:
        """Other people may be smaller than the one who is followed."""
        return 0.0 if self._tap or self._is_contested else self.tracker.spare_detail

    @property
    def _is_contested(self) -> bool:
        return bool(self._rivals.people) or self._sweeps.is_under_way

    @property
    def _has_headset(self) -> bool:
        return self._t - self._headset_t < _HEADSET_SILENT_S

    @property
    def _is_in_doubt(self) -> bool:
        return self._has_headset and self._t - self._doubted_t < _DOUBT_LASTS_S

    @property
    def _is_choice_missing(self) -> bool:
        return self._choice is not None and not self._choice.is_followed

    @property
    def _may_take_nearer(self) -> bool:
        return not self._has_headset and (self._choice is None or self._is_choice_missing)

    def step(self, image: Array, elapsed_s: float) -> Landmarks | None:
        """As `RegionTracker.step`."""
        self._t += min(elapsed_s, _LONGEST_STEP_S)
        cues = self._steering.take()
        if cues.devices is not None:
            self._headset_t = self._t
            self._devices.add(self._t, cues.devices[:, :3])
        if cues.tap:
            self._tap = Tap(*cues.tap)

        known_histogram = self.tracker.histogram
        landmarks = self.tracker.step(image, elapsed_s)
        if landmarks and self.tracker.is_newly_found:
            is_same = known_histogram is None or self._looks_like(known_histogram)
            self._begin(landmarks, image, is_another=not is_same)
            if self._is_choice_missing:
                self._sweeps.start(image, landmarks.next_crop, self._t)

        if self._tap:
            landmarks = self._answer_tap(self._tap, image, landmarks)
        elif landmarks and self._followed:
            if cues.wants_another and not self._steering.is_sure:
                self._sweeps.start(image, landmarks.next_crop, self._t)
                self._is_seeking_another = self._sweeps.is_under_way
            landmarks = self._reconsider(image, landmarks, self._followed)
        self._steering.is_sure = self._is_sure()
        return landmarks

    def _is_sure(self) -> bool:
        if self._is_in_doubt:
            return False
        if self._choice and self._choice.is_followed:
            return self._choice.reason is not _Reason.OTHER_CAMERAS
        return self._t - self._took_nearer_t < _SURE_OF_NEARER_S

    def _looks_like(self, histogram: Array) -> bool:
        followed = self.tracker.histogram
        return followed is not None and similarity(followed, histogram) >= SIMILAR

    def _begin(self, landmarks: Landmarks, image: Array, is_another: bool) -> None:
        """The tracker has taken somebody up."""
        self._steering.person += is_another
        self._followed = PersonInView(landmarks.next_crop.scaled(1 / image.shape[1]), self._t)
        self._followed.note(landmarks, image.shape[1], self._t)
        self._rivals.people.clear()
        self._sweeps.stop()
        self._sweeps.reset_pause()
        self._is_seeking_another = False
        self._doubted_t = -math.inf
        self._took_nearer_t = -math.inf
        if self._choice:
            self._choice.is_followed = self._looks_like(self._choice.histogram)

    def _switch_to(self, landmarks: Landmarks, image: Array, reason: _Reason | None) -> Landmarks:
        self.tracker.take_up(image, landmarks)
        self._begin(landmarks, image, is_another=True)
        if reason:
            self._choose_followed(reason)
        return landmarks

    def _choose_followed(self, reason: _Reason) -> None:
        if self.tracker.histogram is not None:
            self._choice = _Choice(reason, self.tracker.histogram, self._t)

    def _answer_tap(self, tap: Tap, image: Array, landmarks: Landmarks | None) -> Landmarks | None:
        tapped = tap.look(image, landmarks, self._networks, self.tracker)
        if not tap.is_settled:
            return landmarks
        self._tap = None
        if tapped is None:
            self._choice = None
            if landmarks:  # somebody nearer may have been there all along
                self._sweeps.reset_pause()
                self._sweeps.start(image, landmarks.next_crop, self._t)
        elif tapped is landmarks:
            self._choose_followed(_Reason.TAP)
        else:
            return self._switch_to(tapped, image, _Reason.TAP)
        return landmarks

    def _reconsider(self, image: Array, landmarks: Landmarks, followed: PersonInView) -> Landmarks:
        """The landmarks of whoever is followed from this picture on."""
        is_comparing = self._has_headset or self._is_contested or self._is_seeking_another
        if is_comparing and self._t - self._sampled_t >= _SAMPLE_EVERY_S:
            self._sampled_t = self._t
            followed.note(landmarks, image.shape[1], self._t)
            if self._has_headset and self._t >= self._next_match_t:
                self._check_against_headset(followed)
            if better := self._better_rival(image, followed):
                return better
            if self._is_in_doubt:
                self._sweeps.start(image, landmarks.next_crop, self._t)
            if self._sweeps.is_under_way:
                self._rivals.look(image, self._sweeps.next_region(image), landmarks, 0, self._t)
                return landmarks

        self._keep_choice_fresh()
        self._glance(image, landmarks)
        return landmarks

    def _glance(self, image: Array, landmarks: Landmarks) -> None:
        wants_anybody = self._is_in_doubt or self._is_choice_missing
        wants_nearer = self._may_take_nearer and not self._is_contested
        if not (wants_anybody or wants_nearer):
            return
        if region := self._glances.region(image, landmarks, self.tracker.has_used_flow, wants_anybody):
            least_side = 0 if wants_anybody else _PERHAPS_NEARER * landmarks.next_crop.side
            self._rivals.look(image, region, landmarks, least_side, self._t)

    def _keep_choice_fresh(self) -> None:
        """The chosen person's colours change with the light."""
        choice = self._choice
        if choice and choice.is_followed and self._t - choice.t > _FRESHEN_EVERY_S:
            choice.t = self._t
            if self._looks_like(choice.histogram):
                self._choose_followed(choice.reason)

    def _check_against_headset(self, followed: PersonInView) -> None:
        self._next_match_t = self._t + _MATCH_EVERY_S
        result = match(followed.trail, followed.metre, self._devices)
        if result and result.is_poor:
            self._doubted_t = self._t
        elif result and result.is_good:
            self._choose_followed(_Reason.HEADSET)
            self._next_match_t = self._t + _MATCH_WEARER_EVERY_S

    def _better_rival(self, image: Array, followed: PersonInView) -> Landmarks | None:
        """Read the rivals. Switch to one who has proved better, and forget those who cannot."""
        seen = self._rivals.read(image, followed, self._t)
        for rival, landmarks in seen.items():
            if self._is_in_doubt and self._moves_more_like_headset(rival, followed):
                return self._switch_to(landmarks, image, _Reason.HEADSET)
            if self._choice and self._is_returning_choice(self._choice, landmarks, image):
                return self._switch_to(landmarks, image, self._choice.reason)
            if self._may_take_nearer and rival.has_stayed and rival.metre > NEARER * followed.metre:
                self._switch_to(landmarks, image, None)
                self._took_nearer_t = self._t
                return landmarks

        if self._is_seeking_another and not self._sweeps.is_under_way:
            self._is_seeking_another = False
            if seen:  # the next to the right, and then round again, so that everybody has a turn
                rival = min(seen, key=lambda other: (other.crop.x < followed.crop.x, other.crop.x))
                return self._switch_to(seen[rival], image, _Reason.OTHER_CAMERAS)
        if not (self._is_in_doubt or self._is_seeking_another):
            self._rivals.people = [rival for rival in self._rivals.people if self._may_yet_take_over(rival, followed)]
        return None

    def _may_yet_take_over(self, rival: PersonInView, followed: PersonInView) -> bool:
        return self._may_take_nearer and not rival.has_stayed and rival.metre > _PERHAPS_NEARER * followed.metre

    def _moves_more_like_headset(self, rival: PersonInView, followed: PersonInView) -> bool:
        theirs = match(rival.trail, rival.metre, self._devices)
        if theirs is None:
            return False
        ours = match(followed.trail, followed.metre, self._devices, since=rival.first_t)
        return ours is not None and theirs.beats(ours)

    @staticmethod
    def _is_returning_choice(choice: _Choice, landmarks: Landmarks, image: Array) -> bool:
        if choice.is_followed:
            return False
        return similarity(colour_histogram(image, landmarks.points), choice.histogram) >= SURELY_SIMILAR
