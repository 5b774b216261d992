"""Errors from a user's module, in words."""
import os
import sys
import traceback
from typing import List, NoReturn, Set, Tuple

HOST_DIRECTORY = os.path.dirname(os.path.abspath(__file__))
CANNOT_RUN = 126

_shown_places: Set[Tuple[str, str]] = set()


def refuse(why: str) -> NoReturn:
    """Ends the worker with the status which tells the manager that no retry can help."""
    first_line = why.partition("\n")[0]
    sys.stderr.write(f"gangsaw: the module {os.environ['GANGSAW_MODULE']}: {first_line}\n")
    sys.stderr.flush()
    os._exit(CANNOT_RUN)


def describe(error: BaseException) -> str:
    """Such as `KeyError: 'text' (model.py:12)`."""
    text = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    place = _place_of(error)
    return f"{text} ({place})" if place else text


def show_traceback(error: BaseException) -> None:
    """Once for each place, since a search for bad records fails there many times."""
    frames = _frames_of(error)
    place = (type(error).__name__, _place_of(error))
    if not frames or place in _shown_places:
        return
    _shown_places.add(place)
    lines = traceback.format_list(frames) + traceback.format_exception_only(type(error), error)
    sys.stderr.write("Traceback (most recent call last):\n" + "".join(lines))


def _frames_of(error: BaseException) -> List[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if os.path.dirname(frame.filename) != HOST_DIRECTORY]


def _place_of(error: BaseException) -> str:
    """The innermost line of the user's own files. That says more than a line deep in a library."""
    directory = os.path.join(os.path.dirname(os.environ["GANGSAW_MODULE"]), "")
    for frame in reversed(_frames_of(error)):
        name = frame.filename[len(directory):]
        # A virtual environment often lies beside the module.
        if frame.filename.startswith(directory) and "/lib/python" not in f"/{name}":
            return f"{name}:{frame.lineno}"
    return ""
