/* SPDX-License-Identifier: MIT */

/* What programs compile in, and the library's own symbols do not show: a plugin's entry point,
 * the error codes and the constants. */

#include <ferry.h>

typedef enum
{
  ABI_VERSION = FERRY_PLUGIN_ABI_VERSION,
  MAX_PERMITS = FERRY_SEMAPHORE_MAX_PERMITS,
} Constants;

G_STATIC_ASSERT (FERRY_FOREVER == G_MAXINT64); /* NOLINT(misc-redundant-expression) */
G_STATIC_ASSERT (FERRY_CHANNEL_UNBOUNDED == G_MAXSIZE);

Constants constants;
FerryError error_code;
FerryHttpError http_error_code;
FerryPluginError plugin_error_code;

FERRY_PLUGIN_DEFINE (NULL);
