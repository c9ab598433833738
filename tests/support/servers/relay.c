/* SPDX-License-Identifier: MIT */

#include "tests/support/servers/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "tests/support/servers/servers.h"

/* One direction of a connection. It reads again only once its buffer is empty. */
typedef struct
{
  int source; /* the other direction writes to it; -1 once closed */
  RelayMode mode;
  gboolean has_ended;
  gboolean has_passed_end;
  gsize start;
  gsize end;
  char buffer[32 * 1024];
} Flow;

typedef struct
{
  Flow flows[2]; /* by RelayDirection */
  gboolean has_hung_up;
} Link;

struct _Relay
{
  const char *url;
  guint16 server_port;
  int listener;
  int wake_fd;
  pthread_t thread;
  Event connections;
  Event hang_ups;
  Event arrivals[2];
  Event requests_done;

  pthread_mutex_t lock; /* guards all below; the thread releases it only to poll */
  GPtrArray *links;
  RelayMode new_modes[2];
  RelayMode ending; /* asked of the thread, unless it is RELAY_PASS */
  gboolean is_stopping;
};

static void
end_link (Link *link,
          RelayMode mode)
{
  for (Flow *flow = link->flows; flow < link->flows + 2; flow++)
    {
      if (flow->source < 0)
        continue;

      /* Closing a socket that has unread bytes would reset it. */
      if (mode == RELAY_RESET)
        setsockopt (flow->source, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 }, sizeof (struct linger));
      else
        shutdown (flow->source, SHUT_WR);

      close (flow->source);
      flow->source = -1;
    }
}

static void
accept_link (Relay *self)
{
  int client = accept4 (self->listener, NULL, NULL, SOCK_CLOEXEC);
  Link *link;

  if (client < 0)
    return;

  link = g_new0 (Link, 1);
  link->flows[RELAY_UP].source = client;
  link->flows[RELAY_DOWN].source = connect_loopback (self->server_port);
  for (int i = 0; i < 2; i++)
    {
      link->flows[i].mode = self->new_modes[i];
      if (link->flows[i].source < 0)
        end_link (link, RELAY_RESET);
      else
        setsockopt (link->flows[i].source, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof (int));
    }

  g_ptr_array_add (self->links, link);
  event_signal (&self->connections);
}

static gboolean
wants_to_read (const Flow *flow)
{
  return flow->start == flow->end && !flow->has_ended;
}

static gboolean
wants_to_write (const Flow *flow)
{
  return flow->mode != RELAY_HOLD && (flow->start < flow->end || flow->has_ended != flow->has_passed_end);
}

static void
read_flow (Relay *self,
           Link *link,
           RelayDirection direction)
{
  Flow *flow = &link->flows[direction];
  gssize size = recv (flow->source, flow->buffer, sizeof flow->buffer, MSG_DONTWAIT);

  if (size < 0 && errno == EAGAIN)
    return;

  flow->start = 0;
  flow->end = MAX (size, 0);
  flow->has_ended = size <= 0;
  if (size > 0)
    event_signal (&self->arrivals[direction]);
  else if (size < 0 && flow->mode != RELAY_DROP && flow->mode != RELAY_HOLD)
    end_link (link, RELAY_RESET);
}

static void
write_flow (Link *link,
            RelayDirection direction)
{
  Flow *flow = &link->flows[direction];
  int sink = link->flows[!direction].source;
  gssize size = (gssize) (flow->end - flow->start);

  if (flow->mode == RELAY_CLOSE || flow->mode == RELAY_RESET)
    end_link (link, flow->mode);
  else if (flow->mode != RELAY_DROP && size == 0)
    shutdown (sink, SHUT_WR);
  else if (flow->mode != RELAY_DROP)
    size = send (sink, flow->buffer + flow->start, flow->mode == RELAY_SPLIT ? 1 : size, MSG_DONTWAIT | MSG_NOSIGNAL);

  /* What a closed end refuses is lost. The other direction then reads why. */
  if (size >= 0)
    flow->start += size;
  else if (errno != EAGAIN)
    flow->start = flow->end;
  flow->has_passed_end = flow->has_ended;
}

static struct pollfd
get_interest (const Link *link,
              RelayDirection direction)
{
  short events = (short) ((wants_to_read (&link->flows[direction]) ? POLLIN : 0) |
                          (wants_to_write (&link->flows[!direction]) ? POLLOUT : 0) |
                          (direction == RELAY_UP && !link->has_hung_up ? POLLRDHUP : 0));

  return (struct pollfd){ .fd = events != 0 ? link->flows[direction].source : -1, .events = events };
}

static void
serve_link (Relay *self,
            Link *link,
            const struct pollfd *fds)
{
  if (!link->has_hung_up && (fds[RELAY_UP].revents & (POLLRDHUP | POLLHUP | POLLERR)) != 0)
    {
      link->has_hung_up = TRUE;
      event_signal (&self->hang_ups);
    }

  for (RelayDirection direction = RELAY_UP; direction <= RELAY_DOWN; direction++)
    {
      Flow *flow = &link->flows[direction];

      if (flow->source >= 0 && fds[direction].revents != 0 && wants_to_read (flow))
        read_flow (self, link, direction);
      if (flow->source >= 0 && wants_to_write (flow))
        write_flow (link, direction);
    }

  /* A client that has gone from a silent connection will never see the server's end. */
  if (link->flows[RELAY_UP].has_passed_end && link->has_hung_up &&
      (link->flows[RELAY_DOWN].has_passed_end || link->flows[RELAY_UP].mode == RELAY_DROP))
    end_link (link, RELAY_CLOSE);
}

static void
poll_once (Relay *self)
{
  gsize n_links = self->links->len;
  g_autofree struct pollfd *fds = g_new (struct pollfd, 2 * n_links + 2);
  struct pollfd *own = fds + 2 * n_links;
  eventfd_t ignored;

  for (gsize i = 0; i < 2 * n_links; i++)
    fds[i] = get_interest (self->links->pdata[i / 2], i % 2);
  own[0] = (struct pollfd){ .fd = self->listener, .events = POLLIN };
  own[1] = (struct pollfd){ .fd = self->wake_fd, .events = POLLIN };

  pthread_mutex_unlock (&self->lock);
  poll (fds, 2 * n_links + 2, -1);
  pthread_mutex_lock (&self->lock);

  for (gsize i = 0; i < n_links; i++)
    serve_link (self, self->links->pdata[i], fds + 2 * i);
  if (own[0].revents != 0)
    accept_link (self);
  if (own[1].revents != 0)
    eventfd_read (self->wake_fd, &ignored);
}

static void *
run_relay (void *data)
{
  Relay *self = data;

  pthread_mutex_lock (&self->lock);
  while (!self->is_stopping)
    {
      poll_once (self);

      for (guint i = self->links->len; i-- > 0;)
        {
          Link *link = self->links->pdata[i];

          if (self->ending != RELAY_PASS)
            end_link (link, self->ending);
          if (link->flows[RELAY_UP].source < 0)
            g_ptr_array_remove_index_fast (self->links, i);
        }

      if (self->ending != RELAY_PASS)
        event_signal (&self->requests_done);
      self->ending = RELAY_PASS;
    }
  pthread_mutex_unlock (&self->lock);

  return NULL;
}

static void
unlock_and_wake (Relay *self)
{
  pthread_mutex_unlock (&self->lock);
  eventfd_write (self->wake_fd, 1);
}

Relay *
relay_new (const char *url)
{
  g_autoptr (GUri) uri = g_uri_parse (url, G_URI_FLAGS_ENCODED, NULL);
  Relay *self = g_new0 (Relay, 1);
  guint16 port;

  pthread_mutex_init (&self->lock, NULL);
  self->links = g_ptr_array_new_with_free_func (g_free);
  self->server_port = g_uri_get_port (uri);
  self->wake_fd = eventfd (0, EFD_CLOEXEC);
  self->listener = bind_loopback (&port);
  self->url = lasting ("%s://127.0.0.1:%u", g_uri_get_scheme (uri), port);
  g_assert_cmpint (fcntl (self->listener, F_SETFL, O_NONBLOCK), ==, 0);
  g_assert_cmpint (listen (self->listener, SOMAXCONN), ==, 0);
  g_assert_cmpint (pthread_create (&self->thread, NULL, run_relay, self), ==, 0);
  return self;
}

void
relay_free (Relay *self)
{
  pthread_mutex_lock (&self->lock);
  self->is_stopping = TRUE;
  unlock_and_wake (self);
  pthread_join (self->thread, NULL);

  for (guint i = 0; i < self->links->len; i++)
    end_link (self->links->pdata[i], RELAY_CLOSE);
  close (self->listener);
  close (self->wake_fd);
  g_ptr_array_unref (self->links);
  pthread_mutex_destroy (&self->lock);
  g_free (self);
}

const char *
relay_get_url (Relay *self)
{
  return self->url;
}

void
relay_treat_open (Relay *self,
                  RelayDirection direction,
                  RelayMode mode)
{
  pthread_mutex_lock (&self->lock);
  for (guint i = 0; i < self->links->len; i++)
    ((Link *) self->links->pdata[i])->flows[direction].mode = mode;
  unlock_and_wake (self);
}

void
relay_treat_new (Relay *self,
                 RelayDirection direction,
                 RelayMode mode)
{
  pthread_mutex_lock (&self->lock);
  self->new_modes[direction] = mode;
  pthread_mutex_unlock (&self->lock);
}

/* The thread closes them, since a socket that is being polled would stay open. */
void
relay_end_open (Relay *self,
                RelayMode mode)
{
  guint n_done = atomic_load (&self->requests_done.count);

  pthread_mutex_lock (&self->lock);
  self->ending = mode;
  unlock_and_wake (self);
  event_wait (&self->requests_done, n_done + 1);
}

Event *
relay_get_connections (Relay *self)
{
  return &self->connections;
}

Event *
relay_get_hang_ups (Relay *self)
{
  return &self->hang_ups;
}

Event *
relay_get_arrivals (Relay *self,
                    RelayDirection direction)
{
  return &self->arrivals[direction];
}
