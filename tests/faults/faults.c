/* SPDX-License-Identifier: MIT */

#include "tests/faults/faults.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

/* A call that a thread makes whenever it goes idle has no last one. */
#define MAX_TRIALS 40

static _Atomic (const char *) armed_name;
static atomic_int armed_error;
static atomic_uint first_failure;
static atomic_uint last_failure;
static atomic_uint n_calls;

static struct rlimit usual_limit;

void
fault_arm (const char *name,
           int error_number,
           guint nth,
           FaultSpan span)
{
  armed_error = error_number;
  first_failure = nth;
  last_failure = span == FAULT_ONCE ? nth : G_MAXUINT;
  n_calls = 0;
  armed_name = name;
}

gboolean
fault_disarm (void)
{
  armed_name = NULL;
  return n_calls >= first_failure;
}

gboolean
fault_strikes (const char *name)
{
  const char *armed = armed_name;
  guint nth;

  if (armed == NULL || strcmp (armed, name) != 0)
    return FALSE;

  nth = ++n_calls;
  if (nth < first_failure || nth > last_failure)
    return FALSE;

  errno = armed_error;
  return TRUE;
}

void
fault_sweep (const char *name,
             int error_number,
             FaultSpan span,
             gboolean (*trial) (FaultSpan span))
{
  guint n_struck = 0;

  for (; n_struck < MAX_TRIALS; n_struck++)
    {
      guint n_descriptors = count_descriptors ();
      gboolean struck;

      fault_arm (name, error_number, n_struck + 1, span);
      struck = trial (span);
      assert_int_equal (count_descriptors (), n_descriptors);
      if (!struck)
        break;
    }

  if (n_struck == 0)
    fail_msg ("the trial never calls %s()", name);
}

void
sweep_descriptor_limit (gboolean (*trial) (void))
{
  struct rlimit limit;
  guint n_failed = 0;

  assert_int_equal (getrlimit (RLIMIT_NOFILE, &usual_limit), 0);
  limit = (struct rlimit){ 0, usual_limit.rlim_max };

  for (;; limit.rlim_cur++, n_failed++)
    {
      guint n_descriptors = count_descriptors ();
      gboolean enough;

      /* The limit is on the numbers, not the count. */
      while (fcntl ((int) limit.rlim_cur, F_GETFD) >= 0)
        limit.rlim_cur++;

      assert_int_equal (setrlimit (RLIMIT_NOFILE, &limit), 0);
      enough = trial ();
      assert_int_equal (count_descriptors (), n_descriptors);
      if (enough)
        break;

      assert_in_range (n_failed, 0, MAX_TRIALS);
    }

  assert_true (n_failed > 0);
}

void
lift_descriptor_limit (void)
{
  assert_int_equal (setrlimit (RLIMIT_NOFILE, &usual_limit), 0);
}
