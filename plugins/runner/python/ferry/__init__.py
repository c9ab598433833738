# SPDX-License-Identifier: MIT
"""What a Ferry plugin in Python imports. It works only in the process that a host has started."""

from ferry._call import Call, Peer
from ferry._errors import Error
from ferry._gi import Ferry
from ferry._hooks import get_plugin, hook
from ferry._http import Http, Response, StatusError
from ferry._loop import wait
from ferry._values import pack, unpack

__all__ = ["Call", "Error", "Ferry", "Http", "Peer", "Response", "StatusError", "get_plugin",
           "hook", "pack", "unpack", "wait"]
