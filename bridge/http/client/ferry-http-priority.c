/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-priority-private.h"

struct _FerryHttpPriority
{
  atomic_uint refs;
  atomic_int value;
  FerryLock lock;
  FerryList followers; /* under @lock */
};

FerryHttpPriority *
ferry_http_priority_new (void)
{
  FerryHttpPriority *self = g_new0 (FerryHttpPriority, 1);

  atomic_init (&self->refs, 1);
  ferry_list_init (&self->followers);
  return self;
}

FerryHttpPriority *
ferry_http_priority_ref (FerryHttpPriority *self)
{
  ferry_refs_acquire (&self->refs);
  return self;
}

void
ferry_http_priority_unref (FerryHttpPriority *self)
{
  if (ferry_refs_release (&self->refs))
    g_free (self);
}

int
ferry_http_priority_get (FerryHttpPriority *self)
{
  return self != NULL ? atomic_load (&self->value) : 0;
}

void
ferry_http_priority_set (FerryHttpPriority *self,
                         int value)
{
  if (atomic_exchange (&self->value, value) == value || ferry_process_is_forked ())
    return;

  ferry_lock (&self->lock);
  FERRY_LIST_FOREACH (link, &self->followers)
    ferry_http_operation_notify (FERRY_CONTAINER_OF (link, FerryHttpPriorityFollower, link)->operation);
  ferry_unlock (&self->lock);
}

void
ferry_http_priority_follow (FerryHttpPriority *priority,
                            FerryHttpPriorityFollower *follower,
                            FerryHttpOperation *operation)
{
  if (priority == NULL)
    return;

  follower->priority = ferry_http_priority_ref (priority);
  follower->operation = operation;
  ferry_lock (&priority->lock);
  ferry_list_append (&priority->followers, &follower->link);
  ferry_unlock (&priority->lock);
}

void
ferry_http_priority_unfollow (FerryHttpPriorityFollower *follower)
{
  FerryHttpPriority *priority = g_steal_pointer (&follower->priority);

  if (priority == NULL)
    return;

  ferry_lock (&priority->lock);
  ferry_link_remove (&follower->link);
  ferry_unlock (&priority->lock);
  ferry_http_priority_unref (priority);
}
