/* SPDX-License-Identifier: MIT */

/* The steps of one round, kept so that a failure can say where it came. */

#pragma once

#include <ferry.h>

typedef struct _Trace Trace;

/* Forgets the last round's steps. A report shows @description, and a dump of @handle's scope. */
void trace_open (const char *description, FerryHandle *handle);
void trace_close (void);

/* @cause is the step that started the actor, or NULL. The strings are static. */
Trace *trace_begin (Trace *cause, const char *role, const char *step);
void trace_end (Trace *self);

/* Prints the steps that have not ended, each with those that led to it. For a dying process. */
void trace_report (void);
