/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_SEMAPHORE (ferry_semaphore_get_type ())

/**
 * FERRY_SEMAPHORE_MAX_PERMITS: (skip)
 *
 * The most permits that a semaphore can have, held or not.
 *
 * Since: 0.1
 */
#define FERRY_SEMAPHORE_MAX_PERMITS 0x7fffffff

typedef struct _FerryPermit FerryPermit;
typedef struct _FerrySemaphore FerrySemaphore;

FERRY_AVAILABLE_IN_ALL
GType           ferry_semaphore_get_type         (void);
FERRY_AVAILABLE_IN_ALL
FerrySemaphore *ferry_semaphore_new              (guint n_permits);
FERRY_AVAILABLE_IN_ALL
FerrySemaphore *ferry_semaphore_ref              (FerrySemaphore *self);
FERRY_AVAILABLE_IN_ALL
void            ferry_semaphore_unref            (FerrySemaphore *self);
FERRY_AVAILABLE_IN_ALL
FerryPermit    *ferry_semaphore_acquire          (FerrySemaphore  *self,
                                                  guint            n_permits,
                                                  GError         **error) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
FerryPermit    *ferry_semaphore_blocking_acquire (FerrySemaphore  *self,
                                                  guint            n_permits,
                                                  GError         **error) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
FerryPermit    *ferry_semaphore_try_acquire      (FerrySemaphore  *self,
                                                  guint            n_permits,
                                                  GError         **error) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
gboolean        ferry_semaphore_add_permits      (FerrySemaphore  *self,
                                                  guint            n_permits,
                                                  GError         **error);
FERRY_AVAILABLE_IN_ALL
guint           ferry_semaphore_get_available    (FerrySemaphore *self);
FERRY_AVAILABLE_IN_ALL
void            ferry_semaphore_close            (FerrySemaphore *self);

FERRY_AVAILABLE_IN_ALL
void            ferry_permit_release             (FerryPermit *self);
FERRY_AVAILABLE_IN_ALL
void            ferry_permit_forget              (FerryPermit *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryPermit, ferry_permit_release)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerrySemaphore, ferry_semaphore_unref)

G_END_DECLS
