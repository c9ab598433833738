/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-types-private.h"

/* A circular list of links embedded in its members. Unlike GQueue, a member
 * can tell whether it is linked and can leave without naming the list. */
typedef struct _FerryLink FerryLink;

struct _FerryLink
{
  FerryLink *next; /* NULL while unlinked */
  FerryLink *prev;
};

typedef struct
{
  FerryLink ends;
} FerryList;

/* The body may unlink the current member, and no other. */
#define FERRY_LIST_FOREACH(link, list)                                  \
  for (FerryLink *link = (list)->ends.next, *link##_after = link->next; \
       link != &(list)->ends;                                           \
       link = link##_after, link##_after = link->next)

static inline void
ferry_list_init (FerryList *list)
{
  list->ends.next = &list->ends;
  list->ends.prev = &list->ends;
}

static inline gboolean
ferry_list_is_empty (const FerryList *list)
{
  return list->ends.next == &list->ends;
}

static inline FerryLink *
ferry_list_first (const FerryList *list)
{
  return ferry_list_is_empty (list) ? NULL : list->ends.next;
}

static inline FerryLink *
ferry_list_last (const FerryList *list)
{
  return ferry_list_is_empty (list) ? NULL : list->ends.prev;
}

static inline void
ferry_list_append (FerryList *list,
                   FerryLink *link)
{
  link->next = &list->ends;
  link->prev = list->ends.prev;
  link->prev->next = link;
  list->ends.prev = link;
}

static inline gboolean
ferry_link_is_linked (const FerryLink *link)
{
  return link->next != NULL;
}

static inline void
ferry_link_remove (FerryLink *link)
{
  link->prev->next = link->next;
  link->next->prev = link->prev;
  link->next = NULL;
}

/* Returns whether @link was linked. */
static inline gboolean
ferry_link_try_remove (FerryLink *link)
{
  if (!ferry_link_is_linked (link))
    return FALSE;

  ferry_link_remove (link);
  return TRUE;
}
