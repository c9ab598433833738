/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* The target, as it is written, of the first link in a Link field that has @relation (RFC 8288), or NULL. */
char *ferry_http_link_find (const char *value, const char *relation);
