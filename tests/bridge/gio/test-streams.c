/* SPDX-License-Identifier: MIT */

#include "tests/runtime/sync/checks.h"

/* Both ends of one channel that holds a single item. */
typedef struct
{
  GInputStream *input;
  GOutputStream *output;
  GCancellable *cancellable;
} Pipe;

static void
pipe_clear (Pipe *self)
{
  g_object_unref (self->input);
  g_object_unref (self->output);
  g_object_unref (self->cancellable);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Pipe, pipe_clear)

static Pipe
pipe_open (FerryHandle *handle)
{
  FerrySender *sender;
  FerryReceiver *receiver;

  ferry_channel_new (1, (GDestroyNotify) g_bytes_unref, &sender, &receiver);
  return (Pipe){ ferry_input_stream_new (handle, receiver), ferry_output_stream_new (handle, sender), g_cancellable_new () };
}

static gpointer
read_byte (gpointer data,
           GError **error)
{
  Pipe *self = data;
  char byte = 0;

  g_input_stream_read (self->input, &byte, 1, self->cancellable, error);
  return GINT_TO_POINTER (byte);
}

static gpointer
write_ab (gpointer data,
          GError **error)
{
  Pipe *self = data;

  return g_output_stream_write (self->output, "ab", 2, self->cancellable, error) == 2 ? self : NULL;
}

/* Returns once the job's call is under way. */
static FerryFuture *
start_blocked (Fixture *f,
               Pipe *pipe,
               FerryFunc func)
{
  FerryFuture *job = ferry_spawn_blocking (f->handle, func, pipe, NULL, NULL);

  iterate_until (func == read_byte ? g_input_stream_has_pending (pipe->input) : g_output_stream_has_pending (pipe->output));
  return job;
}

static GBytes *
make_noise (void)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  GByteArray *noise = g_byte_array_new ();

  while (noise->len < 300000)
    g_byte_array_append (noise, &(guint8){ g_rand_int (rand) }, 1);

  return g_byte_array_free_to_bytes (noise);
}

static gpointer
compress_noise (gpointer output,
                GError **error)
{
  g_autoptr (GBytes) noise = make_noise ();
  g_autoptr (GInputStream) source = g_memory_input_stream_new_from_bytes (noise);
  g_autoptr (GZlibCompressor) zlib = g_zlib_compressor_new (G_ZLIB_COMPRESSOR_FORMAT_GZIP, 1);
  g_autoptr (GOutputStream) target = g_converter_output_stream_new (output, G_CONVERTER (zlib));

  g_output_stream_splice (target, source, G_OUTPUT_STREAM_SPLICE_CLOSE_TARGET, NULL, error);
  return NULL;
}

static void
a_compressor_feeds_a_decompressor_unchanged (void **state)
{
  Fixture *f = *state;
  g_auto (Pipe) pipe = pipe_open (f->handle);
  FerryFuture *writer = ferry_spawn_blocking (f->handle, compress_noise, pipe.output, NULL, NULL);
  g_autoptr (GZlibDecompressor) zlib = g_zlib_decompressor_new (G_ZLIB_COMPRESSOR_FORMAT_GZIP);
  g_autoptr (GInputStream) source = g_converter_input_stream_new (pipe.input, G_CONVERTER (zlib));
  g_autoptr (GOutputStream) target = g_memory_output_stream_new_resizable ();
  g_autoptr (GBytes) noise = make_noise ();

  assert_int_equal (g_output_stream_splice (target, source, G_OUTPUT_STREAM_SPLICE_NONE, NULL, NULL), g_bytes_get_size (noise));
  assert_memory_equal (g_memory_output_stream_get_data (G_MEMORY_OUTPUT_STREAM (target)),
                       g_bytes_get_data (noise, NULL), g_bytes_get_size (noise));
  assert_yields (writer, NULL);
}

static gpointer
send_pieces (gpointer sender,
             GError **error)
{
  static const char *const pieces[] = { "", "Hel", "", "", "lo, wor", "ld", "" };

  for (gsize i = 0; i < G_N_ELEMENTS (pieces); i++)
    g_assert_true (ferry_sender_send (sender, g_bytes_new (pieces[i], strlen (pieces[i])), error));

  return NULL;
}

static void
reads_take_what_a_task_sends_and_skip_empty_items (void **state)
{
  Fixture *f = *state;
  g_autoptr (GInputStream) input = NULL;
  FerrySender *sender;
  FerryReceiver *receiver;
  char text[20] = "";
  gssize count;

  ferry_channel_new (1, (GDestroyNotify) g_bytes_unref, &sender, &receiver);
  ferry_future_unref (ferry_spawn (f->handle, send_pieces, sender, (GDestroyNotify) ferry_sender_unref, NULL));
  input = ferry_input_stream_new (f->handle, receiver);

  while ((count = g_input_stream_read (input, text + strlen (text), 2, NULL, NULL)) > 0)
    continue;

  assert_int_equal (count, 0);
  assert_string_equal (text, "Hello, world");
}

static void
closing_the_writer_ends_the_reader_and_fails_writes (void **state)
{
  g_auto (Pipe) pipe = pipe_open (((Fixture *) *state)->handle);
  g_autoptr (GError) error = NULL;

  assert_non_null (write_ab (&pipe, NULL));
  assert_true (g_output_stream_close (pipe.output, NULL, NULL));

  assert_int_equal (read_byte (&pipe, NULL), 'a');
  assert_int_equal (read_byte (&pipe, NULL), 'b');
  assert_int_equal (read_byte (&pipe, &error), 0);
  assert_no_error (error);

  assert_null (write_ab (&pipe, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_CLOSED);
}

static void
a_full_channel_holds_the_writer_until_the_reader_goes (void **state)
{
  Fixture *f = *state;
  g_auto (Pipe) pipe = pipe_open (f->handle);
  FerryFuture *job;

  assert_non_null (write_ab (&pipe, NULL));
  job = start_blocked (f, &pipe, write_ab);
  assert_true (g_input_stream_close (pipe.input, NULL, NULL));
  assert_fails (job, G_IO_ERROR, G_IO_ERROR_CLOSED);
}

static void
a_cancelled_call_changes_nothing (void **state)
{
  Fixture *f = *state;
  g_auto (Pipe) pipe = pipe_open (f->handle);
  FerryFuture *job = start_blocked (f, &pipe, read_byte);

  g_cancellable_cancel (pipe.cancellable);
  assert_cancelled (job);
  assert_null (write_ab (&pipe, NULL));
  g_cancellable_reset (pipe.cancellable);

  job = start_blocked (f, &pipe, read_byte);
  ferry_future_cancel (job);
  assert_cancelled (job);

  assert_non_null (write_ab (&pipe, NULL));
  job = start_blocked (f, &pipe, write_ab);
  g_cancellable_cancel (pipe.cancellable);
  assert_cancelled (job);
  assert_int_equal (read_byte (&pipe, NULL), 0);
  g_cancellable_reset (pipe.cancellable);

  assert_true (g_output_stream_close (pipe.output, NULL, NULL));
  assert_int_equal (read_byte (&pipe, NULL), 'a');
  assert_int_equal (read_byte (&pipe, NULL), 'b');
  assert_int_equal (read_byte (&pipe, NULL), 0);
}

static void
closing_the_scope_ends_calls (void **state)
{
  Fixture *f = *state;
  FerryScope *scope = ferry_scope_new (f->handle);
  g_auto (Pipe) pipe = pipe_open (ferry_scope_get_handle (scope));
  FerryFuture *job = start_blocked (f, &pipe, read_byte);

  g_object_unref (scope);
  assert_cancelled (job);
  assert_cancelled (ferry_spawn_blocking (f->handle, write_ab, &pipe, NULL, NULL));
}

static gpointer
read_in_place (gpointer pipe,
               GError **error)
{
  return ferry_block_in_place (read_byte, pipe, NULL, error);
}

static void
calls_follow_the_rules_of_block_on (void **state)
{
  Fixture *f = *state;
  g_auto (Pipe) pipe = pipe_open (f->handle);

  assert_refused (f, IN_TASK, write_ab, &pipe, "ferry_block_in_place()");
  assert_refused (f, IN_MAIN_LOOP, write_ab, &pipe, "g_output_stream_write_async()");
  assert_non_null (run_in (IN_THREAD, f->handle, write_ab, &pipe, NULL));
  assert_int_equal (run_in (IN_JOB, f->handle, read_byte, &pipe, NULL), 'a');

  assert_refused (f, IN_TASK, read_byte, &pipe, "ferry_block_in_place()");
  assert_refused (f, IN_MAIN_LOOP, read_byte, &pipe, "g_input_stream_read_async()");
  assert_int_equal (run_in (IN_TASK, f->handle, read_in_place, &pipe, NULL), 'b');
}

static void
on_read (GObject *input,
         GAsyncResult *result,
         gpointer count)
{
  *(gssize *) count = g_input_stream_read_finish (G_INPUT_STREAM (input), result, NULL);
}

static void
a_main_loop_can_read_asynchronously (void **state)
{
  g_auto (Pipe) pipe = pipe_open (((Fixture *) *state)->handle);
  char text[4] = "";
  gssize count = 0;

  g_input_stream_read_async (pipe.input, text, 3, G_PRIORITY_DEFAULT, NULL, on_read, &count);
  assert_non_null (write_ab (&pipe, NULL));
  iterate_until (count != 0);
  assert_string_equal (text, "ab");
}

static void
store_result (GObject *source,
              GAsyncResult *result,
              gpointer slot)
{
  *(GAsyncResult **) slot = g_object_ref (result);
}

/* Cancels a call whose outcome is waiting in the main context, and then lets it call back. */
static GAsyncResult *
cancel_before_callback (Pipe *pipe,
                        GAsyncResult **result)
{
  while (!g_main_context_pending (NULL))
    g_thread_yield ();

  g_cancellable_cancel (pipe->cancellable);
  iterate_until (*result != NULL);
  return *result;
}

static void
a_read_that_is_cancelled_late_loses_nothing (void **state)
{
  for (int as_bytes = 0; as_bytes <= 1; as_bytes++)
    {
      g_auto (Pipe) pipe = pipe_open (((Fixture *) *state)->handle);
      g_autoptr (GAsyncResult) result = NULL;
      g_autoptr (GError) error = NULL;
      char text[9] = "";

      assert_int_equal (g_output_stream_write (pipe.output, "AAAABBBB", 8, NULL, NULL), 8);
      iterate_pending ();
      if (as_bytes)
        {
          g_input_stream_read_bytes_async (pipe.input, 4, G_PRIORITY_DEFAULT, pipe.cancellable, store_result, &result);
          assert_null (g_input_stream_read_bytes_finish (pipe.input, cancel_before_callback (&pipe, &result), &error));
        }
      else
        {
          g_input_stream_read_async (pipe.input, text, 4, G_PRIORITY_DEFAULT, pipe.cancellable, store_result, &result);
          assert_int_equal (g_input_stream_read_finish (pipe.input, cancel_before_callback (&pipe, &result), &error), -1);
        }

      assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
      assert_int_equal (g_input_stream_read (pipe.input, text, 8, NULL, NULL), 8);
      assert_string_equal (text, "AAAABBBB");
    }
}

static void
a_write_that_is_cancelled_late_sends_nothing (void **state)
{
  for (int form = 0; form < 3; form++)
    {
      g_auto (Pipe) pipe = pipe_open (((Fixture *) *state)->handle);
      g_autoptr (GBytes) bytes = g_bytes_new_static ("AAAA", 4);
      g_autoptr (GAsyncResult) result = NULL;
      g_autoptr (GError) error = NULL;
      GOutputVector vector = { "AAAA", 4 };
      char text[4];

      iterate_pending ();
      if (form == 0)
        {
          g_output_stream_write_async (pipe.output, "AAAA", 4, G_PRIORITY_DEFAULT, pipe.cancellable, store_result, &result);
          g_output_stream_write_finish (pipe.output, cancel_before_callback (&pipe, &result), &error);
        }
      else if (form == 1)
        {
          g_output_stream_write_bytes_async (pipe.output, bytes, G_PRIORITY_DEFAULT, pipe.cancellable, store_result, &result);
          g_output_stream_write_bytes_finish (pipe.output, cancel_before_callback (&pipe, &result), &error);
        }
      else
        {
          g_output_stream_writev_async (pipe.output, &vector, 1, G_PRIORITY_DEFAULT, pipe.cancellable, store_result, &result);
          g_output_stream_writev_finish (pipe.output, cancel_before_callback (&pipe, &result), NULL, &error);
        }

      assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
      g_clear_object (&result);
      assert_true (g_output_stream_close (pipe.output, NULL, NULL));
      assert_int_equal (g_input_stream_read (pipe.input, text, 4, NULL, NULL), 0);
    }
}

static void
a_main_loop_can_write_asynchronously (void **state)
{
  g_auto (Pipe) pipe = pipe_open (((Fixture *) *state)->handle);
  GOutputVector vectors[] = { { "cd", 2 }, { NULL, 0 }, { "e", 1 } };
  g_autoptr (GAsyncResult) result = NULL;
  char text[6] = "";
  gsize size = 0;

  /* The channel is full at first. */
  assert_non_null (write_ab (&pipe, NULL));
  g_output_stream_writev_async (pipe.output, vectors, 3, G_PRIORITY_DEFAULT, NULL, store_result, &result);
  assert_int_equal (g_input_stream_read (pipe.input, text, 5, NULL, NULL), 2);
  iterate_until (result != NULL);
  assert_true (g_output_stream_writev_finish (pipe.output, result, &size, NULL));
  assert_int_equal (size, 3);
  assert_int_equal (g_input_stream_read (pipe.input, text + 2, 3, NULL, NULL), 3);
  assert_string_equal (text, "abcde");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (a_compressor_feeds_a_decompressor_unchanged),
    TEST_ON_BOTH (reads_take_what_a_task_sends_and_skip_empty_items),
    TEST_ON_BOTH (closing_the_writer_ends_the_reader_and_fails_writes),
    TEST_ON_BOTH (a_full_channel_holds_the_writer_until_the_reader_goes),
    TEST_ON_BOTH (a_cancelled_call_changes_nothing),
    TEST_ON_BOTH (closing_the_scope_ends_calls),
    TEST_ON_BOTH (calls_follow_the_rules_of_block_on),
    TEST_ON_BOTH (a_main_loop_can_read_asynchronously),
    TEST_ON_BOTH (a_main_loop_can_write_asynchronously),
    TEST_ON_MULTI_THREAD (a_read_that_is_cancelled_late_loses_nothing),
    TEST_ON_MULTI_THREAD (a_write_that_is_cancelled_late_sends_nothing),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
