/* SPDX-License-Identifier: MIT */

#include "bridge/http/ferry-http-progress-private.h"

#include "bridge/ferry-deliver.h"
#include "runtime/future/ferry-future.h"
#include "runtime/ferry-runtime-private.h"
#include "runtime/sync/ferry-channel.h"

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

FerrySender *
ferry_http_observer_attach (FerryHttpObserver *self,
                            FerryHandle *handle)
{
  FerryReceiver *receiver;
  FerrySender *sender;

  ferry_channel_new_watch (g_new0 (FerryHttpProgress, 1), progress_copy, g_free, &sender, &receiver);
  ferry_refs_acquire (&self->refs);
  ferry_future_unref (ferry_deliver_each (handle, receiver, tell_observer, self,
                                          (GDestroyNotify) ferry_http_observer_unref));
  return sender;
}

void
ferry_http_progress_report (FerrySender *sender,
                            const FerryHttpProgress *progress)
{
  gpointer copy = progress_copy ((gpointer) progress);

  if (!ferry_sender_try_send (sender, copy, NULL))
    g_free (copy);
}
