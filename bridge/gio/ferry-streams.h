/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-types.h"

G_BEGIN_DECLS

/* Each takes the caller's reference to its end of a channel of GBytes. */
FERRY_AVAILABLE_IN_ALL G_GNUC_WARN_UNUSED_RESULT
    GInputStream *
    ferry_input_stream_new (FerryHandle *handle, FerryReceiver *receiver);
FERRY_AVAILABLE_IN_ALL G_GNUC_WARN_UNUSED_RESULT
    GOutputStream *
    ferry_output_stream_new (FerryHandle *handle, FerrySender *sender);

G_END_DECLS
