# SPDX-License-Identifier: MIT
"""Exceptions, as the host hears of them."""

import os
import sys
from typing import Any

from ferry._gi import Ferry, GLib

OWN_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep

Error: Any = GLib.Error


def new_error(code: int, message: str) -> Any:
    return Error.new_literal(Ferry.plugin_error_quark(), make_valid(message), int(code))


def make_valid(text: str) -> str:
    """C takes neither a NUL nor half of a surrogate pair."""
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()


def describe(exception: BaseException, folder: str, fallback: str) -> str:
    """Logs the traceback, and returns one line that begins with its last place in the folder."""
    import traceback

    report = traceback.TracebackException.from_exception(exception)
    report.stack[:] = [frame for frame in report.stack
                       if not frame.filename.startswith((OWN_FOLDER, "<frozen "))]
    sys.stderr.write("".join(report.format()))

    places = [fallback, *(f"{frame.filename}:{frame.lineno}" for frame in report.stack
                          if frame.filename.startswith(folder + os.sep))]
    text = exception.message if isinstance(exception, Error) else str(report)
    if isinstance(exception, SyntaxError) and os.path.isfile(exception.filename or ""):
        places.append(f"{exception.filename}:{exception.lineno}")
        text = exception.msg

    return make_valid(f"{places[-1]}: {type(exception).__name__}{': ' if text else ''}{text}")
