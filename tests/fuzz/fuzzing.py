"""What the fuzzers share. Run one for a minute with `python tests/fuzz/bvh.py -max_total_time=60`.

They need `pip install atheris`. An input that breaks one is saved in the current folder; mend the fault, and keep the
case in `test_findings.py`.
"""

import copy
import random
import sys
import tempfile
import warnings
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1]))

_LIMITS = ["-timeout=10", "-rss_limit_mb=1500", "-max_len=30000"]
_ODD = [None, True, 0, -1, 1, 2**63 - 1, 1e-320, 1e308, float("nan"), float("inf"), "", "x", "7", [], {}, [[]], [None]]


def instrumented():
    """Modules that are imported inside this guide the fuzzer."""
    return atheris.instrument_imports(include=["posewire", "posewire_protocol"])


def damaged(tree, rng, odd=()):
    """Nested lists and maps with one part removed, repeated, wrapped or replaced. Changing bytes seldom gets so far."""
    if isinstance(tree, list | dict) and tree and rng.random() < 0.85:
        key = rng.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
        if rng.random() < 0.1:
            del tree[key]
        else:
            tree[key] = damaged(tree[key], rng, odd)
        return tree
    return rng.choice([*copy.deepcopy(_ODD), *odd, [tree], [tree, tree], {"keypoints": tree}, {"x": tree}])


def run(target, seeds, restructure=None):
    """`target` must raise nothing, and not even warn. `restructure(data, rng)` may raise ValueError to decline."""

    def mutate(data, longest, seed):
        rng = random.Random(seed)
        if restructure and rng.random() < 0.6:
            try:
                return restructure(data, rng)[:longest]
            except (ValueError, RecursionError):
                pass
        return atheris.Mutate(data, longest)

    warnings.simplefilter("error", RuntimeWarning)
    corpus = Path(tempfile.mkdtemp(prefix="posewire-fuzz-"))
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    files = [argument for argument in sys.argv[1:] if not argument.startswith("-")]  # findings to try again
    atheris.Setup(
        [sys.argv[0], *_LIMITS, *sys.argv[1:], *([] if files else [str(corpus)])], target, custom_mutator=mutate
    )
    atheris.Fuzz()
