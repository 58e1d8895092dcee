"""YOLO-pose text: a line a person, of class, box, keypoints and perhaps the box's confidence and a track's number."""

from posewire.files.keypoints.detections import POINT_COUNTS, PersonPoints, numbers_in
from posewire_protocol.errors import InputError

_BEFORE = 5  # values before the points: the class and the box
_MOST_AFTER = 2

# Where lengths coincide, the later shape wins: points with confidences, and the fewest of them.
_SHAPES = {
    _BEFORE + count * columns + after: (count, columns)
    for columns in (2, 3)
    for count in reversed(POINT_COUNTS)
    for after in range(_MOST_AFTER + 1)
}


def is_yolo(text: str) -> bool:
    """Whether the first line is a class and a normalised box, followed by as many numbers as some layout has."""
    words = text.lstrip().partition("\n")[0].split()
    return len(words) in _SHAPES and words[0] in ("0", "0.0") and all(word[:1] in "01" for word in words[1:_BEFORE])


def read_people(text: str) -> list[PersonPoints]:
    people: list[PersonPoints] = []
    for number, line in enumerate(text.splitlines(), 1):
        if words := line.split():
            if len(words) not in _SHAPES:
                raise InputError(
                    f"line {number} has {len(words)} values; YOLO-pose has a class, a box and keypoints, usually 56"
                )
            count, columns = _SHAPES[len(words)]
            people.append(numbers_in(words[_BEFORE : _BEFORE + count * columns], f"line {number}").reshape(count, -1))
    return people
