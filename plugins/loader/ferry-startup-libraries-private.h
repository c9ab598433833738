/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* TRUE only if the library that a DT_NEEDED entry calls @name was loaded with the program. It may miss an indirect one. */
gboolean ferry_is_startup_library (const char *name);
