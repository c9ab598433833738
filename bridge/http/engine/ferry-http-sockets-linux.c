/* SPDX-License-Identifier: MIT */

/* An established connection stays in the poller between transfers, which saves two system calls on each. Other descriptors,
 * the resolver's and those that still connect, are closed without notice, so they leave as soon as libcurl has done with them. */

#include "bridge/http/engine/ferry-http-sockets-private.h"

#include "bridge/http/engine/ferry-http-cloexec-private.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

struct _FerryHttpSockets
{
  FerryPoller *poller;
  const FerryHttpSocketsFuncs *funcs;
  gpointer data;

  GHashTable *by_fd;
  GHashTable *by_address;
  gconstpointer newest; /* the connection that was last established; it may be gone */
  guint n_dead;
  guint n_unplaced; /* users whose connection is not known, so that none is surely idle */
};

static void
free_if_unused (FerryHttpSocket *socket)
{
  if (socket->registration.fd >= 0 || !ferry_list_is_empty (&socket->users))
    return;

  g_free (socket->certificate);
  g_free (socket);
}

static void
forget (gpointer data)
{
  FerryHttpSocket *socket = data;
  FerryHttpSockets *self = socket->set;

  ferry_poller_deregister (self->poller, &socket->registration);
  if (g_hash_table_lookup (self->by_address, &socket->address) == socket)
    g_hash_table_remove (self->by_address, &socket->address);
  self->n_dead -= socket->is_dead;
  socket->registration.fd = -1;
  free_if_unused (socket);
}

FerryHttpSockets *
ferry_http_sockets_new (FerryPoller *poller,
                        const FerryHttpSocketsFuncs *funcs,
                        gpointer data)
{
  FerryHttpSockets self = { poller, funcs, data, g_hash_table_new_full (NULL, NULL, NULL, forget),
                            g_hash_table_new (g_int64_hash, g_int64_equal) };

  return g_memdup2 (&self, sizeof self);
}

void
ferry_http_sockets_free (FerryHttpSockets *self)
{
  g_hash_table_unref (self->by_fd);
  g_hash_table_unref (self->by_address);
  g_free (self);
}

static gboolean
is_idle (FerryHttpSocket *socket)
{
  return socket->is_established && !socket->is_wanted && socket->registration.fd >= 0 &&
         ferry_list_is_empty (&socket->users) && socket->set->n_unplaced == 0;
}

void
ferry_http_socket_hang_up (FerryHttpSocket *socket)
{
  FerryHttpSockets *self = socket->set;
  char unread[16 * 1024];

  if (!is_idle (socket) || socket->is_dead)
    return;

  /* libcurl takes a connection that has bytes to read, such as TLS's goodbye, for a live one. */
  shutdown (socket->registration.fd, SHUT_RDWR);
  while (recv (socket->registration.fd, unread, sizeof unread, MSG_DONTWAIT) > 0)
    continue;

  ferry_poller_deregister (self->poller, &socket->registration);
  socket->is_dead = TRUE;
  self->n_dead++;
  self->funcs->died (self->data);
}

void
ferry_http_socket_set_corked (FerryHttpSocket *socket,
                              gboolean is_corked)
{
  socket->n_corks += is_corked ? 1 : -1;
  if (socket->n_corks == (is_corked ? 1 : 0))
    setsockopt (socket->registration.fd, IPPROTO_TCP, TCP_CORK, &is_corked, sizeof is_corked);
}

gboolean
ferry_http_socket_is_untried (FerryHttpSocket *socket)
{
  return !socket->has_answered && socket->set->newest == socket;
}

static gboolean
has_events (FerryHttpSocket *socket,
            int events)
{
  struct pollfd entry = { .fd = socket->registration.fd, .events = (short) events };

  return poll (&entry, 1, 0) == 1;
}

gboolean
ferry_http_socket_is_closed (FerryHttpSocket *socket)
{
  return has_events (socket, POLLRDHUP);
}

int
ferry_http_socket_count_unread (FerryHttpSocket *socket)
{
  int count = 0;

  ioctl (socket->registration.fd, FIONREAD, &count);
  return count;
}

gint64
ferry_http_socket_count_read (FerryHttpSocket *socket)
{
  int n_unread = ferry_http_socket_count_unread (socket);
  struct tcp_info info = { 0 };

  if (getsockopt (socket->registration.fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof info }) < 0 || info.tcpi_bytes_received == 0)
    return 0;

  return (gint64) info.tcpi_bytes_received - n_unread;
}

gboolean
ferry_http_socket_is_ready (FerryHttpSocket *socket)
{
  return socket->is_wanted && has_events (socket, socket->condition);
}

static gboolean
watch (FerryHttpSocket *socket,
       GIOCondition condition,
       GError **error)
{
  if (socket->registration.added && socket->condition == condition)
    return TRUE;

  socket->condition = condition;
  return ferry_poller_register (socket->set->poller, &socket->registration, condition, error);
}

/* libcurl may close a socket that still connects before it says so. By then epoll cannot be told which is meant, and
 * keeps the entry for as long as a forked child has a copy. So it leaves the poller while libcurl is likely to. */
static void
set_suspended (FerryHttpSockets *self,
               int fd,
               gboolean is_suspended)
{
  FerryHttpSocket *socket = g_hash_table_lookup (self->by_fd, GINT_TO_POINTER (fd));

  if (socket == NULL || socket->is_established)
    return;

  if (is_suspended)
    ferry_poller_deregister (self->poller, &socket->registration);
  else
    watch (socket, socket->condition, NULL);
}

void
ferry_http_sockets_set_suspended (FerryHttpSockets *self,
                                  FerryHttpSocketUser *user,
                                  gboolean is_suspended)
{
  for (gsize i = 0; i < MIN (user->n_opened, G_N_ELEMENTS (user->opened)); i++)
    set_suspended (self, user->opened[i], is_suspended);
}

static void
on_ready (FerryRegistration *registration,
          GIOCondition ready)
{
  FerryHttpSocket *socket = FERRY_CONTAINER_OF (registration, FerryHttpSocket, registration);
  FerryHttpSockets *self = socket->set;

  if (socket->is_wanted)
    {
      gboolean has_failed = (ready & G_IO_ERR) != 0;
      int fd = registration->fd;

      if (has_failed)
        set_suspended (self, fd, TRUE);

      /* After an error, reading first lets libcurl see a reply that came before it. */
      self->funcs->ready (self->data, fd,
                          (ready & (G_IO_IN | G_IO_HUP | G_IO_ERR) ? CURL_CSELECT_IN : 0) |
                              (ready & (G_IO_OUT | G_IO_HUP | G_IO_ERR) ? CURL_CSELECT_OUT : 0));

      if (has_failed)
        set_suspended (self, fd, FALSE);
    }
  else if (socket->condition == G_IO_HUP || !watch (socket, G_IO_HUP, NULL))
    {
      /* Bytes can wait for the next request, so only the end of the connection comes here a second time. */
      ferry_poller_deregister (self->poller, registration);
      ferry_http_socket_hang_up (socket);
    }
}

static FerryHttpSocket *
add (FerryHttpSockets *self,
     int fd)
{
  FerryHttpSocket *socket = g_new0 (FerryHttpSocket, 1);

  socket->registration = (FerryRegistration){ .fd = fd, .func = on_ready };
  socket->set = self;
  socket->last_stream = G_MAXUINT32;
  ferry_list_init (&socket->users);
  g_hash_table_insert (self->by_fd, GINT_TO_POINTER (fd), socket);
  return socket;
}

int
ferry_http_sockets_open (FerryHttpSockets *self,
                         FerryHttpSocketUser *user,
                         const struct curl_sockaddr *address)
{
  int fd = socket (address->family, address->socktype | SOCK_CLOEXEC, address->protocol);

  if (fd >= 0)
    {
      g_hash_table_remove (self->by_fd, GINT_TO_POINTER (fd));
      user->opened[user->n_opened++ % G_N_ELEMENTS (user->opened)] = fd;
    }

  return fd;
}

void
ferry_http_sockets_forget (FerryHttpSockets *self,
                           int fd)
{
  g_hash_table_remove (self->by_fd, GINT_TO_POINTER (fd));
}

int
ferry_http_sockets_close (void *self,
                          curl_socket_t fd)
{
  ferry_http_sockets_forget (self, fd);

  /* A forked child may have a copy of the descriptor, which would keep the connection open. */
  shutdown (fd, SHUT_RDWR);
  return close (fd);
}

gboolean
ferry_http_sockets_set_interest (FerryHttpSockets *self,
                                 int fd,
                                 int what,
                                 GError **error)
{
  FerryHttpSocket *socket = g_hash_table_lookup (self->by_fd, GINT_TO_POINTER (fd));
  GIOCondition condition = (what & CURL_POLL_IN ? G_IO_IN : 0) | (what & CURL_POLL_OUT ? G_IO_OUT : 0);

  if (condition == 0)
    {
      if (socket != NULL && socket->is_established)
        socket->is_wanted = FALSE;
      else
        g_hash_table_remove (self->by_fd, GINT_TO_POINTER (fd));
      return TRUE;
    }

  if (socket == NULL)
    {
      socket = add (self, fd);
      ferry_http_cloexec_pair (fd);
    }

  socket->is_wanted = TRUE;
  return watch (socket, condition, error);
}

static gint64
hash_address (const char *remote_address,
              int remote_port,
              int local_port)
{
  return (gint64) ((guint64) g_str_hash (remote_address) << 32 | (guint64) (guint16) remote_port << 16 | (guint16) local_port);
}

/* Whether @fd is connected, from @local_port. */
static gboolean
has_local_port (int fd,
                int local_port)
{
  struct sockaddr_in6 local = { 0 };

  /* The port has the same place in both families. */
  return getsockname (fd, (struct sockaddr *) &local, &(socklen_t){ sizeof local }) == 0 &&
         (local.sin6_family == AF_INET || local.sin6_family == AF_INET6) && ntohs (local.sin6_port) == local_port;
}

/* A name with several addresses has several sockets at first, of which libcurl has kept one. */
static FerryHttpSocket *
establish (FerryHttpSockets *self,
           FerryHttpSocketUser *user,
           gint64 address,
           int local_port)
{
  for (gsize i = 0; i < MIN (user->n_opened, G_N_ELEMENTS (user->opened)); i++)
    {
      FerryHttpSocket *socket = g_hash_table_lookup (self->by_fd, GINT_TO_POINTER (user->opened[i]));

      if ((socket == NULL || !socket->is_established) && (local_port > 0 ? has_local_port (user->opened[i], local_port) : user->opened[i] == address >> 32))
        {
          if (socket == NULL)
            socket = add (self, user->opened[i]);
          socket->is_established = TRUE;
          socket->address = address;
          self->newest = socket;
          g_hash_table_replace (self->by_address, &socket->address, socket);
          return socket;
        }
    }

  return NULL;
}

void
ferry_http_sockets_join (FerryHttpSockets *self,
                         FerryHttpSocketUser *user,
                         const char *remote_address,
                         int remote_port,
                         int local_port,
                         int fd)
{
  int unix_fd = user->n_opened > 0 ? user->opened[(user->n_opened - 1) % G_N_ELEMENTS (user->opened)] : fd;
  gint64 address = local_port > 0 ? hash_address (remote_address, remote_port, local_port) : (gint64) ((guint64) (guint) unix_fd << 32);
  FerryHttpSocket *socket = user->n_opened > 0 ? establish (self, user, address, local_port) : NULL;

  user->has_joined = TRUE;
  user->is_first = user->n_opened > 0;
  user->n_opened = 0;
  user->socket = socket != NULL ? socket : g_hash_table_lookup (self->by_address, &address);

  self->n_unplaced += user->socket == NULL;
  if (user->socket == NULL)
    return;

  ferry_list_append (&user->socket->users, &user->link);
  user->socket->n_joins++;
}

void
ferry_http_sockets_leave (FerryHttpSockets *self,
                          FerryHttpSocketUser *user)
{
  FerryHttpSocket *socket = g_steal_pointer (&user->socket);

  self->n_unplaced -= user->has_joined && socket == NULL;
  user->has_joined = FALSE;
  if (socket == NULL)
    return;

  /* A connection that ended while its last user was paused has left the poller. */
  ferry_link_remove (&user->link);
  if (is_idle (socket) && !socket->is_dead && !socket->registration.added)
    watch (socket, G_IO_HUP, NULL);
  free_if_unused (socket);
}

void
ferry_http_sockets_foreach (FerryHttpSockets *self,
                            void (*func) (FerryHttpSocket *socket))
{
  g_autoptr (GList) sockets = g_hash_table_get_values (self->by_address);

  for (GList *link = sockets; link != NULL; link = link->next)
    func (link->data);
}

guint
ferry_http_sockets_count_dead (FerryHttpSockets *self)
{
  return self->n_dead;
}
