/* SPDX-License-Identifier: MIT */

/* How a task from outside finds a worker: runtime/task/ferry-scheduler.c. The workers' own queues
 * and the stealer are left out.
 *
 * Two threads each submit a task, and whichever task starts first holds its worker until the
 * other has started. So no task may be left in the queue while a worker sleeps. */

#define N_WORKERS 2
#define N_TASKS 2

byte n_injected, n_started;
bool has_searcher;
bool idle[N_WORKERS];
bool asleep[N_WORKERS]; /* the mark in its inbox */
bool woken[N_WORKERS];

/* notify_idle_worker () and ferry_loop_notify () */
inline notify_idle_worker ()
{
  if
  :: idle[0] || idle[1] ->
     if
     :: !has_searcher ->
        if
        :: atomic { idle[0] -> idle[0] = false; chosen = 0 }
        :: atomic { idle[1] -> idle[1] = false; chosen = 1 }
        :: else -> chosen = N_WORKERS
        fi;
        if
        :: atomic { chosen < N_WORKERS && asleep[chosen] -> asleep[chosen] = false }; woken[chosen] = true
        :: else
        fi
     :: else
     fi
  :: else
  fi
}

active [N_WORKERS] proctype worker ()
{
  byte chosen;
  bool searches, found;

turn:
  /* ferry_scheduler_take_injected () */
  if
  :: atomic { n_injected > 0 -> n_injected-- };
#if BUG != 1 /* a worker that leaves a task behind notifies nobody */
     if
     :: n_injected > 0 -> notify_idle_worker ()
     :: else
     fi;
#endif
     n_started++;
     n_started == N_TASKS;
     goto turn
  :: else
  fi;

  /* spin (), which may give up without a look */
  d_step { searches = !has_searcher; has_searcher = true };
  if
  :: found = searches && n_injected > 0
  :: found = false
  fi;
  if
  :: searches -> has_searcher = false
  :: else
  fi;

  /* sleep_until_needed () */
  do
  :: !found && n_injected == 0 ->
     idle[_pid] = true;
     asleep[_pid] = true;
     if
#if BUG != 2 /* a worker does not look again once it is marked asleep */
     :: !idle[_pid] || n_injected > 0
#endif
     :: else ->
end_asleep:
        atomic { woken[_pid] -> woken[_pid] = false }
     fi;
     asleep[_pid] = false
  :: else -> break
  od;

  idle[_pid] = false;
  goto turn
}

/* ferry_scheduler_submit () */
active [N_TASKS] proctype submitter ()
{
  byte chosen;

  n_injected++;
  notify_idle_worker ();
  n_started == N_TASKS
}
