/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* Returns the shared object in @contents, which it takes, edited so that a static
 * type whose name is in use gets another. The result is for this process alone. */
GBytes *ferry_type_names_guard (GBytes *contents);
