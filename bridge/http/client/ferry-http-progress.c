/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-progress-private.h"

#include "bridge/ferry-deliver.h"
#include "runtime/future/ferry-future.h"
#include "runtime/ferry-runtime-private.h"
#include "runtime/sync/ferry-channel.h"

#define REPORT_INTERVAL (30 * G_TIME_SPAN_MILLISECOND)

struct _FerryHttpObserver
{
  atomic_uint refs;
  FerryHttpProgressFunc func;
  gpointer data;
  GDestroyNotify data_free;
};

FerryHttpObserver *
ferry_http_observer_new (FerryHttpProgressFunc func,
                         gpointer data,
                         GDestroyNotify data_free)
{
  FerryHttpObserver *self = g_new (FerryHttpObserver, 1);

  ferry_pin (func);
  ferry_pin (data_free);
  atomic_init (&self->refs, 1);
  self->func = func;
  self->data = data;
  self->data_free = data_free;
  return self;
}

FerryHttpObserver *
ferry_http_observer_ref (FerryHttpObserver *self)
{
  ferry_refs_acquire (&self->refs);
  return self;
}

void
ferry_http_observer_unref (FerryHttpObserver *self)
{
  if (!ferry_refs_release (&self->refs))
    return;

  if (self->data_free != NULL)
    self->data_free (self->data);
  g_free (self);
}

static gpointer
progress_copy (gpointer progress)
{
  return g_memdup2 (progress, sizeof (FerryHttpProgress));
}

static void
tell_observer (gpointer item,
               gpointer data)
{
  g_autofree FerryHttpProgress *progress = item;
  FerryHttpObserver *self = data;

  self->func (progress->sent, progress->send_total, progress->received, progress->receive_total, self->data);
}

void
ferry_http_reporter_init (FerryHttpReporter *self,
                          FerryHttpObserver *observer,
                          FerryHandle *handle)
{
  FerryReceiver *receiver;

  ferry_channel_new_watch (g_new0 (FerryHttpProgress, 1), progress_copy, g_free, &self->sender, &receiver);
  ferry_refs_acquire (&observer->refs);
  ferry_future_unref (ferry_deliver_each (handle, receiver, tell_observer, observer,
                                          (GDestroyNotify) ferry_http_observer_unref));
}

void
ferry_http_reporter_clear (FerryHttpReporter *self)
{
  ferry_http_reporter_poll (self, FERRY_NEVER);
  g_clear_pointer (&self->sender, ferry_sender_unref);
}

gboolean
ferry_http_reporter_update (FerryHttpReporter *self,
                            const FerryHttpProgress *progress)
{
  gboolean is_first = self->sender != NULL && self->unreported == NULL;

  if (is_first)
    self->unreported = g_new (FerryHttpProgress, 1);
  if (self->unreported != NULL)
    *self->unreported = *progress;

  return is_first;
}

gint64
ferry_http_reporter_poll (FerryHttpReporter *self,
                          gint64 now)
{
  if (self->unreported == NULL)
    return FERRY_NEVER;
  if (now < self->reported_at + REPORT_INTERVAL)
    return self->reported_at + REPORT_INTERVAL;

  if (!ferry_sender_try_send (self->sender, self->unreported, NULL))
    g_free (self->unreported);
  self->unreported = NULL;
  self->reported_at = now;
  return FERRY_NEVER;
}
