/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/wait/ferry-waiter-private.h"

/* A loop of the host's on which deliveries and local tasks run. There is one for
 * each GMainContext in use, and one for each pollable scope. */

/* A new reference. NULL is the global default context. */
FerryHome *ferry_home_for_context (GMainContext *context);
FerryHome *ferry_home_new_pollable (GError **error);
FerryHome *ferry_home_ref (FerryHome *self);
void ferry_home_unref (FerryHome *self);

FerryLoop *ferry_home_get_loop (FerryHome *self);

/* NULL for a pollable home. */
GMainContext *ferry_home_get_context (FerryHome *self);

/* Whether the caller is the thread that runs @self, so that nothing runs there while it blocks. */
gboolean ferry_home_is_here (FerryHome *self);

/* While set, a post that rouses the loop wakes @guest too. For a shutdown that blocks at home. */
void ferry_home_set_guest (FerryHome *self, FerryWaker *guest);

/* Whether a runnable that loops should post itself again and return. */
gboolean ferry_home_slice_is_over (FerryHome *self);

/* For pollable homes. */
int ferry_home_get_fd (FerryHome *self);
void ferry_home_dispatch (FerryHome *self);
void ferry_home_rearm (FerryHome *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryHome, ferry_home_unref)
