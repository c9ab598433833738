/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/platform/ferry-lock-private.h"

/* A descriptor that is polled, level-triggered. It is embedded in its user's struct. */
typedef struct _FerryRegistration FerryRegistration;

typedef void (*FerryReadyFunc) (FerryRegistration *registration, GIOCondition ready);

struct _FerryRegistration
{
  int fd;
  FerryReadyFunc func;
  gboolean added; /* the poller's; starts FALSE */
};

/* Only ferry_poller_wake() may be called from a thread other than the one that polls. */
typedef struct _FerryPoller FerryPoller;

FerryPoller *ferry_poller_new (GError **error);
void ferry_poller_close (FerryPoller *self);
void ferry_poller_free (FerryPoller *self);
int ferry_poller_get_fd (FerryPoller *self);
gboolean ferry_poller_is_in_use (FerryPoller *self);

/* Adds @registration or changes what it waits for. Errors and hang-ups are always reported.
 * G_IO_HUP alone also waits for a socket's peer to stop sending. */
gboolean ferry_poller_register (FerryPoller *self, FerryRegistration *registration, GIOCondition condition, GError **error);

/* Call it before closing the descriptor. The function is not called afterwards, even for
 * an event that was already collected. Harmless if @registration is not added or the poller is closed. */
void ferry_poller_deregister (FerryPoller *self, FerryRegistration *registration);

/* Collects events for up to @timeout microseconds, or FERRY_NEVER. Returns whether there are any, at once
 * if some have yet to be dispatched. */
gboolean ferry_poller_wait (FerryPoller *self, gint64 timeout);
void ferry_poller_dispatch (FerryPoller *self);
void ferry_poller_wake (FerryPoller *self);
