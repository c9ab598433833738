/* SPDX-License-Identifier: MIT */

/* The table in doc/threads.md: each call that waits, from each kind of caller. */

#include "tests/runtime/probes.h"

typedef enum
{
  CALL_AWAIT,
  CALL_SEND,
  CALL_SEND_TIMEOUT,
  CALL_RESERVE,
  CALL_ACQUIRE,
  CALL_SELECT,
  CALL_JOIN_NEXT,
  CALL_RECV,
  CALL_RECV_TIMEOUT,
  CALL_BLOCK_ON,
  CALL_BLOCKING_SEND,
  CALL_BLOCKING_ACQUIRE,
  CALL_BLOCKING_RECV,
  CALL_BLOCK_ON_FOREVER,
  CALL_BLOCK_ON_TIMEOUT,
} Call;

typedef enum
{
  TASK,
  LOCAL_TASK,
  JOB,
  THREAD,
  SOURCE,
  POLLABLE_DISPATCH,
  CONTEXT_OWNER,
} Caller;

/* A call on a channel that is full or empty, or on a semaphore with no permit, so that it has to wait for unblock(). */
typedef struct
{
  Call call;
  FerryHandle *handle;
  FerrySender *sender;
  FerryReceiver *receiver;
  FerrySemaphore *semaphore;
  Event calling;
  gboolean succeeded;
  GError *error;
} Attempt;

static gboolean
is_sending (Call call)
{
  return call == CALL_SEND || call == CALL_SEND_TIMEOUT || call == CALL_RESERVE || call == CALL_BLOCKING_SEND;
}

static gboolean
make_call (Attempt *attempt,
           GError **error)
{
  g_autoptr (FerrySlot) slot = NULL;
  g_autoptr (FerryPermit) permit = NULL;
  g_autoptr (FerryJoinSet) set = NULL;
  g_autoptr (FerryFuture) member = NULL;
  gpointer item;

  switch (attempt->call)
    {
    case CALL_AWAIT:
      return ferry_await (ferry_receiver_ready (attempt->receiver), error) != NULL;
    case CALL_SEND:
      return ferry_sender_send (attempt->sender, SUCCESS, error);
    case CALL_SEND_TIMEOUT:
      return ferry_sender_send_timeout (attempt->sender, SUCCESS, LONG_MS, error);
    case CALL_RESERVE:
      slot = ferry_sender_reserve (attempt->sender, error);
      return slot != NULL;
    case CALL_ACQUIRE:
      permit = ferry_semaphore_acquire (attempt->semaphore, 1, error);
      return permit != NULL;
    case CALL_SELECT:
      return ferry_select ((FerryFuture *[]){ ferry_receiver_ready (attempt->receiver) }, 1, FERRY_SELECT_NONE, error) == 0;
    case CALL_JOIN_NEXT:
      set = ferry_join_set_new ();
      ferry_join_set_add (set, ferry_receiver_ready (attempt->receiver));
      member = ferry_join_set_next (set, error);
      return member != NULL;
    case CALL_RECV:
      return ferry_receiver_recv (attempt->receiver, &item, error);
    case CALL_RECV_TIMEOUT:
      return ferry_receiver_recv_timeout (attempt->receiver, &item, LONG_MS, error);
    case CALL_BLOCK_ON:
      return ferry_block_on (attempt->handle, ferry_receiver_ready (attempt->receiver), error) != NULL;
    case CALL_BLOCKING_SEND:
      return ferry_sender_blocking_send (attempt->sender, SUCCESS, error);
    case CALL_BLOCKING_ACQUIRE:
      permit = ferry_semaphore_blocking_acquire (attempt->semaphore, 1, error);
      return permit != NULL;
    case CALL_BLOCKING_RECV:
      return ferry_receiver_blocking_recv (attempt->receiver, &item, error);
    case CALL_BLOCK_ON_FOREVER:
      return ferry_block_on_timeout (attempt->handle, ferry_receiver_ready (attempt->receiver), FERRY_FOREVER, error) != NULL;
    default:
      return ferry_block_on_timeout (attempt->handle, ferry_receiver_ready (attempt->receiver), LONG_MS, error) != NULL;
    }
}

static gpointer
attempt_call (gpointer data,
              GError **error)
{
  Attempt *attempt = data;

  event_signal (&attempt->calling);
  attempt->succeeded = make_call (attempt, &attempt->error);
  return NULL;
}

static void
attempt_call_on_delivery (gpointer value,
                          const GError *error,
                          gpointer attempt)
{
  attempt_call (attempt, NULL);
}

static gpointer
unblock (gpointer data,
         GError **error)
{
  Attempt *attempt = data;
  gpointer item;

  if (!await_event (&attempt->calling, error))
    return NULL;

  if (attempt->call == CALL_ACQUIRE || attempt->call == CALL_BLOCKING_ACQUIRE)
    return GINT_TO_POINTER (ferry_semaphore_add_permits (attempt->semaphore, 1, error));

  if (is_sending (attempt->call))
    return GINT_TO_POINTER (ferry_receiver_try_recv (attempt->receiver, &item, error));

  return GINT_TO_POINTER (ferry_sender_try_send (attempt->sender, SUCCESS, error));
}

static void
attempt_from (Fixture *f,
              Caller caller,
              Attempt *attempt)
{
  static const Place places[] = { IN_TASK, IN_LOCAL_TASK, IN_JOB, IN_THREAD, IN_MAIN_LOOP };
  g_autoptr (FerryScope) pollable = NULL;

  switch (caller)
    {
    case POLLABLE_DISPATCH:
      pollable = ferry_scope_new_pollable (f->handle, NULL);
      ferry_deliver (ferry_scope_get_handle (pollable), resolved (f, NULL, NULL), attempt_call_on_delivery, attempt, NULL);
      ferry_scope_dispatch (pollable);
      break;
    case CONTEXT_OWNER:
      /* As in GApplication's "activate", where no source is being dispatched. */
      assert_true (g_main_context_acquire (NULL));
      attempt_call (attempt, NULL);
      g_main_context_release (NULL);
      break;
    default:
      run_in (places[caller], f->handle, attempt_call, attempt, NULL);
    }

  assert_int_equal (attempt->calling.count, 1);
}

static void
attempt_init (Attempt *attempt,
              Fixture *f,
              Call call)
{
  *attempt = (Attempt){ call, f->handle, .semaphore = ferry_semaphore_new (0) };
  ferry_channel_new (1, NULL, &attempt->sender, &attempt->receiver);
  if (is_sending (call))
    assert_true (ferry_sender_try_send (attempt->sender, SUCCESS, NULL));
}

static void
attempt_clear (Attempt *attempt)
{
  ferry_sender_unref (attempt->sender);
  ferry_receiver_unref (attempt->receiver);
  ferry_semaphore_unref (attempt->semaphore);
  g_clear_error (&attempt->error);
}

/* A task is unblocked by another on its own thread, which proves that it was suspended. */
static void
assert_waits (Fixture *f,
              Caller caller,
              Call first,
              Call last)
{
  use_one_worker (f);
  for (Call call = first; call <= last; call++)
    {
      Attempt attempt;
      FerryFuture *helper;

      attempt_init (&attempt, f, call);
      helper = (caller == LOCAL_TASK ? start_local : start_task) (f->handle, unblock, &attempt);
      attempt_from (f, caller, &attempt);
      assert_no_error (attempt.error);
      assert_true (attempt.succeeded);
      assert_yields (helper, SUCCESS);
      attempt_clear (&attempt);
    }
}

/* The message must name a call other than the one that was refused. */
static void
assert_refused (Fixture *f,
                Caller caller,
                Call first,
                Call last)
{
  for (Call call = first; call <= last; call++)
    {
      Attempt attempt;

      attempt_init (&attempt, f, call);
      attempt_from (f, caller, &attempt);
      assert_false (attempt.succeeded);
      assert_error (attempt.error, FERRY_ERROR, FERRY_ERROR_BLOCKING_REFUSED);
      assert_true (g_regex_match_simple ("(ferry_\\w+\\(\\)).*(?!\\1)ferry_\\w+\\(\\)", attempt.error->message, 0, 0));
      attempt_clear (&attempt);
    }
}

static void
a_task_is_suspended_by_await_send_and_recv (void **state)
{
  Fixture *f = *state;

  assert_waits (f, TASK, CALL_AWAIT, CALL_RECV_TIMEOUT);
  assert_waits (f, LOCAL_TASK, CALL_AWAIT, CALL_RECV_TIMEOUT);
}

static void
a_task_is_refused_the_blocking_forms (void **state)
{
  Fixture *f = *state;

  assert_refused (f, TASK, CALL_BLOCK_ON, CALL_BLOCKING_RECV);
  assert_refused (f, LOCAL_TASK, CALL_BLOCK_ON, CALL_BLOCKING_RECV);
}

static void
a_task_is_refused_block_on_timeout (void **state)
{
  Fixture *f = *state;

  assert_refused (f, TASK, CALL_BLOCK_ON_FOREVER, CALL_BLOCK_ON_TIMEOUT);
  assert_refused (f, LOCAL_TASK, CALL_BLOCK_ON_FOREVER, CALL_BLOCK_ON_TIMEOUT);
}

static void
a_job_or_thread_blocks_in_await_send_and_recv (void **state)
{
  Fixture *f = *state;

  assert_waits (f, JOB, CALL_AWAIT, CALL_RECV_TIMEOUT);
  assert_waits (f, THREAD, CALL_AWAIT, CALL_RECV_TIMEOUT);
}

static void
a_job_or_thread_blocks_in_the_blocking_forms (void **state)
{
  Fixture *f = *state;

  assert_waits (f, JOB, CALL_BLOCK_ON, CALL_BLOCKING_RECV);
  assert_waits (f, THREAD, CALL_BLOCK_ON, CALL_BLOCKING_RECV);
}

static void
a_job_or_thread_blocks_in_block_on_timeout (void **state)
{
  Fixture *f = *state;

  assert_waits (f, JOB, CALL_BLOCK_ON_FOREVER, CALL_BLOCK_ON_TIMEOUT);
  assert_waits (f, THREAD, CALL_BLOCK_ON_FOREVER, CALL_BLOCK_ON_TIMEOUT);
}

static void
a_main_loop_is_refused_await_send_and_recv (void **state)
{
  Fixture *f = *state;

  for (Caller caller = SOURCE; caller <= CONTEXT_OWNER; caller++)
    assert_refused (f, caller, CALL_AWAIT, CALL_RECV_TIMEOUT);
}

static void
a_main_loop_is_refused_the_blocking_forms (void **state)
{
  Fixture *f = *state;

  for (Caller caller = SOURCE; caller <= CONTEXT_OWNER; caller++)
    assert_refused (f, caller, CALL_BLOCK_ON, CALL_BLOCKING_RECV);
}

static void
a_main_loop_blocks_in_block_on_timeout_only_with_a_finite_limit (void **state)
{
  Fixture *f = *state;

  for (Caller caller = SOURCE; caller <= CONTEXT_OWNER; caller++)
    {
      assert_refused (f, caller, CALL_BLOCK_ON_FOREVER, CALL_BLOCK_ON_FOREVER);
      assert_waits (f, caller, CALL_BLOCK_ON_TIMEOUT, CALL_BLOCK_ON_TIMEOUT);
    }
}

static gpointer
check_where_it_runs (gpointer data,
                     GError **error)
{
  Probe probe = { 0 };

  g_assert_true (ferry_block_in_place (probe_run, &probe, NULL, error) == &probe);
  return GINT_TO_POINTER (is_this_thread (probe.started_on));
}

static void
block_in_place_lends_a_tasks_function_to_the_pool (void **state)
{
  Fixture *f = *state;

  assert_yields (start_task (f->handle, check_where_it_runs, NULL), NULL);
  assert_yields (start_local (f->handle, check_where_it_runs, NULL), NULL);
}

static gpointer
check_where_it_runs_when_nested (gpointer data,
                                 GError **error)
{
  return ferry_block_in_place (check_where_it_runs, NULL, NULL, error);
}

static void
block_in_place_is_a_plain_call_anywhere_else (void **state)
{
  Fixture *f = *state;

  for (Place place = IN_JOB; place <= IN_MAIN_LOOP; place++)
    assert_ptr_equal (run_in (place, f->handle, check_where_it_runs, NULL, NULL), SUCCESS);
  assert_yields (start_task (f->handle, check_where_it_runs_when_nested, NULL), SUCCESS);
}

static gpointer
use_blocking_forms_that_need_not_wait (gpointer data,
                                       GError **error)
{
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (FerryReceiver) receiver = NULL;
  GError *failure = NULL;
  gpointer item;

  ferry_channel_new (2, NULL, &sender, &receiver);
  g_assert_true (ferry_sender_try_send (sender, SUCCESS, NULL));
  g_assert_false (ferry_sender_blocking_send (sender, SUCCESS, &failure));
  g_assert_nonnull (strstr (failure->message, "ferry_sender_send()"));
  check_refused (&failure);
  g_assert_false (ferry_receiver_blocking_recv (receiver, &item, &failure));
  g_assert_nonnull (strstr (failure->message, "ferry_receiver_recv()"));
  check_refused (&failure);
  return SUCCESS;
}

static void
a_task_is_refused_a_blocking_form_that_would_not_have_waited (void **state)
{
  Fixture *f = *state;

  assert_yields (start_task (f->handle, use_blocking_forms_that_need_not_wait, NULL), SUCCESS);
}

static gpointer
collect_done_futures (gpointer f,
                      GError **error)
{
  g_assert_true (ferry_await (resolved (f, f, NULL), error) == f);
  g_assert_true (ferry_yield (error));
  return ferry_block_on (((Fixture *) f)->handle, resolved (f, f, NULL), error);
}

static void
a_main_loop_can_collect_a_done_future_and_yield (void **state)
{
  Fixture *f = *state;

  assert_ptr_equal (run_in (IN_MAIN_LOOP, NULL, collect_done_futures, f, NULL), f);
}

static gpointer
wait_with_a_pushed_context (gpointer handle,
                            GError **error)
{
  g_autoptr (GMainContext) context = g_main_context_new ();
  gpointer result;

  g_main_context_push_thread_default (context);
  result = ferry_block_on (handle, ferry_sleep (handle, 1), error);
  g_main_context_pop_thread_default (context);
  return result;
}

static void
pushing_a_context_does_not_make_a_main_loop (void **state)
{
  Fixture *f = *state;

  assert_ptr_equal (run_in (IN_THREAD, NULL, wait_with_a_pushed_context, f->handle, NULL), SUCCESS);
}

static gpointer
wait_beside_an_idle (gpointer handle,
                     GError **error)
{
  Event ran = { 0 };
  guint idle = g_idle_add_once (event_signal, &ran);

  g_assert_nonnull (ferry_block_on_timeout (handle, ferry_sleep (handle, 5), LONG_MS, error));
  g_assert_cmpuint (ran.count, ==, 0);
  g_source_remove (idle);
  return SUCCESS;
}

static void
no_wait_iterates_the_callers_context (void **state)
{
  Fixture *f = *state;

  assert_ptr_equal (wait_beside_an_idle (f->handle, NULL), SUCCESS);
  assert_ptr_equal (run_in (IN_MAIN_LOOP, NULL, wait_beside_an_idle, f->handle, NULL), SUCCESS);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (a_task_is_suspended_by_await_send_and_recv),
    TEST_ON_BOTH (a_task_is_refused_the_blocking_forms),
    TEST_ON_BOTH (a_task_is_refused_block_on_timeout),
    TEST_ON_BOTH (a_job_or_thread_blocks_in_await_send_and_recv),
    TEST_ON_BOTH (a_job_or_thread_blocks_in_the_blocking_forms),
    TEST_ON_BOTH (a_job_or_thread_blocks_in_block_on_timeout),
    TEST_ON_BOTH (a_main_loop_is_refused_await_send_and_recv),
    TEST_ON_BOTH (a_main_loop_is_refused_the_blocking_forms),
    TEST_ON_BOTH (a_main_loop_blocks_in_block_on_timeout_only_with_a_finite_limit),
    TEST_ON_BOTH (block_in_place_lends_a_tasks_function_to_the_pool),
    TEST_ON_BOTH (block_in_place_is_a_plain_call_anywhere_else),
    TEST_ON_BOTH (a_task_is_refused_a_blocking_form_that_would_not_have_waited),
    TEST_ON_BOTH (a_main_loop_can_collect_a_done_future_and_yield),
    TEST_ON_BOTH (pushing_a_context_does_not_make_a_main_loop),
    TEST_ON_BOTH (no_wait_iterates_the_callers_context),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
