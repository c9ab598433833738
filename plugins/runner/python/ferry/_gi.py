# SPDX-License-Identifier: MIT
"""The introspected libraries, which have no type annotations."""

import gi  # type: ignore

# Unlike gi.require_version(), this lists no folder, which a sandbox would refuse.
gi.Repository.get_default().require("Ferry", "1", 0)

from gi.repository import Ferry as Ferry  # type: ignore  # noqa: E402, F401
from gi.repository import Gio as Gio, GLib as GLib, GObject as GObject  # noqa: E402, F401
