/* SPDX-License-Identifier: MIT */

#include "tests/support/servers/script.h"

#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/servers/servers.h"

#define MAX_REPLIES 32
#define MAX_CONNECTIONS 512

typedef struct
{
  GBytes *bytes;
  ScriptEnding ending;
  ScriptFunc func;
  gpointer data;
} Reply;

typedef struct
{
  Script *script;
  pthread_t thread;
  int fd; /* -1 once closed, under the script's lock */
} Connection;

struct _Script
{
  int listener;
  guint16 port;
  pthread_t acceptor;
  Event requests;
  Event hang_ups;
  Connection connections[MAX_CONNECTIONS];
  guint n_connections;

  pthread_mutex_t lock;
  Reply replies[MAX_REPLIES];
  guint n_replies;
  GPtrArray *received;
};

gboolean
script_send (int fd,
             gconstpointer data,
             gsize size)
{
  return send (fd, data, size, MSG_NOSIGNAL) == (gssize) size;
}

gboolean
script_say (int fd,
            const char *text)
{
  return script_send (fd, text, strlen (text));
}

static gboolean
read_head (int fd,
           GString *request)
{
  char byte;

  while (!g_str_has_suffix (request->str, "\r\n\r\n"))
    {
      if (read (fd, &byte, 1) != 1)
        return FALSE;
      g_string_append_c (request, byte);
    }

  return TRUE;
}

static void
read_body (int fd,
           GString *request)
{
  const char *field = strstr (request->str, "\r\nContent-Length: ");
  gsize size = field != NULL ? g_ascii_strtoull (strchr (field, ' '), NULL, 10) : 0;
  g_autofree char *body = g_malloc (size);
  gssize n_read = size > 0 ? recv (fd, body, size, MSG_WAITALL) : 0;

  if (n_read > 0)
    g_string_append_len (request, body, n_read);
}

static ScriptEnding
serve_request (Script *self,
               int fd)
{
  g_autoptr (GString) request = g_string_new (NULL);
  Reply reply;
  guint index;

  if (!read_head (fd, request))
    return THEN_CLOSE;

  pthread_mutex_lock (&self->lock);
  index = self->received->len;
  reply = self->replies[MIN (index, self->n_replies - 1)];
  g_ptr_array_add (self->received, NULL);
  pthread_mutex_unlock (&self->lock);

  if (reply.func == NULL)
    read_body (fd, request);

  pthread_mutex_lock (&self->lock);
  self->received->pdata[index] = g_strdup (request->str);
  pthread_mutex_unlock (&self->lock);
  event_signal (&self->requests);

  if (reply.func != NULL)
    return reply.func (fd, reply.data);

  script_send (fd, g_bytes_get_data (reply.bytes, NULL), g_bytes_get_size (reply.bytes));
  return reply.ending;
}

static void *
serve_connection (void *data)
{
  Connection *connection = data;
  Script *self = connection->script;
  ScriptEnding ending;
  char ignored[4096];

  do
    ending = serve_request (self, connection->fd);
  while (ending == THEN_KEEP);

  while (ending == THEN_STALL && read (connection->fd, ignored, sizeof ignored) > 0)
    continue;
  if (ending == THEN_RESET)
    setsockopt (connection->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 }, sizeof (struct linger));

  pthread_mutex_lock (&self->lock);
  close (connection->fd);
  connection->fd = -1;
  pthread_mutex_unlock (&self->lock);

  event_signal (&self->hang_ups);
  return NULL;
}

static void *
accept_connections (void *data)
{
  Script *self = data;
  int fd;

  while ((fd = accept4 (self->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0)
    {
      Connection *connection = &self->connections[self->n_connections++];

      g_assert_cmpuint (self->n_connections, <, MAX_CONNECTIONS);
      *connection = (Connection){ .script = self, .fd = fd };
      g_assert_cmpint (pthread_create (&connection->thread, NULL, serve_connection, connection), ==, 0);
    }

  return NULL;
}

Script *
script_new (void)
{
  Script *self = g_new0 (Script, 1);

  pthread_mutex_init (&self->lock, NULL);
  self->received = g_ptr_array_new_with_free_func (g_free);
  self->listener = bind_loopback (&self->port);
  g_assert_cmpint (listen (self->listener, MAX_CONNECTIONS), ==, 0);
  g_assert_cmpint (pthread_create (&self->acceptor, NULL, accept_connections, self), ==, 0);
  return self;
}

void
script_free (Script *self)
{
  shutdown (self->listener, SHUT_RDWR);
  pthread_join (self->acceptor, NULL);
  close (self->listener);

  for (guint i = 0; i < self->n_connections; i++)
    {
      pthread_mutex_lock (&self->lock);
      if (self->connections[i].fd >= 0)
        shutdown (self->connections[i].fd, SHUT_RDWR);
      pthread_mutex_unlock (&self->lock);
      pthread_join (self->connections[i].thread, NULL);
    }

  for (guint i = 0; i < self->n_replies; i++)
    g_clear_pointer (&self->replies[i].bytes, g_bytes_unref);
  g_ptr_array_unref (self->received);
  pthread_mutex_destroy (&self->lock);
  g_free (self);
}

static void
add_reply (Script *self,
           Reply reply)
{
  pthread_mutex_lock (&self->lock);
  g_assert_cmpuint (self->n_replies, <, MAX_REPLIES);
  self->replies[self->n_replies++] = reply;
  pthread_mutex_unlock (&self->lock);
}

void
script_add (Script *self,
            const char *reply,
            ScriptEnding ending)
{
  script_add_bytes (self, g_bytes_new (reply, strlen (reply)), ending);
}

void
script_add_bytes (Script *self,
                  GBytes *reply,
                  ScriptEnding ending)
{
  add_reply (self, (Reply){ .bytes = reply, .ending = ending });
}

void
script_add_func (Script *self,
                 ScriptFunc func,
                 gpointer data)
{
  add_reply (self, (Reply){ .func = func, .data = data });
}

const char *
script_get_url (Script *self)
{
  return lasting ("http://127.0.0.1:%u", self->port);
}

guint16
script_get_port (Script *self)
{
  return self->port;
}

Event *
script_get_requests (Script *self)
{
  return &self->requests;
}

Event *
script_get_hang_ups (Script *self)
{
  return &self->hang_ups;
}

const char *
script_get_request (Script *self,
                    guint index)
{
  const char *request;

  event_wait (&self->requests, index + 1);
  pthread_mutex_lock (&self->lock);
  request = self->received->pdata[index];
  pthread_mutex_unlock (&self->lock);
  return request;
}
