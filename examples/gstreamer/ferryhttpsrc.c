/* SPDX-License-Identifier: MIT */

/* An HTTP source element:
 *
 *   gst-launch-1.0 ferryhttpsrc location=URL ! filesink location=FILE
 *
 * GStreamer calls create() on a streaming thread, which may block, and calls
 * unlock() from another thread to make it stop. A GCancellable joins the two. */

#include <ferry.h>
#include <gst/base/gstpushsrc.h>

G_DECLARE_FINAL_TYPE (ExampleHttpSrc, example_http_src, EXAMPLE, HTTP_SRC, GstPushSrc)

struct _ExampleHttpSrc
{
  GstPushSrc parent_instance;

  char *location;              /* under the object's lock */
  GCancellable *unlocked;      /* cancelled from unlock() to unlock_stop() */
  FerryHttpResponse *response; /* the streaming thread's, until stop() */
};

G_DEFINE_FINAL_TYPE (ExampleHttpSrc, example_http_src, GST_TYPE_PUSH_SRC)

enum
{
  PROP_LOCATION = 1,
};

static FerryHttpResponse *
open_location (ExampleHttpSrc *self,
               GError **error)
{
  FerryHandle *handle = ferry_handle_for_object (self);
  g_autoptr (FerryHttpRequest) request = NULL;
  FerryFuture *opened;

  GST_OBJECT_LOCK (self);
  request = ferry_http_request_new ("GET", self->location != NULL ? self->location : "");
  GST_OBJECT_UNLOCK (self);

  opened = ferry_http_open (handle, NULL, request);
  return ferry_block_on (handle, ferry_with_cancellable (opened, self->unlocked), error);
}

static GstFlowReturn
example_http_src_create (GstPushSrc *src,
                         GstBuffer **buffer)
{
  ExampleHttpSrc *self = EXAMPLE_HTTP_SRC (src);
  g_autoptr (GBytes) bytes = NULL;
  g_autoptr (GError) error = NULL;

  /* Not in start(), which runs on the application's thread. */
  if (self->response == NULL)
    self->response = open_location (self, &error);

  /* A cancelled read consumes nothing, so the stream can go on after unlock_stop(). */
  if (self->response != NULL)
    bytes = g_input_stream_read_bytes (ferry_http_response_get_stream (self->response),
                                       gst_base_src_get_blocksize (GST_BASE_SRC (self)),
                                       self->unlocked, &error);

  if (g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    return GST_FLOW_FLUSHING;

  if (error != NULL)
    {
      GST_ELEMENT_ERROR (self, RESOURCE, READ, ("%s", error->message), (NULL));
      return GST_FLOW_ERROR;
    }

  if (g_bytes_get_size (bytes) == 0)
    return GST_FLOW_EOS;

  *buffer = gst_buffer_new_wrapped_bytes (bytes);
  return GST_FLOW_OK;
}

static gboolean
example_http_src_unlock (GstBaseSrc *src)
{
  g_cancellable_cancel (EXAMPLE_HTTP_SRC (src)->unlocked);
  return TRUE;
}

static gboolean
example_http_src_unlock_stop (GstBaseSrc *src)
{
  g_cancellable_reset (EXAMPLE_HTTP_SRC (src)->unlocked);
  return TRUE;
}

static gboolean
example_http_src_stop (GstBaseSrc *src)
{
  /* Releasing the response ends the transfer. */
  g_clear_object (&EXAMPLE_HTTP_SRC (src)->response);
  return TRUE;
}

static void
example_http_src_set_property (GObject *object,
                               guint id,
                               const GValue *value,
                               GParamSpec *pspec)
{
  ExampleHttpSrc *self = EXAMPLE_HTTP_SRC (object);

  GST_OBJECT_LOCK (self);
  g_free (self->location);
  self->location = g_value_dup_string (value);
  GST_OBJECT_UNLOCK (self);
}

static void
example_http_src_get_property (GObject *object,
                               guint id,
                               GValue *value,
                               GParamSpec *pspec)
{
  ExampleHttpSrc *self = EXAMPLE_HTTP_SRC (object);

  GST_OBJECT_LOCK (self);
  g_value_set_string (value, self->location);
  GST_OBJECT_UNLOCK (self);
}

static void
example_http_src_finalize (GObject *object)
{
  ExampleHttpSrc *self = EXAMPLE_HTTP_SRC (object);

  g_free (self->location);
  g_object_unref (self->unlocked);

  G_OBJECT_CLASS (example_http_src_parent_class)->finalize (object);
}

static void
example_http_src_class_init (ExampleHttpSrcClass *klass)
{
  static GstStaticPadTemplate pad =
      GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstBaseSrcClass *base_class = GST_BASE_SRC_CLASS (klass);

  object_class->set_property = example_http_src_set_property;
  object_class->get_property = example_http_src_get_property;
  object_class->finalize = example_http_src_finalize;
  base_class->unlock = example_http_src_unlock;
  base_class->unlock_stop = example_http_src_unlock_stop;
  base_class->stop = example_http_src_stop;
  GST_PUSH_SRC_CLASS (klass)->create = example_http_src_create;

  g_object_class_install_property (object_class, PROP_LOCATION,
                                   g_param_spec_string ("location", "Location", "The URL to read", NULL,
                                                        G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS));

  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &pad);
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "HTTP source", "Source/Network",
                                         "Reads a URL through Ferry", "The Ferry project");
}

static void
example_http_src_init (ExampleHttpSrc *self)
{
  self->unlocked = g_cancellable_new ();
}

static gboolean
plugin_init (GstPlugin *plugin)
{
  return gst_element_register (plugin, "ferryhttpsrc", GST_RANK_NONE, example_http_src_get_type ());
}

#define PACKAGE "ferry"
GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, ferryhttp, "HTTP through Ferry", plugin_init, "1.0", "MIT/X11", "Ferry", "Ferry's examples")
