/* SPDX-License-Identifier: MIT */

/* The steps that an actor can take. The table in steps.c says who may take each. */

#pragma once

#include "tests/stress/actor.h"

/* future-steps.c */
void step_wait_for_child (Actor *self);
void step_detach_child (Actor *self);
void step_deliver_child (Actor *self);
void step_wait_for_group (Actor *self);
void step_wait_for_promise (Actor *self);
void step_watch_cancellable (Actor *self);
void step_block_in_place (Actor *self);
void step_block_briefly (Actor *self);
void step_be_refused (Actor *self);
void step_sleep (Actor *self);
void step_yield (Actor *self);
void step_run_shielded (Actor *self);
void step_dump (Actor *self);
void step_cancel (Actor *self);

/* channel-steps.c */
void step_use_queue (Actor *self);
void step_use_broadcast (Actor *self);
void step_hold_permits (Actor *self);
void step_wait_for_descriptor (Actor *self);

/* gio-steps.c */
void step_call_gio (Actor *self);
void step_read_stream (Actor *self);

/* http-steps.c */
void step_echo (Actor *self);
void step_read_big_body (Actor *self);
void step_give_up_on_server (Actor *self);

/* scope-steps.c */
void step_use_own_scope (Actor *self);
void step_use_own_window (Actor *self);
void step_close_shared_scope (Actor *self);
void step_close_shared_window (Actor *self);
void step_work_until_closed (Actor *self);
void step_cancel_long_chain (Actor *self);
void step_run_nested_loop (Actor *self);
void step_shut_down (Actor *self);

/* Checks the outcome, and at home that nothing else runs meanwhile. */
void actor_shut_scope_down (Actor *self, FerryScope *scope, Area *area);

/* Gives the window its own scope, or else one in @parent that closes on its signal. */
void window_init (Window *self, Area *parent, gboolean closes_on_signal);
void window_clear (Window *self);

/* The area for an actor's work on the window, which for a plugin's also ends with the plugin. */
Area *window_get_area (Window *self, Actor *actor);

/* plugin-steps.c */
void step_call_hook (Actor *self);
void step_stream_hook (Actor *self);
void step_emit (Actor *self);
void step_unload (Actor *self);
void step_load (Actor *self);
void step_shut_host_down (Actor *self);
