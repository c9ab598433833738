/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/support/servers/servers.h"

/* For the fixtures of servers. Programs run in the scratch folder. */

/* The program's path. Without one, as require_package(). */
const char *require_program (const char *name, const char *package);

/* Makes the certificates and the folder that the web servers share. */
void ensure_site (void);

gboolean run_shell (const char *command);

/* The port stays bound, so it goes to nobody but a server that asks for it by number. */
guint16 reserve_port (void);

/* Starts a server that ends with this program. Returns once it listens on @port, or 0 if it ends first. */
GPid launch (const char *const *argv, guint16 port);
