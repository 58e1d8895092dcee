"""Keep a stand-in device sending while a test does something else."""

import threading
from contextlib import contextmanager


@contextmanager
def repeating(action, every_s):
    """Call `action` over and over on a thread, until the block ends."""
    has_ended = threading.Event()

    def repeat():
        while not has_ended.wait(every_s):
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()
