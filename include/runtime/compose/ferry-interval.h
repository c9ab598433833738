/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_INTERVAL (ferry_interval_get_type ())
#define FERRY_TYPE_MISSED_TICKS (ferry_missed_ticks_get_type ())

typedef struct _FerryInterval FerryInterval;

/**
 * FerryMissedTicks: (skip)
 * @FERRY_MISSED_TICKS_BURST: give every tick, at once, until it has caught up
 * @FERRY_MISSED_TICKS_DELAY: give the next tick one period from now
 * @FERRY_MISSED_TICKS_SKIP: give the next tick at the next point of the original schedule
 *
 * What a [struct@Ferry.Interval] does after a tick was taken more than 5 ms late.
 *
 * Since: 0.1
 */
typedef enum
{
  FERRY_MISSED_TICKS_BURST,
  FERRY_MISSED_TICKS_DELAY,
  FERRY_MISSED_TICKS_SKIP,
} FerryMissedTicks;

FERRY_AVAILABLE_IN_ALL
GType          ferry_missed_ticks_get_type (void);
FERRY_AVAILABLE_IN_ALL
GType          ferry_interval_get_type     (void);
FERRY_AVAILABLE_IN_ALL
FerryInterval *ferry_interval_new          (FerryHandle      *handle,
                                            gint64            period_ms,
                                            FerryMissedTicks  missed_ticks);
FERRY_AVAILABLE_IN_ALL
FerryInterval *ferry_interval_ref          (FerryInterval *self);
FERRY_AVAILABLE_IN_ALL
void           ferry_interval_unref        (FerryInterval *self);
FERRY_AVAILABLE_IN_ALL
gboolean       ferry_interval_tick         (FerryInterval  *self,
                                            gint64         *scheduled,
                                            GError        **error);
FERRY_AVAILABLE_IN_ALL
FerryFuture   *ferry_interval_ready        (FerryInterval *self) G_GNUC_WARN_UNUSED_RESULT;

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryInterval, ferry_interval_unref)

G_END_DECLS
