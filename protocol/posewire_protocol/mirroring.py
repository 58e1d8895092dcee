"""Left and right, for any list of a body's points or joints."""

import re
from collections.abc import Sequence

_OTHER_SIDE = {"left": "right", "right": "left", "Left": "Right", "Right": "Left"}
_SIDE = re.compile("|".join(_OTHER_SIDE))


def mirror_indices(names: Sequence[str]) -> list[int]:
    """For each name, the index of the same part on the body's other side. A part in the middle is its own."""
    return [names.index(_SIDE.sub(lambda side: _OTHER_SIDE[side[0]], name)) for name in names]
