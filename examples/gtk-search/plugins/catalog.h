/* SPDX-License-Identifier: MIT */

#pragma once

#include <ferry.h>

/* A blocking hook that takes the server's URL and a query. */
GVariant *catalog_search (FerryCall *call, GVariant *args, gpointer data, GError **error);
