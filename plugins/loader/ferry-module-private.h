/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/ferry-plugin.h"

/* One mapping of a plugin's code. It is never unmapped or freed, since GLib keeps
 * pointers into it: quark names, static strings, destroy notifies. */
typedef struct _FerryModule FerryModule;

/* Gives the code that is in the file now. A mapping of the same bytes that
 * has been released is used again, so that switching a plugin off and on is free. */
FerryModule *ferry_module_acquire (const char *path, GError **error);
void ferry_module_release (FerryModule *self);

FerryActivateFunc ferry_module_get_activate (FerryModule *self);
