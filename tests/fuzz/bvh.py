"""Any text is a finite motion or an InputError."""

import fuzzing
import numpy as np

with fuzzing.instrumented():
    from posewire_protocol import bvh, skeleton
    from posewire_protocol.errors import InputError

WORDS = [*"ROOT JOINT { } OFFSET CHANNELS MOTION Xposition Zrotation 0 -1 6 1e9 1e308 1e-320 nan".split(), ""]
SMALL = "ROOT a { OFFSET 1 2 3 CHANNELS 2 Xposition Zrotation JOINT b { OFFSET 0 5 0 CHANNELS 1 Yrotation } } MOTION"


def read(data):
    try:
        motion = bvh.parse(data.decode("latin1"))
    except InputError:
        return
    assert all(np.isfinite(part).all() for part in motion.world())
    assert motion.rotations.nbytes < 10_000 * len(data)


def reword(data, rng):
    words = data.split() or [b""]
    at = rng.randrange(len(words))
    words[at : at + rng.randrange(3)] = [rng.choice(WORDS).encode()]
    return b" ".join(words)


whole = bvh.to_text(skeleton.OFFSETS, np.zeros((1, 3)), np.tile(np.eye(3), (1, 22, 1, 1)), 0.1)
fuzzing.run(read, [whole.encode(), f"{SMALL} Frames: 2 Frame Time: 0.1 1 2 3 4 5 6".encode()], reword)
