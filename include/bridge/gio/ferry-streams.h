/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

/* Each takes the caller's reference to its end of a channel of GBytes. */
FERRY_AVAILABLE_IN_ALL
GInputStream  *ferry_input_stream_new  (FerryHandle   *handle,
                                        FerryReceiver *receiver) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
GOutputStream *ferry_output_stream_new (FerryHandle *handle,
                                        FerrySender *sender) G_GNUC_WARN_UNUSED_RESULT;

G_END_DECLS
