/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/core/ferry-core-private.h"

/* A passive future in no scope that is done when @waiters is next notified. Call it with @lock
 * held. It takes over a reference to @owner, which holds the lock and the list. */
FerryFuture *ferry_future_new_notified (FerryLock *lock, FerryList *waiters, gpointer owner, GDestroyNotify owner_unref);
