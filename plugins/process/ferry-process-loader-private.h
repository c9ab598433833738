/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/loader/ferry-loader-private.h"

/* A module of the loader that runs a plugin in a process of its own. That process reads the files, so this cannot fail. */
FerryModule *ferry_process_module_new (FerryIsolation isolation);
