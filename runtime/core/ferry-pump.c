/* SPDX-License-Identifier: MIT */

#include "runtime/core/ferry-pump-private.h"

#include "runtime/platform/ferry-process-private.h"
#include "runtime/platform/ferry-spin-private.h"

/* GLib's priorities are strict: a source that is always ready stops all below it, GTK's
 * painting included, however briefly it runs. So a pump has two sources. The prompt one has
 * the default priority, but only for one slice's worth of time in each period. The patient
 * one has the idle priority, and runs whatever is left. */
#define PERIOD 5000

/* Charged for each dispatch, for the main-loop iteration around it. */
#define DISPATCH_COST 20

typedef struct
{
  GSource source;
  FerryPump *pump;
} PatientSource;

/* It is the prompt source. The patient one holds a reference to it. */
struct _FerryPump
{
  GSource source;
  GSource *patient;
  const FerryPumpClass *klass;
  FerryLoop *loop;
  GPollFD poll_fd;

  /* The context's owner only */
  gint64 period_start;
  gint64 time_used;
  guint depth;
  gboolean just_ran;
  gboolean slept;
  FerrySpin spin;
};

static gboolean
can_run (FerryPump *self)
{
  return (self->depth == 0 || self->klass->can_recurse) && !ferry_process_is_forked ();
}

static gboolean
has_work (gpointer data)
{
  FerryPump *self = data;

  return can_run (self) && (self->poll_fd.revents != 0 || self->klass->get_delay (self->loop, FALSE) == 0);
}

static gboolean
prompt_is_ready (FerryPump *self)
{
  return (self->time_used < FERRY_SLICE || g_source_get_time (&self->source) - self->period_start >= PERIOD) &&
         has_work (self);
}

static gboolean
prompt_prepare (GSource *source,
                int *timeout)
{
  return prompt_is_ready ((FerryPump *) source);
}

static gboolean
prompt_check (GSource *source)
{
  FerryPump *self = (FerryPump *) source;

  ferry_loop_end_sleep (self->loop);
  return prompt_is_ready (self);
}

static gboolean
prompt_dispatch (GSource *source,
                 GSourceFunc callback,
                 gpointer data)
{
  FerryPump *self = (FerryPump *) source;
  gint64 start = g_get_monotonic_time ();

  if (!can_run (self))
    return G_SOURCE_CONTINUE;

  if (self->slept)
    ferry_spin_woke (&self->spin);
  self->slept = FALSE;

  if (start - self->period_start >= PERIOD)
    {
      self->period_start = start;
      self->time_used = 0;
    }

  /* A nested main loop must not wake for a descriptor that cannot be served yet. */
  self->poll_fd.revents = 0;
  self->poll_fd.events = self->klass->can_recurse ? G_IO_IN : 0;
  self->depth++;
  self->klass->run (self->loop, start + FERRY_SLICE);
  self->depth--;
  self->poll_fd.events = G_IO_IN;

  self->time_used += g_get_monotonic_time () - start + DISPATCH_COST;
  self->just_ran = TRUE;

  return G_SOURCE_CONTINUE;
}

static void
prompt_finalize (GSource *source)
{
  ferry_loop_unref (((FerryPump *) source)->loop);
}

/* GLib comes here only if nothing more urgent is ready, which is when the context may sleep.
 * Readiness is left to the checks, so that the prompt source has the first claim. */
static gboolean
patient_prepare (GSource *source,
                 int *timeout)
{
  FerryPump *self = ((PatientSource *) source)->pump;
  gint64 delay = 0;

  if (!can_run (self))
    return FALSE;

  if (self->just_ran && !has_work (self))
    self->slept = !ferry_spin_try (&self->spin, has_work, self);
  self->just_ran = FALSE;

  if (!has_work (self))
    delay = self->klass->get_delay (self->loop, TRUE);

  *timeout = delay == FERRY_NEVER ? -1 : (int) MIN ((delay + 999) / 1000, G_MAXINT);
  return FALSE;
}

static gboolean
patient_check (GSource *source)
{
  return has_work (((PatientSource *) source)->pump);
}

static gboolean
patient_dispatch (GSource *source,
                  GSourceFunc callback,
                  gpointer data)
{
  return prompt_dispatch (&((PatientSource *) source)->pump->source, callback, data);
}

static void
patient_finalize (GSource *source)
{
  g_source_unref (&((PatientSource *) source)->pump->source);
}

static void
attach (GSource *source,
        int priority,
        GMainContext *context)
{
  g_source_set_static_name (source, "Ferry");
  g_source_set_priority (source, priority);
  g_source_set_can_recurse (source, TRUE);
  g_source_attach (source, context);
}

FerryPump *
ferry_pump_new (const FerryPumpClass *klass,
                FerryLoop *loop,
                GMainContext *context,
                int fd)
{
  static GSourceFuncs prompt_funcs = { prompt_prepare, prompt_check, prompt_dispatch, prompt_finalize };
  static GSourceFuncs patient_funcs = { patient_prepare, patient_check, patient_dispatch, patient_finalize };
  FerryPump *self = (FerryPump *) g_source_new (&prompt_funcs, sizeof (FerryPump));

  self->klass = klass;
  self->loop = ferry_loop_ref (loop);
  self->poll_fd = (GPollFD){ .fd = fd, .events = G_IO_IN };
  if (fd >= 0)
    g_source_add_poll (&self->source, &self->poll_fd);

  self->patient = g_source_new (&patient_funcs, sizeof (PatientSource));
  ((PatientSource *) self->patient)->pump = (FerryPump *) g_source_ref (&self->source);

  attach (&self->source, G_PRIORITY_DEFAULT, context);
  attach (self->patient, G_PRIORITY_DEFAULT_IDLE, context);

  return self;
}

void
ferry_pump_free (FerryPump *self)
{
  g_source_destroy (self->patient);
  g_source_destroy (&self->source);
  g_source_unref (self->patient);
  g_source_unref (&self->source);
}

void
ferry_pump_leave_to_context (FerryPump *self,
                             GDestroyNotify on_end)
{
  g_source_set_callback (&self->source, NULL, self->loop, on_end);
  g_source_unref (self->patient);
  g_source_unref (&self->source);
}
