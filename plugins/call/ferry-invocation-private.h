/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/call/ferry-endpoint-private.h"
#include "plugins/ferry-invocation.h"

/* As ferry_endpoint_add_hook(), for a function that may be an interpreter's. */
void ferry_endpoint_add_handler (FerryEndpoint *self,
                                 const char *name,
                                 FerryHookTypes types,
                                 FerryHookMode mode,
                                 FerryHandlerFunc func,
                                 gpointer data,
                                 GDestroyNotify data_free);
