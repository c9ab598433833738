/* SPDX-License-Identifier: MIT */

/* FerryWaker and FerryLoop: runtime/wait/ferry-waiter.c, ferry-loop.c and ferry-wait.c.
 *
 * A task, or else a job, waits twice on a list and then until it is cancelled. The task's loop
 * must also notice a reason that comes by a notify. A lost wake-up leaves a process blocked, which
 * Spin reports. Each statement that touches shared memory stands for one atomic operation. */

mtype = { AWAKE, NOTIFIED, PARKED, EMPTY, ASLEEP, POSTED };

#define TASK 0
#define THREAD 1
#define N_WAITS 2

byte who; /* TASK or THREAD */
mtype state = AWAKE;
bool linked;
byte n_items;
bool list_locked;
bool cancelled;

bool in_futex;

mtype inbox = EMPTY;
bool woken; /* the poller's eventfd */
bool ready;
bool reason, reason_seen;

inline lock () { atomic { !list_locked -> list_locked = true } }
inline unlock () { list_locked = false }

/* add_waker () */
inline wake (must_resume)
{
  d_step { must_resume = state == PARKED; state = (must_resume -> AWAKE : NOTIFIED) }
}

/* ferry_wakeups_flush (), with ferry_loop_post () */
inline resume (must_wake)
{
  if
  :: who == THREAD -> in_futex = false
  :: who == TASK ->
     d_step { assert (inbox != POSTED && !ready); must_wake = inbox == ASLEEP; inbox = POSTED };
     if
     :: must_wake -> woken = true
     :: else
     fi
  fi
}

/* ferry_waker_try_park () */
inline try_park (parked)
{
#if BUG == 1 /* parking ignores a wake that came first */
  d_step { parked = true; state = PARKED }
#else
  d_step { parked = state == AWAKE; state = (parked -> PARKED : state) }
#endif
}

/* ferry_worker_turn () and sleep_until_needed (), until there is a task to run or @done. */
inline run_loop (done)
{
  do
  :: atomic { inbox == POSTED -> inbox = EMPTY; ready = true }; break
  :: else ->
     reason_seen = reason_seen || reason;
     if
     :: done -> break
     :: else
     fi;
     if
     :: atomic { inbox == EMPTY -> inbox = ASLEEP };
        if
#if BUG != 2 /* the loop does not look for reasons again once it is marked asleep */
        :: reason && !reason_seen
#endif
        :: else -> atomic { woken -> woken = false }
        fi;
        d_step { inbox = (inbox == ASLEEP -> EMPTY : inbox) }
     :: else
     fi
  od
}

/* ferry_task_park (). The task and its loop share a thread, so they are one process. */
inline park_task (parked)
{
  try_park (parked);
  if
  :: parked -> run_loop (false); ready = false
  :: else -> state = AWAKE
  fi
}

/* ferry_waker_sleep (). The futex may also time out. */
inline park_thread (parked, may_time_out)
{
  try_park (parked);
  do
  :: parked && state == PARKED ->
     d_step { in_futex = state == PARKED };
     if
     :: !in_futex
     :: may_time_out -> in_futex = false; break
     fi
  :: else -> break
  od;
  state = AWAKE
}

proctype waiter ()
{
  byte n_taken;
  bool parked;

  do
  :: n_taken < N_WAITS ->
     lock ();
     do
     :: n_items == n_taken ->
#if BUG == 3 /* the lock is released between the look and joining the list */
        unlock ();
        lock ();
#endif
        linked = true;
        do
        :: linked ->
           unlock ();
           if
           :: who == TASK -> park_task (parked)
           :: who == THREAD -> park_thread (parked, n_taken == 0)
           fi;
           lock ()
        :: else -> break
        od
     :: else -> break
     od;
     n_taken++;
     unlock ()
  :: else -> break
  od;

  do
  :: !cancelled && who == TASK -> park_task (parked)
  :: !cancelled && who == THREAD -> park_thread (parked, false)
  :: cancelled -> break
  od;

  if
  :: who == TASK -> run_loop (reason_seen); assert (!ready)
  :: else
  fi
}

proctype notifier ()
{
  bool must_resume, must_wake;

  do
  :: n_items < N_WAITS ->
     lock ();
     n_items++;
     if
     :: linked -> linked = false; wake (must_resume)
     :: else -> must_resume = false
     fi;
     unlock ();
     if
     :: must_resume -> resume (must_wake)
     :: else
     fi
  :: else -> break
  od
}

/* ferry_work_interrupt () */
proctype canceller ()
{
  bool must_resume, must_wake;

  cancelled = true;
#if BUG == 4 /* the waker looks and then stores, so two may both resume the task */
  must_resume = state == PARKED;
  state = (must_resume -> AWAKE : NOTIFIED);
#else
  wake (must_resume);
#endif
  if
  :: must_resume -> resume (must_wake)
  :: else
  fi
}

/* ferry_loop_notify () */
proctype loop_notifier ()
{
  reason = true;
  if
  :: atomic { inbox == ASLEEP -> inbox = EMPTY }; woken = true
  :: else
  fi
}

init
{
  if
  :: who = TASK
  :: who = THREAD
  fi;

  atomic { run waiter (); run notifier (); run canceller (); run loop_notifier () }
}
