"""Find the people other than the one who is followed, and keep each in sight for a while."""

from posewire_models.detector.blazepose import BlazePose, Landmarks
from posewire_models.detector.crop import Crop
from posewire_models.detector.people import PersonInView
from posewire_models.detector.region_tracking import RegionTracker, painted_out
from posewire_protocol.arrays import Array

SAME_PERSON = 0.2  # two crops that are nearer than this, in sides, hold one person
_SAME_GUESS = 0.35  # the same, when one of them is the person detector's
_MOST_RIVALS = 3
_LOST_S = 0.5
_LONGEST_TRIAL_S = 7.0  # since each rival costs ten readings a second


def others_in(region: Crop, image: Array, followed: Landmarks | None, networks: BlazePose) -> list[Crop]:
    """The person detector's guesses. It heeds the most striking face, so the followed person's is painted out."""
    if followed is None:
        return networks.find(image, region)
    crops = networks.find(painted_out(image, followed), region)
    return [crop for crop in crops if followed.next_crop.distance(crop) > _SAME_GUESS]


class Rivals:
    def __init__(self, networks: BlazePose, tracker: RegionTracker) -> None:
        self.people: list[PersonInView] = []
        self._networks = networks
        self._tracker = tracker

    def look(self, image: Array, region: Crop, followed: Landmarks, least_side_px: float, t: float) -> None:
        """Add the new people in this region. They are read with a later picture, which spreads the cost."""
        for crop in others_in(region, image, followed, self._networks):
            in_widths = crop.scaled(1 / image.shape[1])
            is_new = all(person.crop.distance(in_widths) > _SAME_GUESS for person in self.people)
            if is_new and crop.side >= least_side_px and len(self.people) < _MOST_RIVALS:
                self.people.append(PersonInView(in_widths, t))

    def read(self, image: Array, followed: PersonInView, t: float) -> dict[PersonInView, Landmarks]:
        """The landmarks of each who is in this picture."""
        width = image.shape[1]
        seen: dict[PersonInView, Landmarks] = {}
        for person in self.people:
            landmarks = self._tracker.read_anybody(image, person.crop.scaled(width), not person.has_been_read)
            if landmarks is None:
                continue
            crop = landmarks.next_crop.scaled(1 / width)
            if all(other.crop.distance(crop) > SAME_PERSON for other in (followed, *seen)):
                person.note(landmarks, width, t)
                seen[person] = landmarks
        self.people = [
            person
            for person in self.people
            if person.has_been_read and t - person.last_t < _LOST_S and t - person.first_t < _LONGEST_TRIAL_S
        ]
        return seen
