"""Slots are threads that take turns: one runs at a time, and steps aside while it waits.

So the record, the budget and the screen need no locks of their own, and each slot's code reads from top to bottom.
In a thread that never joined, as in a run with one slot, none of this does anything.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_turn = threading.Lock()


class _Thread(threading.local):
    has_joined = False
    has_turn = False


_thread = _Thread()


@contextmanager
def joined() -> Iterator[None]:
    """This thread runs only in its turn."""
    _thread.has_joined = True
    try:
        with taken():
            yield
    finally:
        _thread.has_joined = False


@contextmanager
def taken() -> Iterator[None]:
    """Come back in from `aside`, to touch what slots share."""
    if not _thread.has_joined or _thread.has_turn:
        yield
        return
    with _turn:
        _thread.has_turn = True
        try:
            yield
        finally:
            _thread.has_turn = False


@contextmanager
def aside() -> Iterator[None]:
    """Let the others run, during a wait or slow work on files that are this slot's alone."""
    if not _thread.has_turn:
        yield
        return
    _thread.has_turn = False
    _turn.release()
    try:
        yield
    finally:
        _turn.acquire()
        _thread.has_turn = True


@contextmanager
def exclusive(lock: threading.Lock) -> Iterator[None]:
    """Hold a lock across waits. Its holder needs the turn to go on, so this steps aside to get it."""
    with aside():
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
