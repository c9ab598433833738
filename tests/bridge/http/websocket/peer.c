/* SPDX-License-Identifier: MIT */

#include "tests/bridge/http/websocket/peer.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#define KEY_FIELD "Sec-WebSocket-Key: "

Peer *
peer_new (void)
{
  Peer *self = g_new0 (Peer, 1);
  guint16 port;

  self->listener = bind_loopback (&port);
  self->fd = -1;
  self->url = lasting ("ws://127.0.0.1:%u", port);
  assert_int_equal (setsockopt (self->listener, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof (int)), 0);
  assert_int_equal (listen (self->listener, 1), 0);
  return self;
}

void
peer_hang_up (Peer *self)
{
  if (self->fd >= 0)
    close (self->fd);
  self->fd = -1;
}

void
peer_free (Peer *self)
{
  peer_hang_up (self);
  close (self->listener);
  g_free (self->request);
  g_free (self);
}

static gboolean
read_all (Peer *self,
          gpointer room,
          gsize size)
{
  return size == 0 || recv (self->fd, room, size, MSG_WAITALL) == (gssize) size;
}

const char *
peer_accept (Peer *self)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA1);
  GString *request = g_string_new (NULL);
  g_autofree char *answer = NULL;
  guint8 digest[20];
  gsize size = sizeof digest;
  char byte = 0;

  peer_hang_up (self);
  self->fd = accept4 (self->listener, NULL, NULL, SOCK_CLOEXEC);
  while (!g_str_has_suffix (request->str, "\r\n\r\n") && read_all (self, &byte, 1))
    g_string_append_c (request, byte);
  g_free (self->request);
  self->request = g_string_free (request, FALSE);

  assert_contains (self->request, KEY_FIELD);
  g_checksum_update (checksum, (guint8 *) strstr (self->request, KEY_FIELD) + strlen (KEY_FIELD), 24);
  g_checksum_update (checksum, (const guint8 *) "258EAFA5-E914-47DA-95CA-C5AB0DC85B11", -1);
  g_checksum_get_digest (checksum, digest, &size);
  answer = g_base64_encode (digest, size);
  return lasting ("Sec-WebSocket-Accept: %s\r\n", answer);
}

FerryWebSocket *
peer_open (Peer *self,
           FerryHandle *handle,
           FerryHttpRequest *handshake,
           const char *fields)
{
  FerryFuture *connecting = ferry_http_connect_web_socket (handle, NULL, handshake != NULL ? handshake : GET (self->url));
  const char *accept = peer_accept (self);

  assert_true (script_say (self->fd, lasting (PEER_UPGRADE "%s%s\r\n", accept, fields)));
  return socket_of (connecting);
}

void
peer_send_frame (Peer *self,
                 guint8 first_byte,
                 gconstpointer payload,
                 gsize size)
{
  guint8 header[10] = { first_byte, size > G_MAXUINT16 ? 127 : MIN (size, 126) };
  gsize header_size = size > G_MAXUINT16 ? 10 : (size >= 126 ? 4 : 2);

  for (gsize i = 2; i < header_size; i++)
    header[i] = (guint64) size >> 8 * (header_size - 1 - i);

  g_assert_true (script_send (self->fd, header, header_size) && script_send (self->fd, payload, size));
}

GBytes *
peer_read_frame (Peer *self,
                 guint8 *first_byte)
{
  g_autofree guint8 *payload = NULL;
  guint8 header[2], key[4];
  guint16 length = 0;
  gsize size;

  if (!read_all (self, header, sizeof header))
    return NULL;

  *first_byte = header[0];
  assert_in_range (header[1], 0x80, 0x80 + 126);
  size = header[1] & 0x7f;
  if (size == 126 && read_all (self, &length, sizeof length))
    size = ntohs (length);

  payload = g_malloc (size + 1);
  if (!read_all (self, key, sizeof key) || !read_all (self, payload, size))
    return NULL;

  for (gsize i = 0; i < size; i++)
    payload[i] ^= key[i % 4];

  return g_bytes_new_take (g_steal_pointer (&payload), size);
}

void
peer_check_frame (Peer *self,
                  guint8 first_byte,
                  const char *payload,
                  gsize size,
                  const char *file,
                  int line)
{
  guint8 seen = 0;
  g_autoptr (GBytes) frame = peer_read_frame (self, &seen);

  _assert_int_equal (seen, first_byte, file, line);
  _assert_int_equal (g_bytes_get_size (frame), size, file, line);
  _assert_memory_equal (g_bytes_get_data (frame, NULL), payload, size, file, line);
}

void
peer_expect_close (Peer *self,
                   guint code)
{
  peer_check_frame (self, 0x88, (char[]){ (char) (code >> 8), (char) code }, 2, __FILE__, __LINE__);
}

void
peer_expect_hang_up (Peer *self)
{
  char byte;

  assert_false (read_all (self, &byte, 1));
}
