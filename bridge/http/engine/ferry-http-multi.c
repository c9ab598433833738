/* SPDX-License-Identifier: MIT */

#include "bridge/http/engine/ferry-http-multi-private.h"

#include "bridge/http/engine/ferry-http-cloexec-private.h"
#include "bridge/http/engine/ferry-http-curl-private.h"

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

/* A connection stays in the poller between transfers, which saves two system calls on each. It
 * leaves when it is closed, or has news while libcurl wants none. Other descriptors, such as the
 * resolver's, are closed without notice, so they leave as soon as libcurl has done with them. */
typedef struct
{
  FerryRegistration registration;
  FerryHttpMulti *multi;
  GIOCondition condition;
  gboolean is_wanted;
  gboolean is_connection;
} Socket;

struct _FerryHttpMulti
{
  CURLM *handle;
  GHashTable *sockets; /* descriptor to Socket */
  FerryList stuck;     /* (element-type FerryHttpMember) */
  FerryWorker *worker;
  FerryHttpDoneFunc done;
  FerryHttpNotifyFunc notify;
  gpointer notify_data;

  gint64 deadline; /* libcurl's */
  gint64 timer_deadline;
  FerryTimer timer;
};

/* NULL for a handle of libcurl's own. */
static FerryHttpMember *
get_member (CURL *easy)
{
  char *member = NULL;

  curl_easy_getinfo (easy, CURLINFO_PRIVATE, &member);
  return (gpointer) member;
}

static void
report_ended (FerryHttpMulti *self)
{
  FerryLink *link;
  CURLMsg *message;
  int n_left;

  while ((message = curl_multi_info_read (self->handle, &n_left)) != NULL)
    self->done (get_member (message->easy_handle), message->data.result);
  while ((link = ferry_list_first (&self->stuck)) != NULL)
    self->done (FERRY_CONTAINER_OF (link, FerryHttpMember, stuck_link), CURLE_COULDNT_CONNECT);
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

  /* The client sees that the process is exiting, and ends every transfer. */
  if (!ferry_http_curl_enter ())
    {
      self->notify (self->notify_data);
      return;
    }

  curl_multi_socket_action (self->handle, fd, events, &n_running);
  ferry_http_curl_leave ();
}

void
ferry_http_multi_poll (FerryHttpMulti *self)
{
  if (self->deadline != FERRY_NEVER && self->deadline <= g_get_monotonic_time ())
    {
      self->deadline = FERRY_NEVER;
      act (self, CURL_SOCKET_TIMEOUT, 0);
    }

  report_ended (self);
  update_timer (self);
}

static void
on_timer (FerryWaiter *waiter)
{
  FerryHttpMulti *self = FERRY_CONTAINER_OF (waiter, FerryHttpMulti, timer.waiter);

  self->timer_deadline = FERRY_NEVER;
  self->notify (self->notify_data);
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
on_ready (FerryRegistration *registration,
          GIOCondition ready)
{
  Socket *socket = FERRY_CONTAINER_OF (registration, Socket, registration);
  FerryHttpMulti *self = socket->multi;

  if (!socket->is_wanted)
    {
      ferry_poller_deregister (ferry_worker_get_poller (self->worker), registration);
      return;
    }

  /* After an error, reading first lets libcurl see a reply that came before it. */
  act (self, registration->fd,
       (ready & (G_IO_IN | G_IO_HUP | G_IO_ERR) ? CURL_CSELECT_IN : 0) |
           (ready & (G_IO_OUT | G_IO_HUP | G_IO_ERR) ? CURL_CSELECT_OUT : 0));
  ferry_http_multi_poll (self);
}

static Socket *
add_socket (FerryHttpMulti *self,
            int fd)
{
  Socket *socket = g_new0 (Socket, 1);

  socket->registration = (FerryRegistration){ .fd = fd, .func = on_ready };
  socket->multi = self;
  g_hash_table_insert (self->sockets, GINT_TO_POINTER (fd), socket);
  return socket;
}

static void
socket_free (gpointer data)
{
  Socket *socket = data;

  ferry_poller_deregister (ferry_worker_get_poller (socket->multi->worker), &socket->registration);
  g_free (socket);
}

/* Takes @shortage. */
static void
note_shortage (FerryHttpMember *member,
               GError *shortage)
{
  g_clear_error (&member->shortage);
  member->shortage = shortage;
}

static void
register_socket (Socket *socket,
                 GIOCondition condition,
                 CURL *easy)
{
  FerryHttpMember *member;
  GError *error = NULL;

  if (ferry_poller_register (ferry_worker_get_poller (socket->multi->worker), &socket->registration, condition, &error))
    {
      socket->condition = condition;
    }
  else if ((member = get_member (easy)) != NULL && !ferry_link_is_linked (&member->stuck_link))
    {
      /* Telling libcurl would end every transfer. */
      note_shortage (member, g_steal_pointer (&error));
      ferry_list_append (&socket->multi->stuck, &member->stuck_link);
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
  if (!socket->registration.added || socket->condition != condition)
    register_socket (socket, condition, easy);

  return 0;
}

static curl_socket_t
open_connection (void *data,
                 curlsocktype purpose,
                 struct curl_sockaddr *address)
{
  int fd = socket (address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
  FerryHttpMember *member = data;
  GError *error = NULL;

  if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM))
    {
      ferry_set_no_resources (&error, "open a connection", errno);
      note_shortage (member, error);
    }

  if (fd < 0)
    return CURL_SOCKET_BAD;

  add_socket (member->multi, fd)->is_connection = TRUE;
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
                      FerryHttpNotifyFunc notify,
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
  self->notify = notify;
  self->notify_data = data;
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
  /* The clean-up still calls back. */
  ferry_http_curl_free ((GDestroyNotify) (GCallback) curl_multi_cleanup, self->handle);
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
                      FerryHttpMember *member)
{
  CURL *easy = member->easy;
  gboolean added;

  member->multi = self;
  curl_easy_setopt (easy, CURLOPT_PRIVATE, member);
  curl_easy_setopt (easy, CURLOPT_NOSIGNAL, 1L);
  /* Otherwise removing a handle waits for its name look-up. */
  curl_easy_setopt (easy, CURLOPT_QUICK_EXIT, 1L);
  curl_easy_setopt (easy, CURLOPT_OPENSOCKETFUNCTION, open_connection);
  curl_easy_setopt (easy, CURLOPT_OPENSOCKETDATA, member);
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
                         FerryHttpMember *member)
{
  if (ferry_http_curl_enter ())
    {
      curl_multi_remove_handle (self->handle, member->easy);
      ferry_http_curl_leave ();
    }

  if (ferry_link_is_linked (&member->stuck_link))
    ferry_link_remove (&member->stuck_link);
  g_clear_error (&member->shortage);
}
