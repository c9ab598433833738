/* SPDX-License-Identifier: MIT */

/* The round's plugin host and plugins. Each of their hooks is an actor, which checks that:
 *
 *  - It runs where its mode says, and blocking ones take turns.
 *  - Its plugin's static data is its own, and is freed once, after all of the plugin's work. */

#pragma once

#include "tests/stress/actor.h"

#define N_PLUGINS 3
#define N_MODES 4
#define N_PARTIALS 3
#define MAX_LIVES 48

/* One activation of a plugin, or the host's own hooks. */
typedef struct _Life Life;

typedef struct
{
  Actor *director; /* at home; it is the parent of the activate functions */
  FerryPluginHost *host;
  Area *area; /* the host's */
  FerryPlugin *plugins[N_PLUGINS];
  gboolean may_shut_down; /* while there are other actors */
} Stage;

extern Stage stage;

/* The hooks are named after their modes. */
extern const char *const hook_names[N_MODES];

/* At home, before the other actors start and after they have ended. */
void stage_init (Actor *director, Area *parent);
void stage_clear (void);

/* At home. Each checks the outcome. */
void stage_load (Actor *actor, FerryPlugin *plugin, gboolean reload);
void stage_shut_down (Area *caller);

/* How many activations have begun, and a check that those of @plugin among them have ended. */
guint stage_count_lives (void);
void stage_check_unloaded (FerryPlugin *plugin, guint count);

/* Floating arguments that make a hook a child of @caller. Its answer has @number, and if it may
 * wait it first sends partial answers with the numbers from 0. */
GVariant *order_new (Actor *caller, guint number);
guint answer_get_number (GVariant *answer);

/* A hook that @caller can wait for, of the host's or of a plugin's. */
const char *pick_hook (Actor *caller, gboolean of_host);

/* Calls such a hook. */
FerryFuture *call_any_hook (Actor *caller, guint number);
