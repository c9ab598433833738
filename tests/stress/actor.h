/* SPDX-License-Identifier: MIT */

/* An actor is a thread, task or job that takes a few random steps, most of which start more actors.
 * It waits only for what it started itself, and all of that ends of its own accord. So a round
 * needs no final cancellation that could cover up a lost wake-up: a hang is always Ferry's. */

#pragma once

#include "tests/stress/ledger.h"

#define N_SHARED_SCOPES 4
#define N_BOARD_SLOTS 4
#define N_PERMITS 3

typedef enum
{
  MOOD_CALM,   /* nothing is cancelled, so nothing may fail */
  MOOD_ROUGH,  /* work is cancelled and timed out, scopes close and the runtime is shut down */
  MOOD_SCARCE, /* the same, and threads and stacks are refused too */
} Mood;

/* What the actors of a round share. */
typedef struct
{
  Mood mood;
  FerryRuntime *runtime;
  GMainContext *context; /* the home thread's */
  FerryScope *top;       /* it has the home of all the rest */
  Area *root;            /* of @top */
  FerryScope *scopes[N_SHARED_SCOPES];
  Area *areas[N_SHARED_SCOPES];
  GCancellable *cancellable;
  _Atomic (FerryFuture *) board[N_BOARD_SLOTS]; /* (owned) futures for anyone to cancel */
  FerrySemaphore *semaphore;
  atomic_uint n_permits_held;
  atomic_uint n_actors; /* spawned and not yet freed */

  /* If there are to be transfers */
  GBytes *big_body;
  const char *big_url;
  const char *echo_url;
} World;

typedef enum
{
  ROLE_TASK,
  ROLE_LOCAL_TASK,
  ROLE_BLOCKING_JOB,
  ROLE_COMPUTE_JOB,
  ROLE_THREAD,
} Role;

typedef struct _Actor Actor;
struct _Actor
{
  World *world;
  GRand *dice;
  Area *area;
  Role role;
  guint depth; /* generations that may still follow */

  /* Of one that was spawned */
  Entry *entry;
  void (*script) (Actor *self);
  gpointer prop;
  GDestroyNotify prop_free;
};

/* Counts an actor or a delivery out, and lets the home thread see that. */
void world_note_exit (World *self);

/* Takes a few steps. */
void actor_play (Actor *self);

/* Runs @script in @area, in a random role. The future yields a Token whose maker is @entry. */
FerryFuture *actor_spawn (Actor *self, Area *area, void (*script) (Actor *self), gpointer prop, GDestroyNotify prop_free, Entry **entry);

/* May put time limits around @future, which it takes, and expose it to cancellation. */
FerryFuture *actor_wrap (Actor *self, FerryFuture *future);

/* Its own, or one that all share. */
Area *actor_pick_area (Actor *self);

/* Checks that the mood explains @error, and clears it. Returns TRUE if there was none. */
gboolean actor_accept (Actor *self, GError **error);

/* The steps that have files of their own. */
void step_use_queue (Actor *self);
void step_use_broadcast (Actor *self);
void step_hold_permits (Actor *self);
void step_wait_for_descriptor (Actor *self);
void step_call_gio (Actor *self);
void step_read_stream (Actor *self);
void step_transfer (Actor *self);

static inline gboolean
actor_is_rough (Actor *self)
{
  return self->world->mood != MOOD_CALM;
}
