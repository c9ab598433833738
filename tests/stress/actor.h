/* SPDX-License-Identifier: MIT */

/* An actor is a thread, task, job, hook, callback or destroy notify that takes a few random steps,
 * most of which start more actors. It waits only for what it started itself, and all of that ends
 * of its own accord. So a round needs no final cancellation that could cover up a lost wake-up:
 * a hang is always Ferry's. */

#pragma once

#include "tests/stress/ledger.h"
#include "tests/stress/trace.h"

#define N_SHARED_SCOPES 4
#define N_SHARED_OBJECTS 2
#define N_BOARD_SLOTS 4
#define N_PERMITS 3
#define DEPTH 3

typedef enum
{
  MOOD_CALM,   /* nothing is cancelled, so nothing may fail */
  MOOD_ROUGH,  /* work is cancelled and timed out, owners go and the runtime is shut down */
  MOOD_SCARCE, /* the same, and threads and stacks are refused too */
} Mood;

/* An object with a scope, as a window has. It is a GCancellable for the sake of a signal. */
typedef struct
{
  GCancellable *object;
  Area *area;
  Area *disposal; /* no scope; it counts as closed when the object is disposed */
  gboolean closes_on_signal;
  atomic_uint is_going;
} Window;

/* What the actors of a round share. */
typedef struct
{
  Mood mood;
  guint64 steps;         /* a bit for each kind of step that this round takes */
  FerryRuntime *runtime; /* NULL for the default one, which is where objects' own scopes are */
  GMainContext *context; /* the home thread's */
  GPtrArray *sources;    /* (element-type GSource) that watch the pollable scopes */
  FerryScope *top;
  Area *root; /* of @top */
  FerryScope *scopes[N_SHARED_SCOPES];
  Area *areas[N_SHARED_SCOPES];
  Window windows[N_SHARED_OBJECTS];
  gboolean has_plugins;
  GCancellable *cancellable;
  _Atomic (FerryFuture *) board[N_BOARD_SLOTS]; /* (owned) futures for anyone to cancel */
  FerrySemaphore *semaphore;
  atomic_uint n_permits_held;
  atomic_uint n_actors;    /* spawned and not yet freed */
  atomic_uint n_spawns;    /* steps that started actors */
  atomic_uint n_chains;    /* steps that asked to make a long chain */
  atomic_uint is_finished; /* an actor that starts from now on takes no steps */

  /* If there are to be transfers */
  GBytes *big_body;
  const char *big_url;
  const char *echo_url;
  const char *slow_url;
} World;

typedef enum
{
  ROLE_NOTIFY,   /* a destroy notify or an activate function: it neither waits nor runs a loop */
  ROLE_CALLBACK, /* of the main loop: a source, a delivery or a main hook */
  ROLE_TASK,
  ROLE_LOCAL_TASK,
  ROLE_BLOCKING_JOB,
  ROLE_COMPUTE_JOB,
  ROLE_THREAD,
} Role;

/* The blocking hook that may be waiting for an actor. It must call none that would queue behind that. */
typedef enum
{
  TURN_NONE,
  TURN_OF_PLUGIN,
  TURN_OF_HOST,
} Turn;

typedef struct _Actor Actor;
struct _Actor
{
  World *world;
  GRand *dice;
  Area *area;
  Role role;
  guint depth; /* generations that may still follow */
  Turn turn;
  Trace *cause; /* the step that started it */
  Trace *step;  /* the one that it is taking */

  /* Of one that was spawned */
  Entry *entry;
  void (*script) (Actor *self);
  gpointer prop;
  GDestroyNotify prop_free;
};

/* Counts an actor in. Its own dice come from the caller's. */
Actor *actor_new (Actor *parent, Area *area, Role role);

/* Counts it out, and lets the home thread see that. */
void actor_free (Actor *self);

/* The data_free of an actor that has an entry. It may take steps of its own. */
void actor_end (gpointer actor);

/* Picks the kinds of step for a round. A few kinds, taken often, meet more than all of them would. */
guint64 pick_steps (GRand *dice);

/* Takes a few steps. */
void actor_play (Actor *self);

/* Runs @script in @area, in a random role. The future yields a Token whose maker is @entry. */
FerryFuture *actor_spawn (Actor *self, Area *area, void (*script) (Actor *self), gpointer prop, GDestroyNotify prop_free, Entry **entry);

/* Spawns an actor that plays, and wraps its future. */
FerryFuture *actor_start_child (Actor *self, Area *area, Entry **entry);

/* Delivers @future in @area to a new actor, which gets @prop, calls @check and plays. */
typedef void (*CheckFunc) (Actor *self, gpointer prop, gpointer value, GError **error);
void actor_deliver (Actor *self, Area *area, FerryFuture *future, CheckFunc check, gpointer prop);

/* May put time limits around @future, which it takes, and expose it to cancellation. */
FerryFuture *actor_wrap (Actor *self, FerryFuture *future);

/* Puts @future, which may be NULL, where anyone can cancel it, and cancels the one that was there. */
void actor_pin_to_board (Actor *self, FerryFuture *future);

/* Waits for @future in any way that the role allows. */
gpointer actor_wait (Actor *self, FerryFuture *future, GError **error);

/* After each wait, with its error: once a local task's owner has gone, only CANCELLED may come. */
void actor_check_resumed (Actor *self, const GError *error);

/* Its own, one that all share, or a window's. */
Area *actor_pick_area (Actor *self);

/* Checks that the mood explains @error, and clears it. Returns TRUE if there was none. */
gboolean actor_accept (Actor *self, GError **error);

/* The CheckFunc for a spawned actor. Takes the token, which must come from @entry unless that is NULL. */
void actor_check_token (Actor *self, gpointer entry, gpointer token, GError **error);

static inline gboolean
actor_is_rough (Actor *self)
{
  return self->world->mood != MOOD_CALM;
}

static inline gboolean
actor_may_wait (Actor *self)
{
  return self->role >= ROLE_TASK;
}

static inline gboolean
actor_may_block (Actor *self)
{
  return self->role >= ROLE_BLOCKING_JOB;
}
