/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/bridge/http/websocket/servers.h"

#define MIB ((gsize) 1024 * 1024)

/* A loopback server whose part the test's own thread plays, to the byte. It has one connection at a time. */
typedef struct
{
  int listener;
  int fd;
  const char *url;
  char *request;
} Peer;

#define PEER_UPGRADE "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
#define PEER_DEFLATE "Sec-WebSocket-Extensions: permessage-deflate\r\n"

Peer *peer_new (void);
void peer_free (Peer *self);

/* Takes the next connection, and reads its request. Returns the line that answers its key. */
const char *peer_accept (Peer *self);

/* Does the whole handshake, with further @fields in the reply. @handshake may be NULL. */
FerryWebSocket *peer_open (Peer *self, FerryHandle *handle, FerryHttpRequest *handshake, const char *fields);

#define peer_say(self, literal) assert_true (script_send ((self)->fd, literal, sizeof (literal) - 1))
void peer_send_frame (Peer *self, guint8 first_byte, gconstpointer payload, gsize size);

/* The payload of the client's next frame, or NULL once it has hung up. */
GBytes *peer_read_frame (Peer *self, guint8 *first_byte);

#define peer_expect(self, first_byte, literal) peer_check_frame (self, first_byte, literal, sizeof (literal) - 1, __FILE__, __LINE__)
void peer_check_frame (Peer *self, guint8 first_byte, const char *payload, gsize size, const char *file, int line);
void peer_expect_close (Peer *self, guint code);
void peer_expect_hang_up (Peer *self);
void peer_hang_up (Peer *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Peer, peer_free)
