/* SPDX-License-Identifier: MIT */

/* This folder is one unit. A future is in a scope and is waited for through a waiter, a waiter
 * wakes by posting to a loop, and a loop runs work, which is a future. So its files use each
 * other, and they alone use the fields of its structs.
 *
 * This header is the unit as its functions show it. The -struct.h headers are for the unit itself,
 * and for exec/, whose tasks, jobs and workers embed its structs. */

#pragma once

#include "runtime/core/ferry-cascade-private.h"
#include "runtime/core/ferry-frame-private.h"
#include "runtime/core/ferry-timer-private.h"
#include "runtime/core/ferry-work-private.h"
#include "runtime/platform/ferry-pin-private.h"
#include "runtime/platform/ferry-process-private.h"
#include "runtime/wait/ferry-current.h"
