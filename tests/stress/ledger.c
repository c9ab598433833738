/* SPDX-License-Identifier: MIT */

#include "tests/stress/ledger.h"

#define ROOM 16384

static struct
{
  pthread_t home;
  Area areas[ROOM];
  Entry entries[ROOM];
  atomic_uint n_areas;
  atomic_uint n_entries;
  atomic_uint n_tokens_made;
  atomic_uint n_tokens_freed;
} ledger;

/* The entry that this thread is handing to Ferry. No such call suspends a task. */
static _Thread_local Entry *submitting;

void
ledger_open (void)
{
  ledger.home = pthread_self ();
  ledger.n_areas = 0;
  ledger.n_entries = 0;
}

void
ledger_close (void)
{
  for (guint i = 0; i < ledger.n_entries; i++)
    {
      Entry *entry = &ledger.entries[i];

      g_assert_cmpuint (entry->n_data_frees, ==, 1);
      g_assert_true (entry->future == NULL || ferry_future_is_done (entry->future));
      g_clear_pointer (&entry->future, ferry_future_unref);
    }

  for (guint i = 0; i < ledger.n_areas; i++)
    g_clear_pointer (&ledger.areas[i].handle, ferry_handle_unref);

  g_assert_cmpuint (ledger.n_tokens_freed, ==, ledger.n_tokens_made);
}

gboolean
ledger_is_at_home (void)
{
  return pthread_equal (pthread_self (), ledger.home);
}

Area *
area_new (Area *parent,
          FerryHandle *handle)
{
  guint index = tally (&ledger.n_areas);

  g_assert_cmpuint (index, <, ROOM);
  ledger.areas[index] = (Area){ parent, ferry_handle_ref (handle) };
  return &ledger.areas[index];
}

static gboolean
area_is_closed (Area *self)
{
  return self != NULL && (peek (&self->closed) > 0 || area_is_closed (self->parent));
}

gboolean
area_is_closed_at_home (Area *self)
{
  return self != NULL && (peek (&self->closed_at_home) > 0 || area_is_closed_at_home (self->parent));
}

Entry *
entry_new (Area *area,
           gboolean at_home)
{
  guint index = tally (&ledger.n_entries);

  g_assert_cmpuint (index, <, ROOM);
  ledger.entries[index] = (Entry){ area, at_home };
  return submitting = &ledger.entries[index];
}

void
entry_submitted (Entry *self,
                 FerryFuture *future)
{
  submitting = NULL;
  if (future != NULL)
    self->future = ferry_future_ref (future);
}

void
entry_note_run (Entry *self)
{
  g_assert_true (submitting == NULL);
  g_assert_cmpuint (tally (&self->n_runs), ==, 0);
  g_assert_cmpuint (peek (&self->n_data_frees), ==, 0);
  g_assert_false (area_is_closed (self->area));
  g_assert_true (ferry_handle_get_current () == self->area->handle);

  if (self->at_home)
    {
      g_assert_true (ledger_is_at_home ());
      g_assert_false (area_is_closed_at_home (self->area));
    }
}

void
entry_note_data_free (Entry *self)
{
  gboolean turned_away = submitting == self;

  g_assert_true (turned_away || !area_is_closed (self->area));
  g_assert_true (turned_away || !self->at_home || ledger_is_at_home ());
  g_assert_cmpuint (tally (&self->n_data_frees), ==, 0);
}

Token *
token_new (gconstpointer maker,
           guint number)
{
  tally (&ledger.n_tokens_made);
  return g_memdup2 (&(Token){ maker, number }, sizeof (Token));
}

void
token_free (gpointer token)
{
  g_assert_nonnull (((Token *) token)->maker);
  ((Token *) token)->maker = NULL;
  g_free (token);
  tally (&ledger.n_tokens_freed);
}
