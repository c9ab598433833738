/* SPDX-License-Identifier: MIT */

/* What one round has handed to Ferry, and what Ferry has done with it. */

#pragma once

#include "tests/stress/rounds.h"

#include <pthread.h>

#define NETWORK_THREAD_NAME "ferry-network"

/* A scope. It lasts until the end of the round. */
typedef struct _Area Area;
struct _Area
{
  Area *parent;
  FerryHandle *handle;        /* (owned) (nullable) */
  FerryPlugin *plugin;        /* that it is part of, or NULL */
  Area *object;               /* another one that takes this one with it when it goes, or NULL */
  atomic_uint closed;         /* a close of it has been seen to be done */
  atomic_uint closed_at_home; /* the home thread has asked for one */
};

/* A function, delivery or hook. It lasts until the end of the round. */
typedef struct _Entry Entry;
struct _Entry
{
  Area *area;
  gboolean at_home;
  Entry *outer;        /* the one that was being submitted when a destroy notify made this one */
  FerryFuture *future; /* (owned) (nullable) kept to see that it ends */
  atomic_uint n_runs;
  atomic_uint n_data_frees;
};

/* A result or a message. It is on the heap, where the sanitizers watch it change hands. */
typedef struct
{
  gconstpointer maker;
  guint number;
} Token;

/* A call at home inside which other callbacks may run. It lives on its caller's stack. */
typedef struct _Nesting Nesting;
struct _Nesting
{
  Nesting *outer;
  Area *caller;  /* (nullable) */
  Area *closing; /* for a shutdown, the only area whose callbacks may run */
};

/* On the home thread, before and after everything else in a round. The second checks the books.
 * Where no shutdown has waited for all work, @wait is called until the books balance. */
void ledger_open (gboolean short_of_threads);
void ledger_close (void (*wait) (void));

gboolean ledger_is_at_home (void);

/* From any function that Ferry was given: it must not be on the network's thread, unless no other could be started. */
void ledger_check_thread (void);

/* These two do nothing away from home. */
void nesting_push (Nesting *self, Area *caller, Area *closing);
void nesting_pop (Nesting *self);

/* At home: how many of the calls that have not returned were made in @area, or in any for NULL. */
guint nesting_count (Area *area);

Area *area_new (Area *parent, FerryHandle *handle);
gboolean area_contains (Area *self, Area *other);
gboolean area_is_closed_at_home (Area *self);

/* From code of @self, as it starts or resumes: no shutdown of another area may be running it. */
void area_check_running (Area *self);

/* The caller then hands the entry to Ferry, and calls entry_submitted() with its future or NULL. */
Entry *entry_new (Area *area, gboolean at_home);
void entry_submitted (Entry *self, FerryFuture *future);

/* From the function and from its data_free. Each checks that it may be called here and now. */
void entry_note_run (Entry *self);
void entry_note_data_free (Entry *self);

Token *token_new (gconstpointer maker, guint number);
void token_free (gpointer token);
