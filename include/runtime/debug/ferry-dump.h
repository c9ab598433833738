/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

FERRY_AVAILABLE_IN_ALL
char *ferry_handle_dump (FerryHandle *self);

G_END_DECLS
