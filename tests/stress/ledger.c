/* SPDX-License-Identifier: MIT */

#include "tests/stress/ledger.h"

#define ROOM 16384

static struct
{
  pthread_t home;
  gboolean short_of_threads;
  Nesting *nesting; /* the home thread's */
  Area areas[ROOM];
  Entry entries[ROOM];
  atomic_uint n_areas;
  atomic_uint n_entries;
  atomic_uint n_tokens;
} ledger;

/* The entry that this thread is handing to Ferry. No such call suspends a task. */
static _Thread_local Entry *submitting;

void
ledger_open (gboolean short_of_threads)
{
  ledger.short_of_threads = short_of_threads;
  ledger.home = pthread_self ();
  ledger.n_areas = 0;
  ledger.n_entries = 0;
}

static gboolean
entry_has_ended (Entry *self)
{
  return atomic_load (&self->n_data_frees) == 1 && (self->future == NULL || ferry_future_is_done (self->future));
}

void
ledger_close (void (*wait) (void))
{
  for (guint i = 0; i < ledger.n_entries; i++)
    {
      Entry *entry = &ledger.entries[i];

      while (wait != NULL && !entry_has_ended (entry))
        wait ();
      g_assert_true (entry_has_ended (entry));
      g_clear_pointer (&entry->future, ferry_future_unref);
    }

  for (guint i = 0; i < ledger.n_areas; i++)
    g_clear_pointer (&ledger.areas[i].handle, ferry_handle_unref);

  while (wait != NULL && ledger.n_tokens > 0)
    wait ();
  g_assert_cmpuint (ledger.n_tokens, ==, 0);
}

gboolean
ledger_is_at_home (void)
{
  return pthread_equal (pthread_self (), ledger.home);
}

void
ledger_check_thread (void)
{
  static _Thread_local char name[16];

  if (name[0] == '\0')
    g_assert_cmpint (pthread_getname_np (pthread_self (), name, sizeof name), ==, 0);

  if (!ledger.short_of_threads)
    g_assert_cmpstr (name, !=, NETWORK_THREAD_NAME);
}

void
nesting_push (Nesting *self,
              Area *caller,
              Area *closing)
{
  if (ledger_is_at_home ())
    {
      *self = (Nesting){ ledger.nesting, caller, closing };
      ledger.nesting = self;
    }
}

void
nesting_pop (Nesting *self)
{
  if (ledger_is_at_home ())
    {
      g_assert_true (ledger.nesting == self);
      ledger.nesting = self->outer;
    }
}

guint
nesting_count (Area *area)
{
  guint count = 0;

  for (Nesting *nesting = ledger.nesting; nesting != NULL; nesting = nesting->outer)
    count += area == NULL || area_contains (area, nesting->caller);

  return count;
}

Area *
area_new (Area *parent,
          FerryHandle *handle)
{
  guint index = tally (&ledger.n_areas);

  g_assert_cmpuint (index, <, ROOM);
  ledger.areas[index] = (Area){ parent, handle != NULL ? ferry_handle_ref (handle) : NULL, parent != NULL ? parent->plugin : NULL };
  return &ledger.areas[index];
}

gboolean
area_contains (Area *self,
               Area *other)
{
  return other != NULL && (other == self || area_contains (self, other->parent));
}

static gboolean
area_is_closed (Area *self)
{
  return self != NULL && (peek (&self->closed) > 0 || area_is_closed (self->parent));
}

gboolean
area_is_closed_at_home (Area *self)
{
  return self != NULL && (peek (&self->closed_at_home) > 0 || area_is_closed_at_home (self->parent) || area_is_closed_at_home (self->object));
}

void
area_check_running (Area *self)
{
  Area *closing = ledger_is_at_home () && ledger.nesting != NULL ? ledger.nesting->closing : NULL;

  ledger_check_thread ();
  g_assert_true (closing == NULL || area_contains (closing, self));
}

Entry *
entry_new (Area *area,
           gboolean at_home)
{
  guint index = tally (&ledger.n_entries);

  g_assert_cmpuint (index, <, ROOM);
  ledger.entries[index] = (Entry){ area, at_home, submitting };
  return submitting = &ledger.entries[index];
}

void
entry_submitted (Entry *self,
                 FerryFuture *future)
{
  submitting = self->outer;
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
  area_check_running (self->area);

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

  ledger_check_thread ();
  g_assert_true (turned_away || !area_is_closed (self->area));

  if (self->at_home && !turned_away)
    {
      g_assert_true (ledger_is_at_home ());
      area_check_running (self->area);
    }

  g_assert_cmpuint (tally_last (&self->n_data_frees, 1), ==, 0);
}

Token *
token_new (gconstpointer maker,
           guint number)
{
  tally (&ledger.n_tokens);
  return g_memdup2 (&(Token){ maker, number }, sizeof (Token));
}

void
token_free (gpointer token)
{
  ledger_check_thread ();
  g_assert_nonnull (((Token *) token)->maker);
  ((Token *) token)->maker = NULL;
  g_free (token);
  g_assert_cmpuint (tally_last (&ledger.n_tokens, -1), >, 0);
}
