/* SPDX-License-Identifier: MIT */

/* What one round has handed to Ferry, and what Ferry has done with it. */

#pragma once

#include "tests/stress/rounds.h"

#include <pthread.h>

/* A scope. It lasts until the end of the round. */
typedef struct _Area Area;
struct _Area
{
  Area *parent;
  FerryHandle *handle;        /* (owned) */
  atomic_uint closed;         /* a close of it has been seen to be done */
  atomic_uint closed_at_home; /* the home thread has asked for one */
};

/* A function or delivery. It lasts until the end of the round. */
typedef struct
{
  Area *area;
  gboolean at_home;
  FerryFuture *future; /* (owned) (nullable) kept to see that it ends */
  atomic_uint n_runs;
  atomic_uint n_data_frees;
} Entry;

/* A result or a message. It is on the heap, where the sanitizers watch it change hands. */
typedef struct
{
  gconstpointer maker;
  guint number;
} Token;

/* On the home thread, before and after everything else in a round. The second checks the books. */
void ledger_open (void);
void ledger_close (void);

gboolean ledger_is_at_home (void);

Area *area_new (Area *parent, FerryHandle *handle);
gboolean area_is_closed_at_home (Area *self);

/* The caller then hands the entry to Ferry, and calls entry_submitted() with its future or NULL. */
Entry *entry_new (Area *area, gboolean at_home);
void entry_submitted (Entry *self, FerryFuture *future);

/* From the function and from its data_free. Each checks that it may be called here and now. */
void entry_note_run (Entry *self);
void entry_note_data_free (Entry *self);

Token *token_new (gconstpointer maker, guint number);
void token_free (gpointer token);
