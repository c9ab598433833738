/* SPDX-License-Identifier: MIT */

/* A job's future: runtime/core/ferry-future.c, ferry-work.c and runtime/exec/ferry-pool.c.
 *
 * Its spawner submits it and then awaits or releases it, a pool thread runs it, and two threads
 * cancel it, of which one then awaits it too. In every order it finishes once, its data is freed
 * once and before that, its result is taken or freed once, and nobody touches it after it has gone. */

#define SPAWNER 0
#define RIVAL 1

bool done, cancelled, taken, claimed, awaited; /* its flags */
byte refs = 4;                                 /* the spawner's, the work's and one for each canceller */
bool locked;
bool waiting[2];
bool has_value;

bool queued, submitted; /* under the pool's lock */

bool freed;
byte n_runs, n_data_frees, n_finishes, n_values_made, n_values_ended;

#define ALIVE assert (!freed)

inline lock () { atomic { !locked -> ALIVE; locked = true } }
inline unlock () { d_step { ALIVE; locked = false } }

inline destroy ()
{
  d_step { ALIVE; assert (done); freed = true; n_values_ended = n_values_ended + has_value }
}

inline release ()
{
  d_step { ALIVE; won = refs == 1 };
  if
  :: !won -> d_step { ALIVE; refs--; won = refs == 0 }
  :: else
  fi;
  if
  :: won -> destroy ()
  :: else
  fi
}

inline claim ()
{
#if BUG == 1 /* claiming looks and then stores */
  won = !claimed;
  claimed = true
#else
  d_step { ALIVE; won = !claimed; claimed = true }
#endif
}

/* The end of ferry_work_call () or ferry_work_reject (), and ferry_future_finish () */
inline finish (with_value)
{
  d_step { n_data_frees++; assert (n_data_frees == 1 && !done) };
  d_step { ALIVE; has_value = with_value; n_values_made = n_values_made + with_value; n_finishes++ };
#if BUG == 2 /* the finisher looks for AWAITED before it sets DONE */
  won = awaited;
  done = true;
#else
  d_step { won = awaited; done = true };
#endif
  if
  :: won ->
     lock ();
     d_step { waiting[SPAWNER] = false; waiting[RIVAL] = false };
     unlock ()
  :: else
  fi;
  release ()
}

/* ferry_future_cancel () and job_cancel () */
inline cancel ()
{
  if
  :: !done ->
     d_step { ALIVE; refs++ };
     d_step { won = !done && !cancelled; cancelled = true };
     if
     :: won -> claim ()
     :: else
     fi;
     if
     :: won ->
#if BUG != 3 /* the canceller leaves no reference for the queue */
        d_step { ALIVE; refs++ };
#endif
        finish (0);

        /* withdraw () */
        d_step { ALIVE; won = queued; queued = false };
        if
        :: won -> release ()
        :: else
        fi
     :: else
     fi;
     release ()
  :: else
  fi
}

/* ferry_wait_for_future () and ferry_future_take_and_unref () */
inline await (who)
{
  lock ();
  d_step { awaited = true; waiting[who] = !done };
  unlock ();
  !waiting[who];
  lock ();
  unlock ();

  d_step { ALIVE; won = refs == 1 };
  if
  :: won && !taken
#if BUG == 4 /* every taker thinks that it has no rival */
  :: else -> won = true
#else
  :: else -> d_step { ALIVE; won = !taken; taken = true }
#endif
  fi;

  if
  :: won ->
     d_step { ALIVE; assert (n_finishes == 1); won = has_value };
     d_step { ALIVE; has_value = false; n_values_ended = n_values_ended + won }
  :: else
  fi;
  release ()
}

active proctype spawner ()
{
  bool won;

  /* ferry_pool_submit () */
  d_step { ALIVE; won = claimed; queued = !claimed; submitted = true };
  if
  :: won -> release ()
  :: else
  fi;

  if
  :: await (SPAWNER)
  :: true -> release ()
  fi
}

/* find_job (), ferry_work_claim_queued () and run_job () */
active proctype pool_thread ()
{
  bool won;

  atomic { submitted -> won = queued; queued = false };
  if
  :: won ->
     claim ();
     if
     :: !won -> release ()
     :: won && cancelled -> finish (0)
     :: else -> n_runs++; finish (1)
     fi
  :: else
  fi
}

active proctype canceller ()
{
  bool won;

  cancel ();
  release ()
}

active proctype rival ()
{
  bool won;

  if
  :: true -> cancel ()
  :: true
  fi;
  await (RIVAL)
}

active proctype books ()
{
  timeout;
  assert (freed && n_finishes == 1 && n_data_frees == 1 && n_runs <= 1 && n_values_ended == n_values_made)
}
