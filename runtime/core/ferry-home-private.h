/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/core/ferry-waiter-private.h"

/* A loop of the host's on which deliveries and local tasks run. There is one for
 * each GMainContext in use, and one for each pollable scope. */
typedef struct _FerryHome FerryHome;

/* A new reference. NULL is the global default context. */
FerryHome *ferry_home_for_context (GMainContext *context);
FerryHome *ferry_home_new_pollable (GError **error);
FerryHome *ferry_home_ref (FerryHome *self);
void ferry_home_unref (FerryHome *self);

FerryLoop *ferry_home_get_loop (FerryHome *self);

/* Whether the caller is the thread that runs @self, so that nothing runs there while it blocks. */
gboolean ferry_home_is_here (FerryHome *self);

/* Lets a shutdown that blocks at home run the loop itself. Meanwhile a post that wakes
 * the loop wakes @driver too. Fails unless the home is here. They nest: give @outer back to the release. */
gboolean ferry_home_acquire (FerryHome *self, FerryWaker *driver, FerryWaker **outer);
void ferry_home_release (FerryHome *self, FerryWaker *outer);

/* Once its GMainContext or its pollable scope has been freed, only a wind-up can still run it. */
void ferry_home_abandon (FerryHome *self);
gboolean ferry_home_is_abandoned (FerryHome *self);

/* For pollable homes. */
int ferry_home_get_fd (FerryHome *self);
void ferry_home_dispatch (FerryHome *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryHome, ferry_home_unref)
