/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-types-private.h"

/* A descriptor that is readable from a raise until the next clear. Returns -1 with @error set. */
int ferry_signal_fd_new (GError **error);
void ferry_signal_fd_raise (int fd);
void ferry_signal_fd_clear (int fd);
