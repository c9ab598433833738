/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/client/ferry-http-dispatcher-private.h"

/* A request's priority. Its transfers share it, so a change reaches those that wait in a queue. All of it is thread-safe. */
typedef struct _FerryHttpPriority FerryHttpPriority;

/* An operation's share of one. It starts zeroed, which stands for the default priority. */
typedef struct
{
  FerryHttpPriority *priority; /* (owned) (nullable) */
  FerryHttpOperation *operation;
  FerryLink link;
} FerryHttpPriorityFollower;

FerryHttpPriority *ferry_http_priority_new (void);
FerryHttpPriority *ferry_http_priority_ref (FerryHttpPriority *self);
void ferry_http_priority_unref (FerryHttpPriority *self);
int ferry_http_priority_get (FerryHttpPriority *self);
void ferry_http_priority_set (FerryHttpPriority *self, int value);

/* @operation is notified of each change until @follower is cleared. @priority may be NULL. */
void ferry_http_priority_follow (FerryHttpPriority *priority, FerryHttpPriorityFollower *follower, FerryHttpOperation *operation);
void ferry_http_priority_unfollow (FerryHttpPriorityFollower *follower);
