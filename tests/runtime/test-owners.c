/* SPDX-License-Identifier: MIT */

/* What work can tell of its owner, and scopes that close on a signal. */

#include "tests/runtime/probes.h"

typedef struct
{
  FerrySender *sender;
  Event started;
} Send;

static gpointer
send_one (gpointer data,
          GError **error)
{
  Send *send = data;

  event_signal (&send->started);
  return GINT_TO_POINTER (ferry_sender_send (send->sender, send, error));
}

static gpointer
reserve_one (gpointer data,
             GError **error)
{
  Send *send = data;
  g_autoptr (FerrySlot) slot = NULL;

  event_signal (&send->started);
  slot = ferry_sender_reserve (send->sender, error);
  return GINT_TO_POINTER (slot != NULL);
}

/* Returns a local task that waited for room, has been given it, and has yet to resume. */
static FerryFuture *
start_served_sender (FerryHandle *handle,
                     FerryFunc func,
                     Send *send,
                     FerryReceiver **receiver)
{
  FerryFuture *task;
  gpointer item;

  ferry_channel_new (1, NULL, &send->sender, receiver);
  assert_true (ferry_sender_try_send (send->sender, SUCCESS, NULL));
  task = start_local (handle, func, send);
  iterate_until (send->started.count == 1);
  assert_true (ferry_receiver_try_recv (*receiver, &item, NULL));

  return task;
}

static void
a_local_send_fails_if_its_owner_goes_before_it_resumes (void **state)
{
  Fixture *f = *state;
  const FerryFunc funcs[] = { send_one, reserve_one };

  for (gsize i = 0; i < G_N_ELEMENTS (funcs); i++)
    {
      FerryScope *owner = ferry_scope_new (f->handle);
      g_autoptr (FerryReceiver) receiver = NULL;
      Send send = { 0 };
      FerryFuture *task = start_served_sender (ferry_scope_get_handle (owner), funcs[i], &send, &receiver);
      gpointer item;

      g_object_unref (owner);
      assert_cancelled (task);

      /* Nothing was sent, and the room is free again. */
      assert_false (ferry_receiver_try_recv (receiver, &item, NULL));
      assert_true (ferry_sender_try_send (send.sender, SUCCESS, NULL));
      ferry_sender_unref (send.sender);
    }
}

static void
a_local_send_keeps_its_room_until_it_resumes (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryReceiver) receiver = NULL;
  Send send = { 0 };
  FerryFuture *task = start_served_sender (f->handle, send_one, &send, &receiver);
  gpointer item;

  assert_false (ferry_sender_try_send (send.sender, SUCCESS, NULL));
  assert_yields (task, SUCCESS);
  assert_true (ferry_receiver_try_recv (receiver, &item, NULL));
  assert_ptr_equal (item, &send);
  ferry_sender_unref (send.sender);
}

static void
a_local_send_fails_if_the_receiver_closes_before_it_resumes (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryReceiver) receiver = NULL;
  g_autoptr (GError) error = NULL;
  Send send = { 0 };
  FerryFuture *task = start_served_sender (f->handle, send_one, &send, &receiver);
  gpointer item;

  ferry_receiver_close (receiver);
  assert_fails (task, G_IO_ERROR, G_IO_ERROR_CLOSED);
  assert_false (ferry_receiver_try_recv (receiver, &item, &error));
  assert_no_error (error);
  ferry_sender_unref (send.sender);
}

typedef struct
{
  FerryFuture *awaited;
  Event started;
} Question;

static gpointer
ask (gpointer data,
     GError **error)
{
  return ferry_is_cancelled () ? "I was" : "it was";
}

static gpointer
ask_who_was_cancelled (gpointer data,
                       GError **error)
{
  Question *question = data;
  gpointer answer;

  event_signal (&question->started);
  ferry_await (ferry_future_ref (question->awaited), error);
  check_cancelled (error);

  answer = ask (NULL, error);
  g_assert_cmpstr (ferry_run_shielded (ask, NULL, error), ==, answer);

  return answer;
}

static void
work_can_tell_its_own_cancellation_from_anothers (void **state)
{
  Fixture *f = *state;

  assert_false (ferry_is_cancelled ());

  for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
    for (int own = 0; own < 2; own++)
      {
        Question question = { ferry_sleep (f->handle, LONG_MS) };
        FerryFuture *work = (*spawn) (f->handle, ask_who_was_cancelled, &question, NULL, NULL);

        iterate_until (question.started.count == 1);
        ferry_future_cancel (own ? work : question.awaited);
        assert_string_equal (iterate_for (work, NULL), own ? "I was" : "it was");
        ferry_future_unref (question.awaited);
      }
}

static void
wait_at_gate (GCancellable *cancellable,
              gpointer gate)
{
  pass_gate (gate, NULL);
}

/* The handler holds the cancellation up between the task and the job that it has lent this function to. */
static gpointer
look_during_cancellation (gpointer data,
                          GError **error)
{
  Gate *gates = data;

  g_cancellable_connect (ferry_get_cancellable (), G_CALLBACK (wait_at_gate), &gates[1], NULL);
  event_signal (&gates[0].entered);
  event_wait (&gates[1].entered, 1);

  g_assert_true (ferry_is_cancelled ());
  g_assert_false (ferry_yield (error));
  event_signal (&gates[1].open);
  return NULL;
}

static gpointer
lend_a_look (gpointer gates,
             GError **error)
{
  return ferry_block_in_place (look_during_cancellation, gates, NULL, error);
}

static void
a_lent_function_sees_one_cancellation_in_every_way (void **state)
{
  Fixture *f = *state;
  Gate gates[2] = { 0 };
  FerryFuture *task = start_task (f->handle, lend_a_look, gates);

  iterate_until (gates[0].entered.count == 1);
  ferry_future_cancel (task);
  assert_cancelled (task);
}

static gpointer
look_during_close (gpointer gate,
                   GError **error)
{
  event_signal (&((Gate *) gate)[0].entered);
  event_wait (&((Gate *) gate)[1].entered, 1);
  g_assert_false (ferry_yield (error));
  event_signal (&((Gate *) gate)[1].open);
  return NULL;
}

/* The scope comes to the promise first, whose handler holds it up. */
static void
a_scope_has_cancelled_all_its_work_once_any_can_tell (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  g_autoptr (FerryFuture) promised = NULL;
  g_autoptr (FerryPromise) promise = ferry_promise_new (ferry_scope_get_handle (scope), NULL, &promised);
  Gate gates[2] = { 0 };
  FerryFuture *job = start_job (ferry_scope_get_handle (scope), look_during_close, gates);

  g_cancellable_connect (ferry_promise_get_cancellable (promise), G_CALLBACK (wait_at_gate), &gates[1], NULL);
  event_wait (&gates[0].entered, 1);
  ferry_future_unref (ferry_scope_close (scope, 0));
  assert_cancelled (job);
}

/* An object with the signals "gone", which takes a detail, and "ask", whose first answer wins. */
static GObject *
new_owner (void)
{
  static GType type;

  if (type == 0)
    {
      type = g_type_register_static_simple (G_TYPE_OBJECT, "Owner", sizeof (GObjectClass), NULL, sizeof (GObject), NULL, 0);
      g_signal_new ("gone", type, G_SIGNAL_RUN_LAST | G_SIGNAL_DETAILED, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
      g_signal_new ("ask", type, G_SIGNAL_RUN_LAST, 0, g_signal_accumulator_first_wins, NULL, NULL, G_TYPE_INT, 0);
    }

  return g_object_new (type, NULL);
}

/* Returns a sleep in a scope that only @owner keeps. @scope becomes NULL as that is freed. */
static FerryFuture *
tie_sleep (Fixture *f,
           GObject *owner,
           const char *signal,
           FerryScope **scope)
{
  FerryFuture *sleep;

  *scope = ferry_scope_new (f->handle);
  g_object_add_weak_pointer (G_OBJECT (*scope), (gpointer *) scope);
  sleep = ferry_sleep (ferry_scope_get_handle (*scope), LONG_MS);

  ferry_scope_close_on_signal (*scope, owner, signal);
  g_object_unref (*scope);

  return sleep;
}

static void
a_scope_closes_on_its_signal_and_is_let_go (void **state)
{
  g_autoptr (GObject) owner = new_owner ();
  FerryScope *scope;
  FerryFuture *sleep = tie_sleep (*state, owner, "gone::for-good", &scope);

  assert_int_equal (owner->ref_count, 1);
  g_signal_emit_by_name (owner, "gone::for-now");
  assert_false (ferry_future_is_done (sleep));

  g_signal_emit_by_name (owner, "gone::for-good");
  assert_true (ferry_future_is_done (sleep));
  assert_cancelled (sleep);
  assert_null (scope);
  g_signal_emit_by_name (owner, "gone::for-good");
}

static void
a_scope_closes_when_its_object_is_disposed_first (void **state)
{
  const char *const signals[] = { "gone", "ask" };

  for (gsize i = 0; i < G_N_ELEMENTS (signals); i++)
    {
      g_autoptr (GObject) owner = new_owner ();
      FerryScope *scope;
      FerryFuture *sleep = tie_sleep (*state, owner, signals[i], &scope);

      /* Another reference does not keep it open. */
      g_object_ref (scope);
      g_object_run_dispose (owner);
      assert_true (ferry_future_is_done (sleep));
      assert_cancelled (sleep);

      g_object_unref (scope);
      assert_null (scope);
    }
}

static int
answer_42 (void)
{
  return 42;
}

static void
closing_on_a_signal_leaves_its_answer_alone (void **state)
{
  for (int ours_is_first = 0; ours_is_first < 2; ours_is_first++)
    {
      g_autoptr (GObject) owner = new_owner ();
      g_autoptr (GObject) other = new_owner ();
      FerryFuture *sleep;
      FerryScope *scope;
      int answer = 0;

      if (!ours_is_first)
        g_signal_connect (owner, "ask", G_CALLBACK (answer_42), NULL);
      sleep = tie_sleep (*state, owner, "ask", &scope);
      if (ours_is_first)
        g_signal_connect (owner, "ask", G_CALLBACK (answer_42), NULL);

      g_signal_emit_by_name (other, "ask", &answer);
      assert_false (ferry_future_is_done (sleep));

      g_signal_emit_by_name (owner, "ask", &answer);
      assert_int_equal (answer, 42);
      assert_true (ferry_future_is_done (sleep));
      assert_cancelled (sleep);
      assert_null (scope);
    }
}

static void
work_may_hold_an_owner_that_closes_it_by_a_signal (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  GObject *owner = new_owner ();
  FerryFuture *task = ferry_spawn_local (ferry_scope_get_handle (scope), yield_until_cancelled, owner, g_object_unref, NULL);

  ferry_scope_close_on_signal (scope, owner, "gone");
  g_object_add_weak_pointer (owner, (gpointer *) &owner);

  g_signal_emit_by_name (owner, "gone");
  assert_cancelled (task);
  assert_null (owner);
}

static void
an_unknown_signal_is_named_and_closes_nothing (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  g_autoptr (GObject) owner = new_owner ();

  harness_expect_log ("Owner has no signal “went”");
  ferry_scope_close_on_signal (scope, owner, "went");
  g_object_run_dispose (owner);
  assert_yields (ferry_sleep (ferry_scope_get_handle (scope), 0), SUCCESS);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (a_local_send_fails_if_its_owner_goes_before_it_resumes),
    TEST_ON_BOTH (a_local_send_keeps_its_room_until_it_resumes),
    TEST_ON_BOTH (a_local_send_fails_if_the_receiver_closes_before_it_resumes),
    TEST_ON_BOTH (work_can_tell_its_own_cancellation_from_anothers),
    TEST_ON_BOTH (a_lent_function_sees_one_cancellation_in_every_way),
    TEST_ON_BOTH (a_scope_has_cancelled_all_its_work_once_any_can_tell),
    TEST_ON_MULTI_THREAD (a_scope_closes_on_its_signal_and_is_let_go),
    TEST_ON_MULTI_THREAD (a_scope_closes_when_its_object_is_disposed_first),
    TEST_ON_MULTI_THREAD (closing_on_a_signal_leaves_its_answer_alone),
    TEST_ON_BOTH (work_may_hold_an_owner_that_closes_it_by_a_signal),
    TEST_ON_MULTI_THREAD (an_unknown_signal_is_named_and_closes_nothing),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
