/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* One line of UTF-8, in which nothing can steer a terminal. */
char *ferry_escape_text (const char *text, gsize size);
