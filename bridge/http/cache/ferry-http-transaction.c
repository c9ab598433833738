/* SPDX-License-Identifier: MIT */

#include "bridge/http/cache/ferry-http-transaction-private.h"

#include "bridge/http/cache/ferry-http-cache-answer-private.h"
#include "bridge/http/cache/ferry-http-cache-store-private.h"
#include "bridge/http/engine/ferry-http-url-parser-private.h"
#include "bridge/http/ferry-http-error.h"

/* How far the network may run ahead of the disk. */
#define MAX_BACKLOG (4 * FERRY_HTTP_BLOCK_SIZE)

typedef void (*Step) (FerryHttpTransaction *self);

/* Why the cache is looked at. */
typedef enum
{
  REASON_REQUEST,
  REASON_NOT_MODIFIED,
  REASON_FAILURE,
  REASON_NONE, /* it has been, or need not be */
} Reason;

/* The disk is touched only by steps, which run in chores, one at a time. While @is_busy, the last group is the step's.
 * A step enters no scope, so that closing one cannot undo an invalidation, but the scope waits for it. */
struct _FerryHttpTransaction
{
  atomic_uint refs;
  atomic_bool is_busy;
  atomic_bool is_freed;
  FerryFuture *owner; /* a step holds a reference */
  FerryHttpResumeFunc resume;
  gpointer resume_data;
  FerryHttpFolder folder;
  FerryHttpCacheControl control; /* the request's */
  gboolean is_head;
  gboolean is_unsafe;
  gboolean may_store;
  gboolean has_permit;

  /* The loop's, until it is freed */
  FerryHttpExchange *exchange;
  gint64 request_time;
  gboolean is_forwarded;
  gboolean has_conditions; /* of its own, on the exchange */
  gboolean is_answering;
  GByteArray *backlog; /* (nullable) what has come of a body that is being stored */
  guint64 n_received;
  Step due; /* (nullable) the last step, which is taken even if the transaction is freed */

  Step step;
  Reason reason;
  FerryHttpCacheKey key;
  FerryHttpStoredHead known; /* of an entry that could not answer by itself */
  gboolean had_entry;
  gboolean serves_on_error;
  gboolean is_deferred; /* it could answer with a permit */
  FerryHttpAnswer answer;
  FerryHttpStoredHead reply;
  FerryHttpDraft draft;
  GByteArray *batch; /* (nullable) for the draft */
  gboolean has_failed_to_write;
  FerryHttpHash outdated[2]; /* besides its own resource */
  guint n_outdated;
};

/* Steps */

static void
invalidate (FerryHttpTransaction *self)
{
  g_autoptr (FerryHttpLedger) ledger = ferry_http_ledger_open (&self->folder);

  ferry_http_ledger_invalidate (ledger, &self->key.resource);
  for (guint i = 0; i < self->n_outdated; i++)
    ferry_http_ledger_invalidate (ledger, &self->outdated[i]);
}

/* Takes @entry. */
static void
answer_from (FerryHttpTransaction *self,
             FerryHttpEntry *entry,
             Reason reason)
{
  FerryHttpSource source = FERRY_HTTP_SOURCE_CACHE_VALIDATED;
  FerryHttpVerdict verdict;

  self->is_deferred = !ferry_http_answer_reserve (&self->answer, self->has_permit);
  if (self->is_deferred || !ferry_http_answer_check (&self->answer, entry, &self->is_freed))
    {
      ferry_http_entry_free (entry);
      ferry_http_answer_clear (&self->answer);
      return;
    }

  if (reason == REASON_NOT_MODIFIED)
    {
      ferry_http_stored_head_freshen (&entry->head, &self->reply);
      if (ferry_http_stored_head_is_storable (&entry->head))
        ferry_http_store_update (&self->folder, &self->key, entry);
      else
        invalidate (self);
    }

  verdict = ferry_http_stored_head_judge (&entry->head, &self->control, g_get_real_time ());
  if (reason != REASON_NOT_MODIFIED)
    source = reason == REASON_REQUEST && verdict.is_fresh ? FERRY_HTTP_SOURCE_CACHE : FERRY_HTTP_SOURCE_CACHE_STALE;
  if (!ferry_http_answer_begin (&self->answer, entry, verdict.age, source))
    ferry_http_answer_clear (&self->answer);
}

/* No file stays open while the server is asked, so its word is applied to whatever entry is there by then. */
static void
look_up (FerryHttpTransaction *self)
{
  Reason reason = self->reason;
  g_autoptr (FerryHttpEntry) entry = NULL;
  gboolean serves = FALSE;

  /* It may hold the start of a reply that failed. */
  ferry_http_draft_clear (&self->draft);
  ferry_http_cache_key_complete (&self->key);
  entry = ferry_http_store_find (&self->folder, &self->key, reason == REASON_NOT_MODIFIED);
  self->had_entry = entry != NULL;
  self->serves_on_error = FALSE;
  self->reason = REASON_NONE;

  if (entry == NULL || !ferry_http_answer_select (&self->answer, entry, ferry_http_headers_get (&self->key.headers, "Range"), !self->is_head))
    serves = FALSE;
  else if (reason == REASON_NOT_MODIFIED)
    serves = !ferry_http_stored_head_differs (&entry->head, &self->known) && !ferry_http_stored_head_differs (&entry->head, &self->reply);
  else
    {
      FerryHttpVerdict verdict = ferry_http_stored_head_judge (&entry->head, &self->control, g_get_real_time ());
      gboolean is_offline = self->control.only_if_cached && !self->control.look_ahead;

      serves = reason == REASON_FAILURE ? verdict.serves_on_error
                                        : verdict.serves && (is_offline || ferry_http_store_is_writable (&self->folder, &self->key));
      if (!serves && reason == REASON_REQUEST)
        {
          self->known = entry->head;
          self->serves_on_error = verdict.serves_on_error;
          entry->head = (FerryHttpStoredHead){ 0 };
          return;
        }
    }

  /* If this gives no answer, the server is asked without conditions. */
  ferry_http_stored_head_clear (&self->known);
  if (serves)
    answer_from (self, g_steal_pointer (&entry), reason);
}

static void
read_block (FerryHttpTransaction *self)
{
  ferry_http_answer_read (&self->answer);
}

static void
write_batch (FerryHttpTransaction *self)
{
  g_autoptr (GByteArray) batch = g_steal_pointer (&self->batch);

  self->has_failed_to_write = self->has_failed_to_write || !ferry_http_draft_append (&self->draft, &self->folder, batch->data, batch->len);
  if (self->has_failed_to_write)
    ferry_http_draft_clear (&self->draft);
}

static void
commit (FerryHttpTransaction *self)
{
  ferry_http_cache_key_complete (&self->key);
  write_batch (self);
  if (!self->has_failed_to_write)
    ferry_http_draft_commit (&self->draft, &self->folder, &self->key, &self->reply);
  ferry_http_draft_clear (&self->draft);
}

/* For a new version that is not to be stored. */
static void
drop_versions (FerryHttpTransaction *self)
{
  ferry_http_draft_clear (&self->draft);
  if (self->had_entry)
    invalidate (self);
}

/* Running steps */

static Step
take_due (FerryHttpTransaction *self)
{
  Step step = self->due;

  if (step == commit)
    self->batch = g_steal_pointer (&self->backlog);
  self->due = NULL;
  return step;
}

static void
unref (gpointer data)
{
  FerryHttpTransaction *self = data;

  if (!ferry_refs_release (&self->refs))
    return;

  if (self->due != NULL)
    take_due (self) (self);

  ferry_http_draft_clear (&self->draft);
  ferry_http_answer_clear (&self->answer);
  ferry_http_stored_head_clear (&self->known);
  ferry_http_stored_head_clear (&self->reply);
  ferry_http_cache_key_clear (&self->key);
  g_clear_pointer (&self->backlog, g_byte_array_unref);
  g_free (self->folder.path);
  g_free (self);
}

static void
run_step (gpointer data)
{
  FerryHttpTransaction *self = data;

  self->step (self);
  atomic_store (&self->is_busy, FALSE);
  self->resume (self->resume_data);
  ferry_future_unref (self->owner);
  unref (self);
}

static FerryHttpTransactionState
start_step (FerryHttpTransaction *self,
            Step step)
{
  self->step = step;
  atomic_store (&self->is_busy, TRUE);
  ferry_refs_acquire (&self->refs);
  ferry_hand_off (ferry_future_get_scope (ferry_future_ref (self->owner)), run_step, self);
  return FERRY_HTTP_TRANSACTION_PENDING;
}

static gboolean
has_own_conditions (const FerryHttpHeaders *headers)
{
  static const char *const names[] = { "If-Match", "If-Modified-Since", "If-None-Match", "If-Range", "If-Unmodified-Since" };

  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    if (ferry_http_headers_get (headers, names[i]) != NULL)
      return TRUE;

  return FALSE;
}

FerryHttpTransaction *
ferry_http_transaction_new (FerryHttpExchange *exchange,
                            const char *account,
                            gboolean has_permit,
                            FerryFuture *owner,
                            FerryHttpResumeFunc resume,
                            gpointer data)
{
  static const char *const safe_methods[] = { "GET", "HEAD", "OPTIONS", "PROPFIND", "QUERY", "REPORT", "SEARCH", "TRACE", NULL };
  FerryHttpTransaction *self = g_new0 (FerryHttpTransaction, 1);
  gboolean is_plain = exchange->body == NULL && !exchange->reads_body && ferry_http_headers_get (&exchange->headers, "Upgrade") == NULL;
  gboolean is_get = g_str_equal (exchange->method, "GET");

  atomic_init (&self->refs, 1);
  self->exchange = exchange;
  self->has_permit = has_permit;
  self->owner = owner;
  self->resume = resume;
  self->resume_data = data;
  ferry_http_folder_init (&self->folder, exchange->settings->cache_directory, exchange->settings->cache_max_size);
  ferry_http_cache_key_init (&self->key, exchange, account);

  self->control = ferry_http_parse_cache_control (&exchange->headers);
  self->is_head = g_str_equal (exchange->method, "HEAD");
  self->is_unsafe = !g_strv_contains (safe_methods, exchange->method);
  self->may_store = is_get && is_plain && !self->control.no_store;
  if (!(is_get || self->is_head) || !is_plain || self->control.no_store || has_own_conditions (&exchange->headers))
    self->reason = REASON_NONE;
  else if (self->control.only_if_cached && self->control.server_failed)
    self->reason = REASON_FAILURE;

  return self;
}

void
ferry_http_transaction_free (FerryHttpTransaction *self)
{
  atomic_store (&self->is_freed, TRUE);
  if (self->is_busy || self->due != NULL || self->answer.entry != NULL || self->draft.entry != NULL)
    ferry_hand_off (ferry_future_get_scope (self->owner), unref, self);
  else
    unref (self);
}

/* Answering */

static FerryHttpTransactionState
give_answer (FerryHttpTransaction *self,
             GError **error)
{
  FerryHttpExchange *exchange = self->exchange;
  FerryHttpAnswer *answer = &self->answer;
  FerryHttpFlow flow = FERRY_HTTP_FLOW_CONTINUE;

  if (!self->is_answering)
    {
      self->is_answering = TRUE;
      *exchange->head = answer->head;
      answer->head = (FerryHttpHead){ 0 };
      flow = exchange->funcs->head (exchange);
    }

  if (flow == FERRY_HTTP_FLOW_CONTINUE && answer->block != NULL)
    flow = exchange->funcs->write (exchange, g_bytes_get_data (answer->block, NULL), g_bytes_get_size (answer->block));
  else if (flow == FERRY_HTTP_FLOW_CONTINUE && answer->entry != NULL)
    g_set_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED,
                 _ ("The stored reply of %s was damaged while it was being read"), exchange->url->origin);

  if (flow == FERRY_HTTP_FLOW_PAUSE)
    return FERRY_HTTP_TRANSACTION_PENDING;
  if (flow == FERRY_HTTP_FLOW_STOP || answer->block == NULL || answer->entry == NULL)
    return FERRY_HTTP_TRANSACTION_DONE;

  g_clear_pointer (&answer->block, g_bytes_unref);
  return start_step (self, read_block);
}

static FerryHttpTransactionState
forward (FerryHttpTransaction *self)
{
  FerryHttpHeaders *headers = &self->exchange->headers;

  if (self->has_conditions)
    {
      ferry_http_headers_set (headers, "If-None-Match", NULL);
      ferry_http_headers_set (headers, "If-Modified-Since", NULL);
    }

  self->has_conditions = !self->is_head && ferry_http_stored_head_add_conditions (&self->known, headers);
  self->is_forwarded = TRUE;
  self->request_time = g_get_real_time ();
  ferry_http_stored_head_clear (&self->reply);
  return FERRY_HTTP_TRANSACTION_FORWARD;
}

FerryHttpTransactionState
ferry_http_transaction_poll (FerryHttpTransaction *self,
                             GError **error)
{
  if (self->is_busy)
    return FERRY_HTTP_TRANSACTION_PENDING;
  if (self->reason != REASON_NONE)
    return start_step (self, look_up);

  /* RFC 9111, section 5.2.1.7 */
  if (!self->is_answering && !self->answer.head.complete && self->control.only_if_cached && !self->is_deferred)
    self->answer.head = (FerryHttpHead){ .status = 504, .version = "HTTP/1.1", .complete = TRUE, .source = FERRY_HTTP_SOURCE_CACHE };
  if (self->is_answering || self->answer.head.complete)
    return give_answer (self, error);

  return self->has_permit ? forward (self) : FERRY_HTTP_TRANSACTION_NEEDS_PERMIT;
}

/* Following a forwarded exchange */

void
ferry_http_transaction_note_connected (FerryHttpTransaction *self)
{
  self->request_time = g_get_real_time ();

  /* The server may carry it out and never get to say so. */
  if (self->is_unsafe)
    self->due = invalidate;
}

/* RFC 9111, section 4.4 */
static void
note_change (FerryHttpTransaction *self)
{
  static const char *const names[] = { "Location", "Content-Location" };
  FerryHttpExchange *exchange = self->exchange;

  self->due = NULL;
  if (exchange->head->status >= 400)
    return;

  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    {
      const char *location = ferry_http_head_get_raw (exchange->head, names[i]);
      FerryHttpUrl url = { NULL };

      if (location != NULL && ferry_http_url_init_relative (&url, exchange->url, location) && g_str_equal (url.origin, exchange->url->origin))
        self->outdated[self->n_outdated++] = ferry_http_hash_resource (exchange, &url);
      ferry_http_url_clear (&url);
    }

  start_step (self, invalidate);
}

/* Whether the body can be stored, and whether it will be known to be whole. */
static gboolean
is_body_storable (FerryHttpTransaction *self)
{
  const FerryHttpHead *head = self->exchange->head;
  gint64 size = ferry_http_head_get_body_size (head, "GET");

  if (size >= 0)
    return (guint64) size <= ferry_http_store_get_max_body_size (&self->folder);

  /* A compressed body that a lost connection had cut short would fail each time that it was used. */
  return ferry_http_headers_get (&head->headers, "Content-Encoding") == NULL ||
         ferry_http_headers_get (&head->headers, "Transfer-Encoding") != NULL || !g_str_has_prefix (head->version, "HTTP/1");
}

static gboolean
is_outage_status (guint status)
{
  return status == 500 || (status >= 502 && status <= 504);
}

gboolean
ferry_http_transaction_note_head (FerryHttpTransaction *self)
{
  guint status = self->exchange->head->status;
  gboolean is_version = (status < 400 && status != 206 && status != 304) || status == 404 || status == 410;

  if (self->is_unsafe)
    {
      note_change (self);
      return TRUE;
    }

  ferry_http_stored_head_init (&self->reply, self->exchange->head, self->request_time, g_get_real_time ());
  if (status == 304 && self->has_conditions)
    self->reason = REASON_NOT_MODIFIED;
  else if (is_outage_status (status) && self->serves_on_error)
    self->reason = REASON_FAILURE;
  else if (self->may_store && ferry_http_stored_head_is_storable (&self->reply) && is_body_storable (self))
    self->backlog = g_byte_array_new ();
  else if (is_version && self->had_entry && (!self->is_head || ferry_http_stored_head_differs (&self->known, &self->reply)))
    start_step (self, invalidate);

  return self->reason == REASON_NONE;
}

/* Gives the disk something to do, if it is free. */
static void
drain_backlog (FerryHttpTransaction *self)
{
  if (self->backlog == NULL || self->is_busy)
    return;

  if (self->has_failed_to_write)
    g_clear_pointer (&self->backlog, g_byte_array_unref);
  else if (self->n_received > ferry_http_store_get_max_body_size (&self->folder))
    {
      g_clear_pointer (&self->backlog, g_byte_array_unref);
      start_step (self, drop_versions);
    }
  else if (self->backlog->len >= FERRY_HTTP_BLOCK_SIZE)
    {
      self->batch = self->backlog;
      self->backlog = g_byte_array_sized_new (self->batch->len);
      start_step (self, write_batch);
    }
}

gboolean
ferry_http_transaction_has_room (FerryHttpTransaction *self)
{
  drain_backlog (self);
  return self->backlog == NULL || self->backlog->len < MAX_BACKLOG;
}

void
ferry_http_transaction_note_body (FerryHttpTransaction *self,
                                  const guint8 *bytes,
                                  gsize size)
{
  self->n_received += size;
  if (self->backlog != NULL)
    g_byte_array_append (self->backlog, bytes, size);
  drain_backlog (self);
}

/* A failure of TLS is not among them, since the user must hear of it. */
static gboolean
is_outage (const GError *error)
{
  return g_error_matches (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT) ||
         g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_DNS) ||
         g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_CONNECT) ||
         g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROXY) ||
         g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED);
}

FerryHttpTransactionState
ferry_http_transaction_end (FerryHttpTransaction *self,
                            const GError *error,
                            gboolean is_kept,
                            gboolean is_replaceable)
{
  if (self->is_forwarded && self->backlog != NULL && error == NULL && is_kept)
    self->due = self->n_received <= ferry_http_store_get_max_body_size (&self->folder) ? commit : drop_versions;
  if (self->due != commit)
    g_clear_pointer (&self->backlog, g_byte_array_unref);

  if (self->is_busy)
    return FERRY_HTTP_TRANSACTION_PENDING;
  if (self->due != NULL)
    return start_step (self, take_due (self));

  if (self->is_forwarded && self->reason == REASON_NONE && self->serves_on_error && is_replaceable && is_outage (error))
    self->reason = REASON_FAILURE;
  if (self->reason == REASON_NONE)
    return FERRY_HTTP_TRANSACTION_DONE;

  self->is_forwarded = FALSE;
  self->n_received = 0;
  return FERRY_HTTP_TRANSACTION_TAKES_OVER;
}

gboolean
ferry_http_transaction_is_invalidating (FerryHttpTransaction *self)
{
  return self->is_busy && self->step == invalidate;
}

gboolean
ferry_http_cache_is_outage (const GError *error,
                            guint status)
{
  return is_outage (error) || is_outage_status (status);
}

gboolean
ferry_http_cache_confine (FerryHttpHeaders *headers,
                          const FerryHttpHeaders *defaults,
                          gboolean has_failed)
{
  const FerryHttpHeaders *given = ferry_http_headers_get (headers, "Cache-Control") == NULL ? defaults : headers;
  g_auto (GStrv) directives = ferry_http_split_list (given, "Cache-Control");
  gboolean has_pragma = *directives == NULL && ferry_http_headers_get (headers, "Pragma") != NULL;
  FerryHttpCacheControl control = ferry_http_parse_cache_control (has_pragma ? headers : given);
  g_autofree char *own = g_strjoinv (",", directives);
  g_autofree char *value = NULL;

  if (control.only_if_cached)
    return FALSE;

  /* The request's own directives come last, since one of them may leave a quote open. A Pragma no longer counts beside them. */
  value = g_strconcat ("only-if-cached,", has_failed ? FERRY_HTTP_DIRECTIVE_SERVER_FAILED : FERRY_HTTP_DIRECTIVE_LOOK_AHEAD,
                       control.no_cache ? ",no-cache," : ",", own, NULL);
  ferry_http_headers_set (headers, "Cache-Control", value);
  return TRUE;
}

gboolean
ferry_http_cache_clear (const char *directory,
                        GError **error)
{
  FerryHttpFolder folder;
  FerryHttpLedger *ledger;
  gboolean ok;

  ferry_http_folder_init (&folder, directory, G_MAXUINT64);
  ledger = ferry_http_ledger_open (&folder);
  ok = ferry_http_ledger_clear (ledger, error);
  ferry_http_ledger_close (ledger);
  g_free (folder.path);
  return ok;
}
