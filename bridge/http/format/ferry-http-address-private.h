/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* Whether an IP address, of 4 or 16 bytes in network order, is that of one host on the public internet. */
gboolean ferry_http_address_is_public (const guint8 *address, gsize size);
