/* SPDX-License-Identifier: MIT */

#include "bridge/http/engine/ferry-http-multi-private.h"

#include "bridge/http/engine/ferry-http-cloexec-private.h"
#include "bridge/http/engine/ferry-http-curl-private.h"
#include "bridge/http/engine/ferry-http-quirks-private.h"
#include "bridge/http/format/ferry-http-address-private.h"

#include <errno.h>
#include <netinet/in.h>

/* libcurl closes dead connections only when a transfer starts, and at most once a second. */
#define PRUNE_INTERVAL_MS 1100
#define MAX_PRUNES 3

/* With more dead connections than this, a handle that has no members does not wait to be pruned. */
#define MAX_DEAD 8

/* A request that follows a cancelled one this soon carries its reset, which saves the connection. */
#define RESET_DELAY_MS 20

struct _FerryHttpMulti
{
  CURLM *handle;
  FerryHttpSockets *sockets;
  FerryList stuck; /* (element-type FerryHttpMember) */
  guint n_members;
  gboolean is_retired;
  FerryWorker *worker;
  FerryHttpNotifyFunc notify;
  gpointer notify_data;

  gint64 deadline; /* libcurl's */
  gint64 reset_at;
  gint64 prune_at;
  guint n_prunes; /* since a connection last died */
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
    {
      FerryHttpMember *member = get_member (message->easy_handle);

      member->done (member, message->data.result);
    }

  while ((link = ferry_list_first (&self->stuck)) != NULL)
    {
      FerryHttpMember *member = FERRY_CONTAINER_OF (link, FerryHttpMember, stuck_link);

      member->done (member, CURLE_COULDNT_CONNECT);
    }
}

/* An early timer does no harm, so it is put back only when there is nothing to wait for. */
static void
update_timer (FerryHttpMulti *self)
{
  gint64 deadline = MIN (self->deadline, MIN (self->reset_at, self->prune_at));

  if (deadline == self->timer_deadline || (deadline > self->timer_deadline && deadline != FERRY_NEVER))
    return;

  if (self->timer_deadline != FERRY_NEVER)
    ferry_timer_stop (&self->timer);
  if (deadline != FERRY_NEVER)
    ferry_timer_start (&self->timer, ferry_worker_get_timers (self->worker), deadline);
  self->timer_deadline = deadline;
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

/* Pausing a stream and resuming it sends frames, and with them whatever libcurl has held back. */
static void
send_reset (FerryHttpSocket *socket)
{
  FERRY_LIST_FOREACH (link, &socket->users)
    if (socket->holds_reset && ferry_http_curl_enter ())
      {
        CURL *easy = FERRY_HTTP_MEMBER (link)->easy;

        socket->holds_reset = curl_easy_pause (easy, CURLPAUSE_ALL) != CURLE_OK;
        curl_easy_pause (easy, CURLPAUSE_CONT);
        ferry_http_curl_leave ();
      }

  if (socket->holds_reset)
    ferry_http_socket_hang_up (socket);
}

static curl_socket_t
refuse_connection (void *data,
                   curlsocktype purpose,
                   struct curl_sockaddr *address)
{
  return CURL_SOCKET_BAD;
}

/* Starts a transfer that gets no socket, for what libcurl does first. */
static void
prune (FerryHttpMulti *self)
{
  CURL *easy = ferry_http_sockets_count_dead (self->sockets) > 0 ? curl_easy_init () : NULL;

  if (easy == NULL)
    return;

  curl_easy_setopt (easy, CURLOPT_URL, "http://127.0.0.1:1/");
  curl_easy_setopt (easy, CURLOPT_PROXY, "");
  curl_easy_setopt (easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt (easy, CURLOPT_LOCALPORT, 1L); /* so no open connection suits it */
  curl_easy_setopt (easy, CURLOPT_OPENSOCKETFUNCTION, refuse_connection);

  /* With GnuTLS, libcurl 7.88 cannot tell that a connection is dead. So the last try closes all that have been idle a while. */
  if (self->n_prunes == MAX_PRUNES - 1)
    curl_easy_setopt (easy, CURLOPT_MAXAGE_CONN, 1L);

  if (ferry_http_curl_enter ())
    {
      curl_multi_add_handle (self->handle, easy);
      act (self, CURL_SOCKET_TIMEOUT, 0);
      curl_multi_remove_handle (self->handle, easy);
      ferry_http_curl_leave ();
    }
  ferry_http_curl_free ((GDestroyNotify) curl_easy_cleanup, easy);

  if (ferry_http_sockets_count_dead (self->sockets) > 0 && ++self->n_prunes < MAX_PRUNES)
    self->prune_at = ferry_deadline_after (g_get_monotonic_time (), PRUNE_INTERVAL_MS);
}

static gboolean
take_if_due (gint64 *deadline)
{
  if (*deadline == FERRY_NEVER || *deadline > g_get_monotonic_time ())
    return FALSE;

  *deadline = FERRY_NEVER;
  return TRUE;
}

void
ferry_http_multi_poll (FerryHttpMulti *self)
{
  if (take_if_due (&self->reset_at))
    ferry_http_sockets_foreach (self->sockets, send_reset);
  if (take_if_due (&self->prune_at))
    prune (self);
  if (take_if_due (&self->deadline))
    act (self, CURL_SOCKET_TIMEOUT, 0);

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
on_ready (gpointer data,
          int fd,
          int events)
{
  act (data, fd, events);
  ferry_http_multi_poll (data);
}

static void
on_died (gpointer data)
{
  FerryHttpMulti *self = data;

  self->n_prunes = 0;
  if (self->prune_at == FERRY_NEVER)
    self->prune_at = g_get_monotonic_time ();
  self->notify (self->notify_data);
}

/* Takes @shortage. */
static void
note_shortage (FerryHttpMember *member,
               GError *shortage)
{
  g_clear_error (&member->shortage);
  member->shortage = shortage;
}

static int
on_interest_changed (CURL *easy,
                     curl_socket_t fd,
                     int what,
                     void *data,
                     void *assigned)
{
  FerryHttpMulti *self = data;
  g_autoptr (GError) error = NULL;
  FerryHttpMember *member;

  /* Telling libcurl of a failure would end every transfer. */
  if (!ferry_http_sockets_set_interest (self->sockets, fd, what, &error) && (member = get_member (easy)) != NULL &&
      !ferry_link_is_linked (&member->stuck_link))
    {
      note_shortage (member, g_steal_pointer (&error));
      ferry_list_append (&self->stuck, &member->stuck_link);
    }

  return 0;
}

static gboolean
is_public (const struct curl_sockaddr *address)
{
  const guint8 *start = (const guint8 *) &address->addr;

  if (address->family == AF_INET)
    return ferry_http_address_is_public (start + G_STRUCT_OFFSET (struct sockaddr_in, sin_addr), sizeof (struct in_addr));

  return address->family == AF_INET6 && ferry_http_address_is_public (start + G_STRUCT_OFFSET (struct sockaddr_in6, sin6_addr), sizeof (struct in6_addr));
}

static gboolean
stop_resending (FerryHttpMember *member)
{
  member->was_stopped = member->user.has_joined;
  member->needs_http1 |= member->was_stopped && ferry_http_quirks_is_http1_required (member->detail);
  return member->was_stopped;
}

static curl_socket_t
open_connection (void *data,
                 curlsocktype purpose,
                 struct curl_sockaddr *address)
{
  FerryHttpMember *member = data;
  int fd;

  if (stop_resending (member))
    return CURL_SOCKET_BAD;

  if (member->public_origin != NULL && !is_public (address))
    {
      note_shortage (member, g_error_new (G_IO_ERROR, G_IO_ERROR_PERMISSION_DENIED, _ ("%s is at an address that is not public"), member->public_origin));
      return CURL_SOCKET_BAD;
    }

  fd = ferry_http_sockets_open (member->multi->sockets, &member->user, address);
  if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM))
    note_shortage (member, g_error_new (FERRY_ERROR, FERRY_ERROR_NO_RESOURCES, _ ("Cannot open a connection: %s"), g_strerror (errno)));

  return fd < 0 ? CURL_SOCKET_BAD : fd;
}

static int
start_look_up (void *resolver,
               void *reserved,
               void *data)
{
  return stop_resending (data);
}

FerryHttpMulti *
ferry_http_multi_new (FerryWorker *worker,
                      FerryHttpNotifyFunc notify,
                      gpointer data)
{
  static const FerryHttpSocketsFuncs funcs = { on_ready, on_died };
  CURLM *handle = ferry_http_cloexec_multi_init ();
  FerryHttpMulti *self;

  if (handle == NULL)
    return NULL;

  self = g_new0 (FerryHttpMulti, 1);
  self->handle = handle;
  self->sockets = ferry_http_sockets_new (ferry_worker_get_poller (worker), &funcs, self);
  ferry_list_init (&self->stuck);
  self->worker = worker;
  self->notify = notify;
  self->notify_data = data;
  self->deadline = self->reset_at = self->prune_at = self->timer_deadline = FERRY_NEVER;
  self->timer.waiter.func = on_timer;

  curl_multi_setopt (handle, CURLMOPT_SOCKETFUNCTION, on_interest_changed);
  curl_multi_setopt (handle, CURLMOPT_SOCKETDATA, self);
  curl_multi_setopt (handle, CURLMOPT_TIMERFUNCTION, on_deadline_changed);
  curl_multi_setopt (handle, CURLMOPT_TIMERDATA, self);
  ferry_http_quirks_set_up_multi (handle);
  return self;
}

void
ferry_http_multi_free (FerryHttpMulti *self)
{
  /* The clean-up still calls back. */
  ferry_http_curl_free ((GDestroyNotify) (GCallback) curl_multi_cleanup, self->handle);
  ferry_http_sockets_free (self->sockets);
  ferry_timer_stop (&self->timer);
  g_free (self);
}

void
ferry_http_multi_set_max_connections (FerryHttpMulti *self,
                                      guint count)
{
  curl_multi_setopt (self->handle, CURLMOPT_MAXCONNECTS, (long) MIN (count, G_MAXINT));
}

void
ferry_http_multi_retire (FerryHttpMulti *self)
{
  self->is_retired = TRUE;
  ferry_http_sockets_foreach (self->sockets, ferry_http_socket_hang_up);
  self->notify (self->notify_data);
}

gboolean
ferry_http_multi_is_spent (FerryHttpMulti *self)
{
  return self->n_members == 0 && (self->is_retired || ferry_http_sockets_count_dead (self->sockets) > MAX_DEAD);
}

gboolean
ferry_http_multi_add (FerryHttpMulti *self,
                      FerryHttpMember *member)
{
  CURL *easy = member->easy;
  gboolean added;

  curl_easy_setopt (easy, CURLOPT_PRIVATE, member);
  curl_easy_setopt (easy, CURLOPT_NOSIGNAL, 1L);
  /* Otherwise removing a handle waits for its name look-up. */
  curl_easy_setopt (easy, CURLOPT_QUICK_EXIT, 1L);
  curl_easy_setopt (easy, CURLOPT_FRESH_CONNECT, (long) member->wants_fresh);
  curl_easy_setopt (easy, CURLOPT_RESOLVER_START_FUNCTION, start_look_up);
  curl_easy_setopt (easy, CURLOPT_RESOLVER_START_DATA, member);
  curl_easy_setopt (easy, CURLOPT_OPENSOCKETFUNCTION, open_connection);
  curl_easy_setopt (easy, CURLOPT_OPENSOCKETDATA, member);
  curl_easy_setopt (easy, CURLOPT_CLOSESOCKETFUNCTION, ferry_http_sockets_close);
  curl_easy_setopt (easy, CURLOPT_CLOSESOCKETDATA, self->sockets);

  if (!ferry_http_curl_enter ())
    return FALSE;

  added = curl_multi_add_handle (self->handle, easy) == CURLM_OK;
  ferry_http_curl_leave ();

  member->multi = added ? self : NULL;
  self->n_members += added;
  return added;
}

void
ferry_http_member_join (FerryHttpMember *self,
                        const char *remote_address,
                        int remote_port,
                        int local_port)
{
  curl_socket_t fd = CURL_SOCKET_BAD;

  /* A Unix socket has no port to be known by. Newer versions of libcurl give its descriptor. */
  if (local_port <= 0)
    curl_easy_getinfo (self->easy, CURLINFO_ACTIVESOCKET, &fd);

  ferry_http_sockets_join (self->multi->sockets, &self->user, remote_address, remote_port, local_port, fd);
  curl_easy_setopt (self->easy, CURLOPT_FRESH_CONNECT, 1L);
}

int
ferry_http_member_take_socket (FerryHttpMember *self)
{
  curl_socket_t fd = CURL_SOCKET_BAD;

  curl_easy_getinfo (self->easy, CURLINFO_ACTIVESOCKET, &fd);
  ferry_http_sockets_forget (self->multi->sockets, fd);
  ferry_http_sockets_leave (self->multi->sockets, &self->user);
  return fd;
}

void
ferry_http_member_remove (FerryHttpMember *self,
                          gboolean is_complete)
{
  FerryHttpMulti *multi = self->multi;
  FerryHttpSocket *socket = self->user.socket;

  if (multi == NULL)
    return;

  if (ferry_http_curl_enter ())
    {
      ferry_http_sockets_set_suspended (multi->sockets, &self->user, TRUE);
      curl_multi_remove_handle (multi->handle, self->easy);
      ferry_http_sockets_set_suspended (multi->sockets, &self->user, FALSE);
      ferry_http_curl_leave ();
    }

  /* Only an HTTP/2 connection outlasts a request that was given up. */
  if (socket != NULL && socket->registration.fd < 0)
    socket = NULL;
  ferry_http_sockets_leave (multi->sockets, &self->user);
  if (socket != NULL && !is_complete)
    socket->holds_reset = ferry_http_quirks_get ()->holds_back_resets;
  if (socket != NULL && socket->holds_reset && multi->reset_at == FERRY_NEVER)
    multi->reset_at = ferry_deadline_after (g_get_monotonic_time (), RESET_DELAY_MS);
  if (socket != NULL && multi->is_retired)
    ferry_http_socket_hang_up (socket);

  ferry_link_try_remove (&self->stuck_link);
  g_clear_error (&self->shortage);
  self->user.n_opened = 0;
  self->multi = NULL;
  multi->n_members--;
  if (ferry_http_multi_is_spent (multi))
    multi->notify (multi->notify_data);
}
