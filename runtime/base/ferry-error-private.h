/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-types-private.h"

GError *ferry_error_new_cancelled (void);
GError *ferry_error_new_timed_out (void);

/* Sets FERRY_ERROR_NO_RESOURCES as "Cannot @action: <errno's text>". That is not translated, so HTTP does not use it. */
void ferry_set_no_resources (GError **error, const char *action, int saved_errno);
