/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* Whether the value of no_proxy covers @origin, which is scheme://host:port. An entry is "*", or a name with
 * its subdomains, an address or a range of addresses. A name or an address may have a port. */
gboolean ferry_http_no_proxy_covers (const char *no_proxy, const char *origin);
