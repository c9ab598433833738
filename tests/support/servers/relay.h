/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/support/runtimes.h"

/* A bad network: it carries TCP connections to a loopback server, and mistreats them as it is told.
 * Every call has taken effect when it returns. */
typedef struct _Relay Relay;

typedef enum
{
  RELAY_UP, /* from the client */
  RELAY_DOWN,
} RelayDirection;

typedef enum
{
  RELAY_PASS,
  RELAY_SPLIT, /* passes one byte at a time */
  RELAY_HOLD,  /* delays everything until another mode is set */
  RELAY_DROP,  /* loses everything in silence, the end of the connection too */
  RELAY_CLOSE, /* loses the next bytes, and closes the connection in good order */
  RELAY_RESET, /* loses the next bytes, and resets it */
} RelayMode;

/* Only the scheme and the port of @url count. */
Relay *relay_new (const char *url);
void relay_free (Relay *self);

/* "SCHEME://127.0.0.1:PORT" */
const char *relay_get_url (Relay *self);

/* For the connections that are open now, and for those that are made from now on. */
void relay_treat_open (Relay *self, RelayDirection direction, RelayMode mode);
void relay_treat_new (Relay *self, RelayDirection direction, RelayMode mode);

/* Ends the open connections at once, with RELAY_CLOSE or RELAY_RESET. */
void relay_end_open (Relay *self, RelayMode mode);

/* Connections that have been made, and those that the client has ended. */
Event *relay_get_connections (Relay *self);
Event *relay_get_hang_ups (Relay *self);

/* Counts each time that bytes reach the relay, whatever then becomes of them. */
Event *relay_get_arrivals (Relay *self, RelayDirection direction);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Relay, relay_free)
