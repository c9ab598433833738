/* SPDX-License-Identifier: MIT */

/* A transfer that cannot have a descriptor, a watch or a thread fails at once and says so.
 * Afterwards the same client works. */

#include "tests/faults/faults.h"
#include "tests/support/servers/servers.h"

#include <errno.h>

static const char *hello_url;
static const char *echo_url;
static gboolean is_current_thread;

/* Frees @error, and returns whether there was one. */
static guint
count_failure (GError *error)
{
  if (error == NULL)
    return 0;

  assert_error (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES);
  g_error_free (error);
  return 1;
}

static guint
expect_hello (FerryFuture *future)
{
  GError *error = NULL;
  g_autoptr (FerryHttpResponse) response = ferry_await (future, &error);

  if (response != NULL)
    assert_string_equal (g_bytes_get_data (ferry_http_response_get_body (response), NULL), "hello\n");

  return count_failure (error);
}

/* Two at once, of which one needs a job to read its body. Returns how many failed. */
static guint
transfer (FerryRuntime *runtime)
{
  FerryHandle *handle = ferry_runtime_get_handle (runtime);
  g_autoptr (FerryHttpRequest) upload = ferry_http_request_new ("POST", echo_url);
  g_autoptr (GInputStream) body = g_memory_input_stream_new_from_data ("hello\n", -1, NULL);
  FerryFuture *first, *second;

  ferry_http_request_set_body_stream (upload, "text/plain", body, -1);
  first = ferry_http_get (handle, hello_url);
  second = ferry_http_send (handle, NULL, upload);
  return expect_hello (first) + expect_hello (second);
}

static FerryRuntime *
new_runtime (GError **error)
{
  return ferry_runtime_new (error, "current-thread", is_current_thread, "workers", 1, NULL);
}

static guint
begin_trial (FerryRuntime **runtime)
{
  GError *error = NULL;

  *runtime = new_runtime (&error);
  return *runtime != NULL ? transfer (*runtime) : count_failure (error);
}

static void
end_trial (FerryRuntime *runtime)
{
  if (runtime == NULL)
    runtime = new_runtime (NULL);

  assert_int_equal (transfer (runtime), 0);
  assert_true (ferry_runtime_shutdown (runtime, FERRY_FOREVER, NULL));
  g_object_unref (runtime);
}

static gboolean
try_with_fault (FaultSpan span)
{
  FerryRuntime *runtime;
  guint n_failures = begin_trial (&runtime);
  gboolean struck = fault_disarm ();

  assert_in_range (n_failures, 0, !struck ? 0 : span == FAULT_ONCE ? 1
                                                                   : 2);
  end_trial (runtime);
  return struck;
}

static void
prepare (void)
{
  hello_url = nginx_url (NGINX_HTTP, "/hello");
  echo_url = nginx_url (NGINX_HTTP, "/echo");

  /* GLib aborts if its context can have no descriptor. */
  g_main_context_default ();
}

static void
sweep (const char *name,
       int error_number)
{
  prepare ();
  for (is_current_thread = FALSE; is_current_thread <= TRUE; is_current_thread++)
    {
      fault_sweep (name, error_number, FAULT_ONCE, try_with_fault);
      fault_sweep (name, error_number, FAULT_LASTING, try_with_fault);
    }
}

static void
a_socket_cannot_be_opened (void **state)
{
  sweep ("socket", EMFILE);
  sweep ("socket", ENOBUFS);
}

static void
a_socket_cannot_be_watched (void **state)
{
  sweep ("epoll_ctl", ENOSPC);
}

static void
a_thread_cannot_be_started (void **state)
{
  sweep ("pthread_create", EAGAIN);
}

static gboolean
try_with_few_descriptors (void)
{
  FerryRuntime *runtime;
  guint n_failures = begin_trial (&runtime);

  lift_descriptor_limit ();
  end_trial (runtime);
  return n_failures == 0;
}

static void
any_limit_on_descriptors_gives_errors_and_no_harm (void **state)
{
  prepare ();
  for (is_current_thread = FALSE; is_current_thread <= TRUE; is_current_thread++)
    sweep_descriptor_limit (try_with_few_descriptors);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (a_socket_cannot_be_opened),
    TEST (a_thread_cannot_be_started),
    TEST (any_limit_on_descriptors_gives_errors_and_no_harm),
    TEST (a_socket_cannot_be_watched),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
