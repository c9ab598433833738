/* SPDX-License-Identifier: MIT */

/* The one door into the runtime for bridge/ and plugins/, beside its public headers.
 *
 * Futures, scopes, work, loops and workers are opaque behind it. The small structs that it does
 * show (a lock, link, waiter, wait, frame, timer or registration) are there to be embedded. */

#pragma once

#include "runtime/base/ferry-debug-private.h"
#include "runtime/base/ferry-i18n-private.h"
#include "runtime/exec/ferry-executor-private.h"
#include "runtime/platform/ferry-slice-private.h"
#include "runtime/sync/ferry-channel-private.h"
#include "runtime/sync/ferry-group-private.h"
#include "runtime/sync/ferry-notified-private.h"
