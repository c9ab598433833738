/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/scope/ferry-handle-private.h"

/* A child of a scope that is closing starts out closing, or closed. */
void ferry_tree_attach (FerryHandle *child);
void ferry_tree_detach (FerryHandle *child);
