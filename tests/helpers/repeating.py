"""Something that a test's stand-in keeps doing in the background, as a camera or a headset keeps sending."""

import threading
from contextlib import contextmanager


@contextmanager
def repeating(action, every_s):
    """Call `action` on a thread of its own, at once and then again and again, until the block ends."""
    has_ended = threading.Event()

    def repeat():
        action()
        while not has_ended.wait(every_s):
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()
