/* SPDX-License-Identifier: MIT */

#pragma once

#include <gio/gio.h>

/* clang-format off */
G_BEGIN_DECLS

/* These mark what is exported, and by which release it first was. */
#define FERRY_AVAILABLE_IN_ALL __attribute__ ((visibility ("default")))
#define FERRY_AVAILABLE_IN_0_2 FERRY_AVAILABLE_IN_ALL

/**
 * FERRY_FOREVER:
 *
 * A duration that never ends, equal to `G_MAXINT64`. Durations are in
 * milliseconds, and a negative one is already due.
 *
 * Since: 0.1
 */
#define FERRY_FOREVER G_GINT64_CONSTANT (0x7fffffffffffffff)

typedef struct _FerryFuture FerryFuture;
typedef struct _FerryHandle FerryHandle;
typedef struct _FerryPromise FerryPromise;
typedef struct _FerryReceiver FerryReceiver;
typedef struct _FerrySender FerrySender;

/**
 * FerryFunc: (skip)
 * @data: the data that was given with the function
 * @error: return location for an error; never `NULL`
 *
 * The body of a task or job. It has failed when it sets @error.
 *
 * Returns: (transfer full) (nullable): the result
 * Since: 0.1
 */
typedef gpointer (*FerryFunc) (gpointer   data,
                               GError   **error);

G_END_DECLS
