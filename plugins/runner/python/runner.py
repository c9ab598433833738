# SPDX-License-Identifier: MIT
"""The program in which a Python plugin runs. Its host starts it."""

import os
import sys

# As in ferry-message-private.h.
EXIT_NO_BINDINGS = 123

try:
    __import__("gi")
except ImportError:
    sys.exit(EXIT_NO_BINDINGS)

sys.path.insert(0, os.path.dirname(__file__))
from ferry._main import main  # noqa: E402

del sys.path[0]
main(*sys.argv[1:])
