/* SPDX-License-Identifier: MIT */

/* Main contexts, and so the callbacks of GTask. */

#include "tests/support/tsan-glib.h"

/* Takes the place of an attached source's functions, so as to run just before each. */
typedef struct
{
  GSourceFuncs funcs;
  const GSourceFuncs *real;
} Proxy;

/* clang-format off */
UNREFS (g_source_destroy, GSource *)
UNREFS (g_source_unref, GSource *)
UNREFS (g_main_context_unref, GMainContext *)
RELEASES (g_main_loop_quit, GMainLoop *)
ACQUIRES (g_main_loop_run, GMainLoop *)
/* clang-format on */

/* A context runs one source at a time, whichever thread iterates it. */
static const GSourceFuncs *
enter (GSource *source)
{
  acquire (source);
  acquire (source->context);
  return ((const Proxy *) source->source_funcs)->real;
}

static gboolean
leave (GSource *source,
       gboolean result)
{
  release (source);
  release (source->context);
  return result;
}

static gboolean
proxy_prepare (GSource *source,
               gint *timeout)
{
  return leave (source, enter (source)->prepare (source, timeout));
}

static gboolean
proxy_check (GSource *source)
{
  return leave (source, enter (source)->check (source));
}

static gboolean
proxy_dispatch (GSource *source,
                GSourceFunc callback,
                gpointer data)
{
  return leave (source, enter (source)->dispatch (source, callback, data));
}

static void
proxy_finalize (GSource *source)
{
  const GSourceFuncs *real = enter (source);

  if (real->finalize != NULL)
    real->finalize (source);

  REAL (g_free)
  ((gpointer) source->source_funcs);
}

guint
g_source_attach (GSource *source,
                 GMainContext *context)
{
  const GSourceFuncs *real = source->source_funcs;
  Proxy *proxy = g_new (Proxy, 1);

  proxy->real = real;
  proxy->funcs = *real;
  proxy->funcs.prepare = real->prepare != NULL ? proxy_prepare : NULL;
  proxy->funcs.check = real->check != NULL ? proxy_check : NULL;
  proxy->funcs.dispatch = proxy_dispatch;
  proxy->funcs.finalize = proxy_finalize;
  source->source_funcs = &proxy->funcs;

  release (source);
  return REAL (g_source_attach) (source, context);
}

void
g_source_set_ready_time (GSource *source,
                         gint64 ready_time)
{
  release (source);
  REAL (g_source_set_ready_time)
  (source, ready_time);
}

/* GLib's own shorthands would attach their sources out of sight. */
static guint
add (GSource *source,
     gint priority,
     GSourceFunc function,
     gpointer data,
     GDestroyNotify notify)
{
  guint id;

  g_source_set_priority (source, priority);
  g_source_set_callback (source, function, data, notify);
  id = g_source_attach (source, NULL);
  REAL (g_source_unref)
  (source);
  return id;
}

guint
g_idle_add_full (gint priority,
                 GSourceFunc function,
                 gpointer data,
                 GDestroyNotify notify)
{
  return add (g_idle_source_new (), priority, function, data, notify);
}

guint
g_idle_add (GSourceFunc function,
            gpointer data)
{
  return g_idle_add_full (G_PRIORITY_DEFAULT_IDLE, function, data, NULL);
}

guint
g_timeout_add_full (gint priority,
                    guint interval,
                    GSourceFunc function,
                    gpointer data,
                    GDestroyNotify notify)
{
  return add (g_timeout_source_new (interval), priority, function, data, notify);
}

guint
g_timeout_add (guint interval,
               GSourceFunc function,
               gpointer data)
{
  return g_timeout_add_full (G_PRIORITY_DEFAULT, interval, function, data, NULL);
}
