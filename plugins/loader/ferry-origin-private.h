/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* Makes $ORIGIN work for the shared object in @contents, whose copy lies at @mirror followed by the
 * absolute path @original. Its search paths reach @n_levels directories, from its own upwards. */
void ferry_mirror_origin (const char *mirror, const char *original, GMappedFile *contents, guint n_levels);
