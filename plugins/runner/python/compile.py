# SPDX-License-Identifier: MIT
"""Compiles the installed module to bytecode. Its argument is the folder, from the prefix."""

import compileall
import os
import sys

folder = os.path.join(os.environ["MESON_INSTALL_PREFIX"], sys.argv[1], "ferry")
staged = os.environ.get("DESTDIR", "") + folder
sys.exit(not compileall.compile_dir(staged, ddir=folder, quiet=1))
