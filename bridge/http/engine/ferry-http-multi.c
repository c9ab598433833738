/* SPDX-License-Identifier: MIT */

#include "bridge/http/engine/ferry-http-multi-private.h"

#include <sys/socket.h>
#include <unistd.h>

#include "bridge/http/engine/ferry-http-cloexec-private.h"

/* The library may be newer at run time than its headers. One that is older ignores these. */
#if !CURL_AT_LEAST_VERSION(8, 20, 0)
#define CURLMOPT_RESOLVE_THREADS_MAX ((CURLMoption) (CURLOPTTYPE_LONG + 20))
#define CURLMOPT_QUICK_EXIT ((CURLMoption) (CURLOPTTYPE_LONG + 21))
#endif

/* Enough that stuck look-ups hold up no other. */
#define MAX_RESOLVER_THREADS 512L

/* A connection stays in the poller between transfers, which saves two system calls on each. It
 * leaves when it is closed, or has news while libcurl wants none. Other descriptors, such as the
 * resolver's, are closed without notice, so they leave as soon as libcurl has done with them. */
typedef struct
{
  FerryWatch watch;
  FerryHttpMulti *multi;
  GIOCondition watched;
  gboolean is_wanted;
  gboolean is_connection;
} Socket;

struct _FerryHttpMulti
{
  CURLM *handle;
  CURLSH *cookie_jar;  /* made on demand */
  GHashTable *sockets; /* descriptor to Socket */
  FerryWorker *worker;
  FerryHttpDoneFunc done;
  void (*wake) (gpointer data);
  gpointer wake_data;

  gint64 deadline; /* libcurl's */
  gint64 timer_deadline;
  FerryTimer timer;
};

static void
report_ended (FerryHttpMulti *self)
{
  CURLMsg *message;
  int n_left;

  while ((message = curl_multi_info_read (self->handle, &n_left)) != NULL)
    {
      char *owner = NULL;

      curl_easy_getinfo (message->easy_handle, CURLINFO_PRIVATE, &owner);
      self->done (owner, message->data.result);
    }
}

static void
update_timer (FerryHttpMulti *self)
{
  if (self->timer_deadline == self->deadline)
    return;

  if (self->timer_deadline != FERRY_NEVER)
    ferry_timer_stop (&self->timer);
  if (self->deadline != FERRY_NEVER)
    ferry_timer_start (&self->timer, ferry_worker_get_timers (self->worker), self->deadline);
  self->timer_deadline = self->deadline;
}

static void
act (FerryHttpMulti *self,
     curl_socket_t fd,
     int events)
{
  int n_running;

  curl_multi_socket_action (self->handle, fd, events, &n_running);
  report_ended (self);
}

void
ferry_http_multi_drive (FerryHttpMulti *self)
{
  if (self->deadline != FERRY_NEVER && self->deadline <= g_get_monotonic_time ())
    {
      self->deadline = FERRY_NEVER;
      act (self, CURL_SOCKET_TIMEOUT, 0);
    }

  update_timer (self);
}

static void
on_timer (FerryWaiter *waiter)
{
  FerryHttpMulti *self = FERRY_CONTAINER_OF (waiter, FerryHttpMulti, timer.waiter);

  self->timer_deadline = FERRY_NEVER;
  self->wake (self->wake_data);
}

static int
on_deadline_changed (CURLM *handle,
                     long timeout_ms,
                     void *data)
{
  FerryHttpMulti *self = data;

  self->deadline = timeout_ms < 0 ? FERRY_NEVER : ferry_deadline_after (g_get_monotonic_time (), timeout_ms);
  return 0;
}

static void
on_ready (FerryWatch *watch,
          GIOCondition ready)
{
  Socket *socket = FERRY_CONTAINER_OF (watch, Socket, watch);
  FerryHttpMulti *self = socket->multi;

  if (!socket->is_wanted)
    {
      ferry_poller_unwatch (ferry_worker_get_poller (self->worker), watch);
      return;
    }

  /* After an error, reading first lets libcurl see a reply that came before it. */
  act (self, watch->fd,
       (ready & (G_IO_IN | G_IO_HUP | G_IO_ERR) ? CURL_CSELECT_IN : 0) |
           (ready & (G_IO_OUT | G_IO_HUP | G_IO_ERR) ? CURL_CSELECT_OUT : 0));
  update_timer (self);
}

static Socket *
add_socket (FerryHttpMulti *self,
            int fd)
{
  Socket *socket = g_new0 (Socket, 1);

  socket->watch = (FerryWatch){ .fd = fd, .func = on_ready };
  socket->multi = self;
  g_hash_table_insert (self->sockets, GINT_TO_POINTER (fd), socket);
  return socket;
}

static void
socket_free (gpointer data)
{
  Socket *socket = data;

  ferry_poller_unwatch (ferry_worker_get_poller (socket->multi->worker), &socket->watch);
  g_free (socket);
}

static int
on_interest_changed (CURL *easy,
                     curl_socket_t fd,
                     int what,
                     void *data,
                     void *assigned)
{
  FerryHttpMulti *self = data;
  Socket *socket = g_hash_table_lookup (self->sockets, GINT_TO_POINTER (fd));
  GIOCondition condition = (what & CURL_POLL_IN ? G_IO_IN : 0) | (what & CURL_POLL_OUT ? G_IO_OUT : 0);

  if (condition == 0)
    {
      if (socket != NULL && socket->is_connection)
        socket->is_wanted = FALSE;
      else
        g_hash_table_remove (self->sockets, GINT_TO_POINTER (fd));
      return 0;
    }

  if (socket == NULL)
    {
      socket = add_socket (self, fd);
      ferry_http_cloexec_pair (fd);
    }

  /* Reporting a failure would end every transfer. This way only one runs into its time limit. */
  socket->is_wanted = TRUE;
  if ((!socket->watch.added || socket->watched != condition) &&
      ferry_poller_watch (ferry_worker_get_poller (self->worker), &socket->watch, condition, NULL))
    socket->watched = condition;

  return 0;
}

static curl_socket_t
open_connection (void *data,
                 curlsocktype purpose,
                 struct curl_sockaddr *address)
{
  int fd = socket (address->family, address->socktype | SOCK_CLOEXEC, address->protocol);

  if (fd < 0)
    return CURL_SOCKET_BAD;

  add_socket (data, fd)->is_connection = TRUE;
  return fd;
}

static int
close_connection (void *data,
                  curl_socket_t fd)
{
  FerryHttpMulti *self = data;

  g_hash_table_remove (self->sockets, GINT_TO_POINTER (fd));
  return close (fd);
}

FerryHttpMulti *
ferry_http_multi_new (FerryWorker *worker,
                      FerryHttpDoneFunc done,
                      void (*wake) (gpointer data),
                      gpointer data)
{
  FerryHttpMulti *self;
  CURLM *handle;

  /* It is never undone: the host may use libcurl too, and resolver threads may still run. */
  if (curl_global_init (CURL_GLOBAL_DEFAULT) != CURLE_OK)
    return NULL;

  handle = ferry_http_cloexec_multi_init ();
  if (handle == NULL)
    return NULL;

  self = g_new0 (FerryHttpMulti, 1);
  self->handle = handle;
  self->sockets = g_hash_table_new_full (NULL, NULL, NULL, socket_free);
  self->worker = worker;
  self->done = done;
  self->wake = wake;
  self->wake_data = data;
  self->deadline = self->timer_deadline = FERRY_NEVER;
  self->timer.waiter.func = on_timer;

  curl_multi_setopt (handle, CURLMOPT_SOCKETFUNCTION, on_interest_changed);
  curl_multi_setopt (handle, CURLMOPT_SOCKETDATA, self);
  curl_multi_setopt (handle, CURLMOPT_TIMERFUNCTION, on_deadline_changed);
  curl_multi_setopt (handle, CURLMOPT_TIMERDATA, self);
  curl_multi_setopt (handle, CURLMOPT_RESOLVE_THREADS_MAX, MAX_RESOLVER_THREADS);
  curl_multi_setopt (handle, CURLMOPT_QUICK_EXIT, 1L);
  return self;
}

void
ferry_http_multi_free (FerryHttpMulti *self)
{
  /* This still calls back. */
  curl_multi_cleanup (self->handle);

  g_clear_pointer (&self->cookie_jar, curl_share_cleanup);
  g_hash_table_unref (self->sockets);
  ferry_timer_stop (&self->timer);
  g_free (self);
}

void
ferry_http_multi_set_max_connections (FerryHttpMulti *self,
                                      guint count)
{
  curl_multi_setopt (self->handle, CURLMOPT_MAXCONNECTS, (long) MIN (count, G_MAXINT));
}

gboolean
ferry_http_multi_add (FerryHttpMulti *self,
                      CURL *easy,
                      gpointer owner,
                      gboolean keep_cookies)
{
  if (keep_cookies)
    {
      if (self->cookie_jar == NULL)
        {
          self->cookie_jar = curl_share_init ();
          curl_share_setopt (self->cookie_jar, CURLSHOPT_SHARE, CURL_LOCK_DATA_COOKIE);
        }
      curl_easy_setopt (easy, CURLOPT_SHARE, self->cookie_jar);
      curl_easy_setopt (easy, CURLOPT_COOKIEFILE, "");
    }

  curl_easy_setopt (easy, CURLOPT_PRIVATE, owner);
  curl_easy_setopt (easy, CURLOPT_NOSIGNAL, 1L);
  /* Otherwise removing a handle waits for its name look-up. */
  curl_easy_setopt (easy, CURLOPT_QUICK_EXIT, 1L);
  curl_easy_setopt (easy, CURLOPT_OPENSOCKETFUNCTION, open_connection);
  curl_easy_setopt (easy, CURLOPT_OPENSOCKETDATA, self);
  curl_easy_setopt (easy, CURLOPT_CLOSESOCKETFUNCTION, close_connection);
  curl_easy_setopt (easy, CURLOPT_CLOSESOCKETDATA, self);

  return curl_multi_add_handle (self->handle, easy) == CURLM_OK;
}

void
ferry_http_multi_remove (FerryHttpMulti *self,
                         CURL *easy)
{
  curl_multi_remove_handle (self->handle, easy);
}
