/* SPDX-License-Identifier: MIT */

/* The pool's idle hand-off: runtime/exec/ferry-pool.c. An idle thread's sleep stands for a
 * FerryWaker, which has a model of its own.
 *
 * The cap is two. Two jobs come from outside, and the first does not return until the second has
 * started, unknown to Ferry. The second awaits a task, which spawns a third job; the first may
 * wait for that too. Idle threads may retire at any moment. Every job must run, within the cap. */

#define CAP 2
#define N_SLOTS 4
#define NONE 0
#define FIRST 1
#define SECOND 2
#define NESTED 3

bool locked, keep_alive_is_short;
bool queued[4], started[4], finished[4];
byte n_searching, n_busy, n_threads, n_waiting;
bool alive[N_SLOTS], idle[N_SLOTS];

#define HAS_IDLE (idle[0] || idle[1] || idle[2] || idle[3])
#define HEAD (queued[FIRST] -> FIRST : (queued[SECOND] -> SECOND : (queued[NESTED] -> NESTED : NONE)))

/* peek_runnable () */
#define RUNNABLE (n_busy < CAP -> HEAD : (n_waiting >= n_busy && queued[NESTED] -> NESTED : NONE))

/* notify_and_unlock (). Which idle thread is woken makes no difference here. */
inline notify_idle_worker ()
{
  if
  :: n_searching == 0 && RUNNABLE != NONE ->
     n_searching++;
     if
     :: HAS_IDLE -> idle[(idle[0] -> 0 : (idle[1] -> 1 : (idle[2] -> 2 : 3)))] = false
     :: else -> n_threads++; assert (n_threads <= N_SLOTS); alive[(!alive[0] -> 0 : (!alive[1] -> 1 : (!alive[2] -> 2 : 3)))] = true
     fi
  :: else
  fi
}

inline lock () { atomic { !locked -> locked = true } }

/* ferry_pool_submit () */
inline submit (new_job)
{
  lock ();
  queued[new_job] = true;
  d_step { notify_idle_worker (); locked = false }
}

/* A Ferry wait, between two calls of ferry_job_set_waiting () */
inline await (awaited)
{
#if BUG == 1 /* a waiter reads @n_nested before it raises @n_waiting */
  any_nested = queued[NESTED];
  n_waiting++;
#else
  n_waiting++;
  any_nested = queued[NESTED];
#endif
  if
  :: any_nested -> d_step { !locked; notify_idle_worker () }
  :: else
  fi;
  finished[awaited];
  n_waiting--
}

active [N_SLOTS] proctype thread ()
{
  byte job;
  bool any_nested, may_spin;

end_unborn:
  alive[_pid];

find_job:
  atomic { !locked; locked = true; n_busy = n_busy - (job != NONE); job = NONE; may_spin = true };
  do
  :: d_step { RUNNABLE != NONE; job = RUNNABLE }; break
  :: else ->
     if
     :: n_threads <= CAP && may_spin && n_searching == 1 -> locked = false; may_spin = false; lock ()
     :: else ->
        n_searching--;
        if
        :: n_threads > CAP -> goto retire
        :: else
        fi;

        /* rest () */
        d_step { idle[_pid] = true; locked = false };
end_idle:
        if
        :: !idle[_pid] -> lock ()
        :: keep_alive_is_short ->
           lock ();
#if BUG == 2 /* a thread whose time is up retires even if it has just been notified */
           idle[_pid] = false;
           goto retire
#else
           if
           :: idle[_pid] -> idle[_pid] = false; goto retire
           :: else
           fi
#endif
        fi
     fi
  od;

  atomic { queued[job] = false; n_busy++; assert (n_busy <= CAP + (job == NESTED)) };
  n_searching--;
#if BUG == 3 /* a thread that takes a job does not notify the next */
  locked = false;
#else
  d_step { notify_idle_worker (); locked = false };
#endif

  started[job] = true;
  if
  :: job == FIRST ->
     started[SECOND];
     if
     :: await (NESTED)
     :: true
     fi
  :: job == SECOND -> await (NESTED)
  :: job == NESTED
  fi;

  /* run_job () */
  n_searching++;
  finished[job] = true;

  /* ferry_pool_stop_searching (), if handing over the result leads to a destroy notify */
  if
  :: job == NESTED ->
     d_step { !locked; n_searching--; notify_idle_worker () };
     n_searching++
  :: true
  fi;
  goto find_job;

retire:
  atomic { n_threads--; alive[_pid] = false; locked = false };
  goto end_unborn
}

active proctype submitter ()
{
  if
  :: keep_alive_is_short = true
  :: true
  fi;

  submit (FIRST);
  submit (SECOND);

  /* As the second job's task */
  started[SECOND];
  submit (NESTED);

  finished[FIRST] && finished[SECOND] && finished[NESTED];

  /* Once more, for a pool whose threads are going idle. */
  finished[NESTED] = false;
  submit (NESTED);
  finished[NESTED]
}
