/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_ERROR (ferry_error_quark ())
#define FERRY_TYPE_ERROR (ferry_error_get_type ())

/**
 * FerryError:
 * @FERRY_ERROR_BLOCKING_REFUSED: this thread must not block; the message names the call to use
 * @FERRY_ERROR_DEADLOCK: the wait could never end
 * @FERRY_ERROR_TAKEN: the result has another taker
 * @FERRY_ERROR_NO_RESOURCES: there is no stack, thread or descriptor to be had
 * @FERRY_ERROR_FORKED: Ferry was used in the child of a fork
 * @FERRY_ERROR_LAGGED: a broadcast receiver fell behind and missed items
 *
 * Errors of the runtime. Cancelled, timed out, closed and full are
 * `G_IO_ERROR_CANCELLED`, `G_IO_ERROR_TIMED_OUT`, `G_IO_ERROR_CLOSED` and
 * `G_IO_ERROR_WOULD_BLOCK`.
 *
 * Since: 0.1
 */
typedef enum
{
  FERRY_ERROR_BLOCKING_REFUSED,
  FERRY_ERROR_DEADLOCK,
  FERRY_ERROR_TAKEN,
  FERRY_ERROR_NO_RESOURCES,
  FERRY_ERROR_FORKED,
  FERRY_ERROR_LAGGED,
} FerryError;

FERRY_AVAILABLE_IN_ALL
GQuark ferry_error_quark    (void);
FERRY_AVAILABLE_IN_ALL
GType  ferry_error_get_type (void);

G_END_DECLS
