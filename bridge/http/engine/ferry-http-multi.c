/* SPDX-License-Identifier: MIT */

#include "bridge/http/engine/ferry-http-multi-private.h"

#include "bridge/http/engine/ferry-http-cloexec-private.h"
#include "bridge/http/engine/ferry-http-curl-private.h"
#include "runtime/ferry-runtime-private.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

/* The library may be newer at run time than its headers. One that is older ignores these. */
#if !CURL_AT_LEAST_VERSION(8, 20, 0)
#define CURLMOPT_RESOLVE_THREADS_MAX ((CURLMoption) (CURLOPTTYPE_LONG + 20))
#define CURLMOPT_QUICK_EXIT ((CURLMoption) (CURLOPTTYPE_LONG + 21))
#endif

/* Enough that stuck look-ups hold up no other. */
#define MAX_RESOLVER_THREADS 512L

#define MAX_SPARES 64

/* A connection stays in the poller between transfers, which saves two system calls on each. It
 * leaves when it is closed, or has news while libcurl wants none. Other descriptors, such as the
 * resolver's, are closed without notice, so they leave as soon as libcurl has done with them. */
typedef struct
{
  FerryRegistration watch;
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
  FerryList stuck;     /* (element-type FerryHttpSeat) those whose descriptor could not be watched */
  FerryWorker *worker;
  FerryHttpDoneFunc done;
  void (*wake) (gpointer data);
  gpointer wake_data;

  /* Making and freeing an easy handle is an eighth of the instructions of a small request. */
  CURL *spares[MAX_SPARES];
  guint n_spares;
  guint64 spares_key;

  gint64 deadline; /* libcurl's */
  gint64 timer_deadline;
  FerryTimer timer;
};

/* NULL for a handle of libcurl's own. */
static FerryHttpSeat *
get_seat (CURL *easy)
{
  char *seat = NULL;

  curl_easy_getinfo (easy, CURLINFO_PRIVATE, &seat);
  return (gpointer) seat;
}

static void
report_stuck (FerryHttpMulti *self)
{
  FerryLink *link;

  while ((link = ferry_list_first (&self->stuck)) != NULL)
    self->done (FERRY_CONTAINER_OF (link, FerryHttpSeat, stuck_link)->owner, CURLE_COULDNT_CONNECT);
}

static void
report_ended (FerryHttpMulti *self)
{
  CURLMsg *message;
  int n_left;

  while ((message = curl_multi_info_read (self->handle, &n_left)) != NULL)
    self->done (get_seat (message->easy_handle)->owner, message->data.result);

  report_stuck (self);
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

  /* The engine then ends every transfer. */
  if (!ferry_http_curl_enter ())
    {
      self->wake (self->wake_data);
      return;
    }

  curl_multi_socket_action (self->handle, fd, events, &n_running);
  ferry_http_curl_leave ();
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

  report_stuck (self);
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
on_ready (FerryRegistration *watch,
          GIOCondition ready)
{
  Socket *socket = FERRY_CONTAINER_OF (watch, Socket, watch);
  FerryHttpMulti *self = socket->multi;

  if (!socket->is_wanted)
    {
      ferry_poller_deregister (ferry_worker_get_poller (self->worker), watch);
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

  socket->watch = (FerryRegistration){ .fd = fd, .func = on_ready };
  socket->multi = self;
  g_hash_table_insert (self->sockets, GINT_TO_POINTER (fd), socket);
  return socket;
}

static void
socket_free (gpointer data)
{
  Socket *socket = data;

  ferry_poller_deregister (ferry_worker_get_poller (socket->multi->worker), &socket->watch);
  g_free (socket);
}

/* Takes @shortage. */
static void
note_shortage (FerryHttpSeat *seat,
               GError *shortage)
{
  g_clear_error (&seat->shortage);
  seat->shortage = shortage;
}

static void
watch_socket (Socket *socket,
              GIOCondition condition,
              CURL *easy)
{
  FerryHttpSeat *seat;
  GError *error = NULL;

  if (ferry_poller_register (ferry_worker_get_poller (socket->multi->worker), &socket->watch, condition, &error))
    {
      socket->watched = condition;
    }
  else if ((seat = get_seat (easy)) != NULL && !ferry_link_is_linked (&seat->stuck_link))
    {
      /* Telling libcurl would end every transfer. */
      note_shortage (seat, g_steal_pointer (&error));
      ferry_list_append (&socket->multi->stuck, &seat->stuck_link);
    }

  g_clear_error (&error);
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

  socket->is_wanted = TRUE;
  if (!socket->watch.added || socket->watched != condition)
    watch_socket (socket, condition, easy);

  return 0;
}

static curl_socket_t
open_connection (void *data,
                 curlsocktype purpose,
                 struct curl_sockaddr *address)
{
  int fd = socket (address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
  FerryHttpSeat *seat = data;
  GError *error = NULL;

  if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM))
    {
      ferry_set_no_resources (&error, "open a connection", errno);
      note_shortage (seat, error);
    }

  if (fd < 0)
    return CURL_SOCKET_BAD;

  add_socket (seat->multi, fd)->is_connection = TRUE;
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
  CURLM *handle = ferry_http_cloexec_multi_init ();
  FerryHttpMulti *self;

  if (handle == NULL)
    return NULL;

  self = g_new0 (FerryHttpMulti, 1);
  self->handle = handle;
  self->sockets = g_hash_table_new_full (NULL, NULL, NULL, socket_free);
  ferry_list_init (&self->stuck);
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

static void
free_spares (FerryHttpMulti *self)
{
  while (self->n_spares > 0)
    curl_easy_cleanup (self->spares[--self->n_spares]);
}

void
ferry_http_multi_free (FerryHttpMulti *self)
{
  if (ferry_http_curl_enter ())
    {
      free_spares (self);

      /* This still calls back. */
      curl_multi_cleanup (self->handle);
      g_clear_pointer (&self->cookie_jar, curl_share_cleanup);
      ferry_http_curl_leave ();
    }
  else
    {
      while (self->n_spares > 0)
        ferry_http_curl_abandon (self->spares[--self->n_spares]);
      ferry_http_curl_abandon (self->handle);
      ferry_http_curl_abandon (self->cookie_jar);
    }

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

CURL *
ferry_http_multi_take_handle (FerryHttpMulti *self,
                              guint64 reuse_key)
{
  return self->n_spares > 0 && reuse_key == self->spares_key ? self->spares[--self->n_spares] : curl_easy_init ();
}

static void
release_handle (FerryHttpMulti *self,
                CURL *easy,
                guint64 reuse_key)
{
  if (reuse_key > self->spares_key)
    {
      free_spares (self);
      self->spares_key = reuse_key;
    }

  if (reuse_key == 0 || reuse_key != self->spares_key || self->n_spares == MAX_SPARES)
    {
      curl_easy_cleanup (easy);
      return;
    }

  /* It would outlive the buffer. */
  curl_easy_setopt (easy, CURLOPT_ERRORBUFFER, NULL);
  self->spares[self->n_spares++] = easy;
}

gboolean
ferry_http_multi_add (FerryHttpMulti *self,
                      CURL *easy,
                      FerryHttpSeat *seat,
                      gpointer owner,
                      gboolean keep_cookies)
{
  gboolean added;

  seat->multi = self;
  seat->owner = owner;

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

  curl_easy_setopt (easy, CURLOPT_PRIVATE, seat);
  curl_easy_setopt (easy, CURLOPT_NOSIGNAL, 1L);
  /* Otherwise removing a handle waits for its name look-up. */
  curl_easy_setopt (easy, CURLOPT_QUICK_EXIT, 1L);
  curl_easy_setopt (easy, CURLOPT_OPENSOCKETFUNCTION, open_connection);
  curl_easy_setopt (easy, CURLOPT_OPENSOCKETDATA, seat);
  curl_easy_setopt (easy, CURLOPT_CLOSESOCKETFUNCTION, close_connection);
  curl_easy_setopt (easy, CURLOPT_CLOSESOCKETDATA, self);

  if (!ferry_http_curl_enter ())
    return FALSE;

  added = curl_multi_add_handle (self->handle, easy) == CURLM_OK;
  ferry_http_curl_leave ();
  return added;
}

void
ferry_http_multi_remove (FerryHttpMulti *self,
                         CURL *easy,
                         FerryHttpSeat *seat,
                         guint64 reuse_key)
{
  if (ferry_http_curl_enter ())
    {
      curl_multi_remove_handle (self->handle, easy);
      release_handle (self, easy, reuse_key);
      ferry_http_curl_leave ();
    }
  else
    {
      ferry_http_curl_abandon (easy);
    }

  if (ferry_link_is_linked (&seat->stuck_link))
    ferry_link_remove (&seat->stuck_link);
  g_clear_error (&seat->shortage);
}
