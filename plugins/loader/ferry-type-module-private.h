/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib-object.h>

/* A module for the dynamic types of one mapping. Like that, it is in use for good. */
GTypeModule *ferry_type_module_new (const char *name);
