/* SPDX-License-Identifier: MIT */

#pragma once

#include <gmodule.h>

/* Opens a copy of @contents, which stands in for the shared object at the absolute @path.
 * Its $ORIGIN paths reach @origin_levels directories, from its own upwards. */
GModule *ferry_private_copy_open (const char *path, GByteArray *contents, guint origin_levels, GError **error);
