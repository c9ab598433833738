/* SPDX-License-Identifier: MIT */

/* A download that resumes is a task, which sends one request for each stretch
 * of the file. It holds a thread and a descriptor only while it reads or writes. */

#include "bridge/http/client/ferry-http-download-private.h"

#include "bridge/http/client/ferry-http-response-private.h"
#include "bridge/http/client/ferry-http-retry-private.h"
#include "bridge/http/format/ferry-http-date-private.h"
#include "bridge/http/format/ferry-http-range-private.h"
#include "runtime/task/ferry-task.h"
#include "runtime/time/ferry-time.h"
#include "runtime/wait/ferry-current.h"

#define MAX_VALIDATOR_SIZE 1024

typedef struct
{
  FerryHttpClient *client; /* (nullable) */
  FerryHttpRequest *request;
  GFile *target;
  FerryHttpCheckpoint *checkpoint;

  /* Of the present request */
  FerryHttpResponse *response;
  gboolean is_complete;
  gboolean must_start_over;
} Download;

static void
download_free (gpointer data)
{
  Download *self = data;

  g_clear_object (&self->response);
  g_clear_object (&self->client);
  g_object_unref (self->request);
  g_object_unref (self->target);
  ferry_http_checkpoint_free (self->checkpoint);
  g_free (self);
}

/* The URL that answered, and the coding. The query is left out, as a redirect to a signed URL has another each time. */
static char *
dup_resource (FerryHttpResponse *response)
{
  const char *url = ferry_http_response_get_url (response);
  const char *coding = ferry_http_response_is_encoded (response) ? ferry_http_response_get_header (response, "Content-Encoding") : NULL;
  g_autofree char *base = g_strndup (url, strcspn (url, "?#"));
  g_autofree char *text = g_strjoin (" ", base, coding, NULL);

  return g_compute_checksum_for_string (G_CHECKSUM_SHA256, text, -1);
}

/* Whether the bytes that are saved are those that the server counts. */
static gboolean
is_verbatim (FerryHttpResponse *response)
{
  const char *coding = ferry_http_response_get_header (response, "Content-Encoding");

  return coding == NULL || g_ascii_strcasecmp (coding, "identity") == 0 || ferry_http_response_is_encoded (response);
}

/* Only a strong validator proves that two parts are of one file (RFC 9110, section 13.1.5). A date is
 * weak if the file could have changed again within its second. */
static const char *
find_validator (FerryHttpResponse *response)
{
  const char *tag = ferry_http_response_get_raw_header (response, "ETag");
  const char *modified = ferry_http_response_get_raw_header (response, "Last-Modified");
  const char *date = ferry_http_response_get_raw_header (response, "Date");
  gint64 modified_at = modified != NULL ? ferry_http_date_parse (modified) : 0;

  if (tag != NULL)
    return *tag != '\0' && !g_str_has_prefix (tag, "W/") ? tag : NULL;

  return modified_at != 0 && date != NULL && ferry_http_date_parse (date) > modified_at + 1 ? modified : NULL;
}

/* Notes the version of a whole body, if it has one. */
static void
start_version (FerryHttpCheckpoint *checkpoint,
               FerryHttpResponse *response)
{
  const char *validator = find_validator (response);

  ferry_http_checkpoint_reset (checkpoint);
  if (validator == NULL || strlen (validator) > MAX_VALIDATOR_SIZE || !ferry_http_check_field ("If-Range", validator, NULL) ||
      !is_verbatim (response))
    return;

  checkpoint->validator = g_strdup (validator);
  checkpoint->resource = dup_resource (response);
  checkpoint->size = ferry_http_head_get_body_size (ferry_http_response_get_head (response), "GET");
}

/* Some servers pass over If-Range, so the reply itself must show that it is the rest of the same file. */
static gboolean
continues_version (FerryHttpCheckpoint *checkpoint,
                   FerryHttpResponse *response)
{
  FerryHttpSpan span = ferry_http_range_parse (ferry_http_response_get_header (response, "Content-Range"));
  const char *tag = ferry_http_response_get_raw_header (response, "ETag");
  const char *validator = tag != NULL ? tag : ferry_http_response_get_raw_header (response, "Last-Modified");
  g_autofree char *resource = dup_resource (response);

  if (checkpoint->size < 0)
    checkpoint->size = span.total;

  return checkpoint->size >= 0 && (span.total < 0 || span.total == checkpoint->size) && span.first == (gint64) checkpoint->length &&
         g_strcmp0 (validator, checkpoint->validator) == 0 && g_str_equal (resource, checkpoint->resource) && is_verbatim (response);
}

static gboolean
save_part (Download *self,
           GError **error)
{
  FerryHttpCheckpoint *checkpoint = self->checkpoint;
  guint64 limit = ferry_http_request_get_spec (self->request)->options.max_download_size;
  guint64 offset = checkpoint->length;
  g_autoptr (FerryHttpPartial) partial = NULL;

  if (checkpoint->validator != NULL)
    partial = ferry_http_partial_new (self->target, checkpoint, ferry_get_cancellable (), error);

  /* Where another download has the hidden files, this one does without. */
  if (partial == NULL && (*error == NULL || g_error_matches (*error, G_IO_ERROR, G_IO_ERROR_BUSY) ||
                          g_error_matches (*error, G_IO_ERROR, G_IO_ERROR_WRONG_ETAG)))
    {
      g_clear_error (error);
      self->must_start_over = offset > 0;
      return offset == 0 && ferry_http_download_save (self->response, self->target, limit, error);
    }

  if (partial == NULL || !ferry_http_download_write (self->response, partial, offset, limit, error))
    {
      if (g_error_matches (*error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TOO_LARGE))
        ferry_http_checkpoint_reset (checkpoint);
      return FALSE;
    }

  /* A server may send less of a range than was asked for. */
  if (offset > 0 && checkpoint->length != (guint64) checkpoint->size)
    {
      self->must_start_over = checkpoint->length == offset || checkpoint->length > (guint64) checkpoint->size;
      return FALSE;
    }

  ferry_http_response_drop_stream (self->response);
  return ferry_http_partial_commit (partial, ferry_get_cancellable (), error);
}

static gpointer
save_in_chore (gpointer data,
               GError **error)
{
  Download *self = data;

  if (self->checkpoint->length == 0 || ferry_http_response_get_status (self->response) != 206)
    start_version (self->checkpoint, self->response);
  else
    self->must_start_over = !continues_version (self->checkpoint, self->response);

  self->is_complete = !self->must_start_over && save_part (self, error);
  return NULL;
}

static gpointer
load_in_chore (gpointer data,
               GError **error)
{
  ferry_http_checkpoint_load (((Download *) data)->checkpoint, ferry_get_cancellable ());
  return NULL;
}

static gpointer
await_chore (gpointer chore,
             GError **error)
{
  return ferry_await (chore, error);
}

/* A cancellation is passed on, and the wait goes on: the chore is using @self, and may yet replace the target. */
static gboolean
run_chore (Download *self,
           FerryFunc func,
           GError **error)
{
  FerryFuture *chore = ferry_work_new (&ferry_chore_class, ferry_handle_get_current (), func, self, NULL, NULL);

  ferry_work_enter (chore);
  ferry_work_submit (chore);
  ferry_run_shielded (await_chore, ferry_with_cancellable (chore, ferry_get_cancellable ()), error);
  return *error == NULL;
}

static FerryFuture *
ask_for_rest (Download *self)
{
  FerryHttpSpec spec = *ferry_http_request_get_spec (self->request);
  g_autofree char *range = g_strdup_printf ("bytes=%" G_GUINT64_FORMAT "-", self->checkpoint->length);
  FerryFuture *opening;

  spec.headers = ferry_http_headers_copy (&spec.headers);
  spec.options.resume_offset = (gint64) self->checkpoint->length;
  if (self->checkpoint->length > 0)
    {
      ferry_http_headers_set (&spec.headers, "Range", range);
      ferry_http_headers_set (&spec.headers, "If-Range", self->checkpoint->validator);
    }

  opening = ferry_http_client_start (self->client, NULL, &spec, FERRY_HTTP_MODE_DOWNLOAD);
  ferry_http_headers_clear (&spec.headers);
  return opening;
}

/* Makes one request. Returns whether its body was cut short. */
static gboolean
fetch (Download *self,
       GError **error)
{
  FerryHttpResponse *answer;
  guint status;

  self->response = ferry_await (ask_for_rest (self), error);
  answer = self->response != NULL ? self->response : ferry_http_error_get_response (*error);
  status = answer != NULL ? ferry_http_response_get_status (answer) : 0;

  /* The file has shrunk, or the server has sent some other range. */
  self->must_start_over = self->checkpoint->length > 0 &&
                          (status == 416 || g_error_matches (*error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROTOCOL));
  if (self->must_start_over)
    g_clear_error (error);
  else if (self->response != NULL && status >= 300)
    self->is_complete = TRUE;
  else if (self->response != NULL)
    return !run_chore (self, save_in_chore, error) && ferry_http_error_is_transient (*error);

  return FALSE;
}

static gpointer
download_in_task (gpointer data,
                  GError **error)
{
  Download *self = data;
  const FerryHttpOptions *options = &ferry_http_request_get_spec (self->request)->options;
  guint n_retries = 0;

  run_chore (self, load_in_chore, error);
  while (*error == NULL)
    {
      gboolean was_cut_short = fetch (self, error);

      if (self->is_complete)
        return g_steal_pointer (&self->response);

      g_clear_object (&self->response);
      if (self->must_start_over)
        ferry_http_checkpoint_reset (self->checkpoint);

      if (was_cut_short && n_retries < options->retries)
        {
          g_clear_error (error);
          ferry_await (ferry_sleep (NULL, ferry_http_retry_back_off (options->first_retry_delay, n_retries++)), error);
        }
    }

  return NULL;
}

FerryFuture *
ferry_http_download_resumable (FerryHandle *handle,
                               FerryHttpClient *client,
                               FerryHttpRequest *request,
                               GFile *target)
{
  const FerryHttpSpec *spec = ferry_http_request_get_spec (request);
  g_autofree char *stem = spec->options.resume ? ferry_http_dup_hidden_stem (target) : NULL;
  Download *self;

  if (stem == NULL || !g_str_equal (spec->method, "GET") || spec->body.parts != NULL || ferry_http_headers_get (&spec->headers, "Range") != NULL)
    return NULL;

  self = g_new0 (Download, 1);
  g_set_object (&self->client, client);
  self->request = ferry_http_request_copy (request);
  self->target = g_object_ref (target);
  self->checkpoint = ferry_http_checkpoint_new (stem, spec->url);
  return ferry_spawn (handle, download_in_task, self, download_free, g_object_unref);
}

/**
 * ferry_http_request_set_resume:
 * @self: a request
 * @resume: `FALSE` by default
 *
 * Makes a download that fails, is cancelled or is killed keep what it has, in hidden files beside its
 * target. The next such download of that URL to that target asks only for the rest, and starts
 * over unless the server shows that the file is the same. With [method@Ferry.HttpRequest.set_retries],
 * a download that is cut short goes on by itself.
 *
 * It applies to a `GET` with no `Range` of its own, and a target that is a local file.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Since: 0.2
 */
void
ferry_http_request_set_resume (FerryHttpRequest *self,
                               gboolean resume)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));

  ferry_http_request_edit_spec (self)->options.resume = resume;
}

/**
 * ferry_http_measure_download:
 * @target: the file that a download was to make
 * @url: the URL of its request
 * @total: (out) (optional): return location for the size of the whole file, or -1 if that is not known
 * @cancellable: (nullable): a cancellable
 *
 * Tells how much a download has kept in order to resume, as after a restart. It asks no server and changes
 * nothing. Any thread may call it, but it blocks while it reads and checks what is kept.
 * Cancelling stops the reading, and the result is then 0.
 *
 * Returns: the number of bytes, or 0 if the next download would start over
 * Since: 0.2
 */
guint64
ferry_http_measure_download (GFile *target,
                             const char *url,
                             gint64 *total,
                             GCancellable *cancellable)
{
  g_autofree char *stem = NULL;
  FerryHttpCheckpoint *checkpoint;
  guint64 length;

  g_return_val_if_fail (G_IS_FILE (target), 0);
  g_return_val_if_fail (url != NULL, 0);

  if (total != NULL)
    *total = -1;
  stem = ferry_http_dup_hidden_stem (target);
  if (stem == NULL)
    return 0;

  checkpoint = ferry_http_checkpoint_new (stem, url);
  ferry_http_checkpoint_load (checkpoint, cancellable);
  length = checkpoint->length;
  if (total != NULL)
    *total = checkpoint->size;

  ferry_http_checkpoint_free (checkpoint);
  return length;
}

/**
 * ferry_http_discard_download:
 * @target: the file that a download was to make
 * @error: return location for an error
 *
 * Removes what a download has kept in order to resume, and leaves @target alone. Any thread may call
 * it, but it deletes files as `g_file_delete()` does, and cannot be cancelled.
 *
 * Returns: whether nothing is kept any more; `G_IO_ERROR_BUSY` means that the download is still running
 * Since: 0.2
 */
gboolean
ferry_http_discard_download (GFile *target,
                             GError **error)
{
  g_autofree char *stem = NULL;

  g_return_val_if_fail (G_IS_FILE (target), FALSE);

  stem = ferry_http_dup_hidden_stem (target);
  if (stem == NULL || ferry_http_checkpoint_discard (stem, error))
    return TRUE;

  g_prefix_error_literal (error, _ ("Cannot discard the download: "));
  return FALSE;
}
