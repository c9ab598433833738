/* SPDX-License-Identifier: MIT */

#include "tests/runtime/sync/checks.h"

#include <sys/socket.h>

#define assert_ready(future, condition) assert_yields (future, GUINT_TO_POINTER (condition))

/* A connected pair, made anew for each test. */
static int near_fd;
static int far_fd;

static Fixture *
connect_pair (void **state)
{
  int fds[2];

  if (near_fd > 0)
    {
      close (near_fd);
      close (far_fd);
    }

  assert_int_equal (socketpair (AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, fds), 0);
  near_fd = fds[0];
  far_fd = fds[1];
  return *state;
}

static void
send_byte (void)
{
  assert_int_equal (write (far_fd, "x", 1), 1);
}

/* The workers have their descriptors afterwards. */
static void
start_workers (Fixture *f)
{
  assert_yields (ferry_spawn (f->handle, return_data, f, NULL, NULL), f);
}

static void
every_waiter_on_one_descriptor_is_woken (void **state)
{
  Fixture *f = connect_pair (state);
  FerryFuture *readers[10];

  for (gsize i = 0; i < G_N_ELEMENTS (readers); i++)
    readers[i] = ferry_wait_fd (f->handle, near_fd, G_IO_IN);

  assert_ready (ferry_wait_fd (f->handle, near_fd, G_IO_IN | G_IO_OUT), G_IO_OUT);
  ferry_future_cancel (readers[0]);
  assert_cancelled (readers[0]);
  assert_false (ferry_future_is_done (readers[1]));

  send_byte ();
  for (gsize i = 1; i < G_N_ELEMENTS (readers); i++)
    assert_ready (readers[i], G_IO_IN);
}

static void
a_full_socket_becomes_writable (void **state)
{
  Fixture *f = connect_pair (state);
  char buffer[4096] = { 0 };
  FerryFuture *writable;

  while (write (near_fd, buffer, sizeof buffer) > 0)
    continue;

  writable = ferry_wait_fd (f->handle, near_fd, G_IO_OUT);
  assert_false (ferry_future_is_done (writable));

  while (read (far_fd, buffer, sizeof buffer) > 0)
    continue;
  assert_ready (writable, G_IO_OUT);
}

static void
a_hang_up_is_reported_unasked (void **state)
{
  Fixture *f = connect_pair (state);
  FerryFuture *future = ferry_wait_fd (f->handle, near_fd, G_IO_PRI);

  shutdown (far_fd, SHUT_RDWR);
  assert_ready (future, G_IO_HUP);
}

static void
a_regular_file_is_always_ready (void **state)
{
  Fixture *f = *state;
  int fd = open ("/proc/self/exe", O_RDONLY | O_CLOEXEC);

  assert_ready (ferry_wait_fd (f->handle, fd, G_IO_IN), G_IO_IN);
  assert_fails (ferry_wait_fd (f->handle, fd, G_IO_PRI), G_IO_ERROR, G_IO_ERROR_PERMISSION_DENIED);
  close (fd);
}

static void
a_bad_descriptor_fails (void **state)
{
  Fixture *f = *state;

  assert_fails (ferry_wait_fd (f->handle, -1, G_IO_IN), G_IO_ERROR, G_IO_ERROR_INVALID_ARGUMENT);
  assert_fails (ferry_wait_fd (f->handle, 1000000, G_IO_IN), G_IO_ERROR, G_IO_ERROR_INVALID_ARGUMENT);
}

static void
waits_that_are_given_up_leave_no_descriptor (void **state)
{
  Fixture *f = connect_pair (state);
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  FerryHandle *handle = ferry_scope_get_handle (scope);
  FerryFuture *future;
  guint before;

  /* This starts the thread that keeps such waits. */
  assert_yields (ferry_sleep (handle, 1), GINT_TO_POINTER (TRUE));
  before = count_descriptors ();
  for (guint i = 0; i < 100; i++)
    ferry_future_unref (ferry_wait_fd (handle, near_fd, G_IO_IN));
  iterate_until (count_descriptors () == before);

  future = ferry_wait_fd (handle, near_fd, G_IO_IN);
  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  assert_int_equal (count_descriptors (), before);
  assert_cancelled (future);
  assert_cancelled (ferry_wait_fd (handle, near_fd, G_IO_OUT));
}

static void
readiness_and_cancellation_at_once_give_one_outcome (void **state)
{
  Fixture *f = connect_pair (state);

  for (guint i = 0; i < 1000; i++)
    {
      FerryFuture *future = ferry_wait_fd (f->handle, near_fd, G_IO_IN);
      g_autoptr (GError) error = NULL;
      char byte;

      send_byte ();
      if (i % 2 == 0)
        g_thread_yield ();
      ferry_future_cancel (future);

      if (ferry_await (future, &error) != GUINT_TO_POINTER (G_IO_IN))
        assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
      assert_int_equal (read (near_fd, &byte, 1), 1);
    }
}

static void
running_out_of_descriptors_fails_that_wait_alone (void **state)
{
  Fixture *f = connect_pair (state);
  FerryFuture *earlier = ferry_wait_fd (f->handle, near_fd, G_IO_IN);
  FerryFuture *refused;
  struct rlimit limit;

  start_workers (f);
  limit = forbid_new_descriptors ();
  refused = ferry_wait_fd (f->handle, near_fd, G_IO_IN);
  setrlimit (RLIMIT_NOFILE, &limit);

  assert_fails (refused, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES);
  send_byte ();
  assert_ready (earlier, G_IO_IN);
}

static gpointer
await_writable (gpointer data,
                GError **error)
{
  return ferry_await (ferry_wait_fd (NULL, near_fd, G_IO_OUT), error);
}

static void
waits_that_end_at_once_spend_budget (void **state)
{
  assert_spends_budget (connect_pair (state), await_writable, NULL);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (every_waiter_on_one_descriptor_is_woken),
    TEST_ON_BOTH (a_full_socket_becomes_writable),
    TEST_ON_BOTH (a_hang_up_is_reported_unasked),
    TEST_ON_BOTH (a_regular_file_is_always_ready),
    TEST_ON_BOTH (a_bad_descriptor_fails),
    TEST_ON_BOTH (waits_that_are_given_up_leave_no_descriptor),
    TEST_ON_BOTH (readiness_and_cancellation_at_once_give_one_outcome),
    TEST_ON_BOTH (running_out_of_descriptors_fails_that_wait_alone),
    TEST_ON_BOTH (waits_that_end_at_once_spend_budget),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
