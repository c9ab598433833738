//! Tokio and reqwest.  Usage: tokio-peer WORKLOAD [current-thread]
//!
//! The sizes and the measuring loop repeat those of bench.h.

#[cfg(feature = "http")]
mod http;

use std::future::{poll_fn, Future};
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::OnceLock;
use std::task::Poll;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};
use tokio::sync::{mpsc, Semaphore};
use tokio::task::{spawn_blocking, yield_now, JoinHandle};

const WORKERS: usize = 2;
const POOL_THREADS: usize = 4;
const BATCHES: u64 = 20;
const BATCH_SIZE: u64 = 1000;
const YIELD_TASKS: u64 = 100;
const YIELDS_PER_TASK: u64 = 2000;
const PINGPONGS: u64 = 20_000;
const PRODUCERS: u64 = 4;
const MESSAGES_PER_PRODUCER: u64 = 50_000;
const MPSC_CAPACITY: usize = 1024;
const MAIN_MESSAGES: u64 = 1_000_000;
const IDLE_TASKS: u64 = 100_000;
const TIMERS: u64 = 100_000;
const HTTP_CONCURRENCY: u64 = 64;
const MEASURE: Duration = Duration::from_millis(300);
const LONG_ROUND: Duration = Duration::from_secs(1);
const EXIT_UNSUPPORTED: u8 = 77;

fn sum_to(n: u64) -> u64 {
    n * (n + 1) / 2
}

/// A "kB" field of /proc/self/status, such as "VmRSS:", in bytes.
fn status_bytes(field: &str) -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|l| l.strip_prefix(field)).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0
}

/// With BENCH_GAP_US in the environment, a round is one trip, after a pause that is not timed.
fn gap() -> Duration {
    static GAP: OnceLock<Duration> = OnceLock::new();
    *GAP.get_or_init(|| {
        Duration::from_micros(std::env::var("BENCH_GAP_US").map_or(0, |us| us.parse().unwrap()))
    })
}

fn round_trips() -> u64 {
    if gap().is_zero() {
        5000
    } else {
        1
    }
}

/// The kernel may not have counted the last tick of a thread that runs on another core, so this
/// lets threads fall asleep.
fn settled_cpu() -> Duration {
    let mut used = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    std::thread::sleep(Duration::from_millis(5));
    // SAFETY: the pointer is to a timespec that outlives the call.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut used) };
    Duration::new(used.tv_sec as u64, used.tv_nsec as u32)
}

/// Nanoseconds of wall time, and of all the process's threads on a CPU.
struct Cost {
    wall: f64,
    cpu: f64,
}

impl Cost {
    fn format(&self, unit_ns: f64, unit: &str) -> String {
        let (wall, cpu) = (self.wall / unit_ns, self.cpu / unit_ns);
        format!("{wall:.2} {unit}, CPU {cpu:.2}")
    }
}

/// Does one round, and more until `duration` has passed. Also returns the time that they took.
fn repeat_rounds(round: &impl Fn() -> u64, duration: Duration) -> (Cost, Duration) {
    let cpu = settled_cpu();
    let end = Instant::now() + duration;
    let mut timed = Duration::ZERO;
    let mut operations = 0;
    while operations == 0 || Instant::now() < end {
        std::thread::sleep(gap());
        let start = Instant::now();
        operations += round();
        timed += start.elapsed();
    }
    let each = |total: Duration| total.as_nanos() as f64 / operations as f64;
    let (wall, cpu) = (each(timed), each(settled_cpu() - cpu));
    (Cost { wall, cpu }, timed)
}

fn cost_per_operation(round: impl Fn() -> u64) -> Cost {
    match repeat_rounds(&round, Duration::ZERO) {
        // Warming up is lost in so long a round.
        (cost, timed) if timed > LONG_ROUND => cost,
        _ => repeat_rounds(&round, MEASURE).0,
    }
}

/// Runs `future` as a task, so on a worker and not on the calling thread.
fn in_task(rt: &Runtime, future: impl Future<Output = u64> + Send + 'static) -> u64 {
    rt.block_on(rt.spawn(future)).unwrap()
}

async fn join_sum(tasks: Vec<JoinHandle<u64>>) -> u64 {
    let mut sum = 0;
    for task in tasks {
        sum += task.await.unwrap();
    }
    sum
}

async fn batches(start: impl Fn(u64) -> JoinHandle<u64>) -> u64 {
    for _ in 0..BATCHES {
        let tasks = (1..=BATCH_SIZE).map(&start).collect();
        assert_eq!(join_sum(tasks).await, sum_to(BATCH_SIZE));
    }
    BATCHES * BATCH_SIZE
}

async fn yielding() -> u64 {
    let yielder = || async {
        for _ in 0..YIELDS_PER_TASK {
            yield_now().await;
        }
        YIELDS_PER_TASK
    };
    let yields = join_sum((0..YIELD_TASKS).map(|_| tokio::spawn(yielder())).collect()).await;
    assert_eq!(yields, YIELD_TASKS * YIELDS_PER_TASK);
    yields
}

async fn pingpong() -> u64 {
    let (ping, mut pings) = mpsc::channel(1);
    let (pong, mut pongs) = mpsc::channel(1);
    tokio::spawn(async move {
        while let Some(value) = pings.recv().await {
            pong.send(value).await.unwrap();
        }
    });
    for i in 1..=PINGPONGS {
        ping.send(i).await.unwrap();
        assert_eq!(pongs.recv().await, Some(i));
    }
    PINGPONGS
}

async fn many_to_one() -> u64 {
    let (sender, mut receiver) = mpsc::channel(MPSC_CAPACITY);
    for _ in 0..PRODUCERS {
        let sender = sender.clone();
        tokio::spawn(async move {
            for i in 1..=MESSAGES_PER_PRODUCER {
                sender.send(i).await.unwrap();
            }
        });
    }
    drop(sender);
    let mut sum = 0;
    while let Some(value) = receiver.recv().await {
        sum += value;
    }
    assert_eq!(sum, PRODUCERS * sum_to(MESSAGES_PER_PRODUCER));
    PRODUCERS * MESSAGES_PER_PRODUCER
}

async fn blocking_rt() -> u64 {
    for i in 1..=round_trips() {
        assert_eq!(spawn_blocking(move || i).await.unwrap(), i);
    }
    round_trips()
}

fn block_on(rt: &Runtime) -> u64 {
    for i in 1..=round_trips() {
        assert_eq!(in_task(rt, async move { i }), i);
    }
    round_trips()
}

async fn bridge() -> u64 {
    for i in 1..=round_trips() {
        let callback = move || {
            let handle = tokio::runtime::Handle::current();
            handle.block_on(handle.spawn(async move { i })).unwrap()
        };
        assert_eq!(spawn_blocking(callback).await.unwrap(), i);
    }
    round_trips()
}

async fn to_main() -> u64 {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    let thread =
        std::thread::spawn(move || (1..=MAIN_MESSAGES).for_each(|i| sender.send(i).unwrap()));
    for i in 1..=MAIN_MESSAGES {
        assert_eq!(receiver.recv().await, Some(i));
    }
    thread.join().unwrap();
    MAIN_MESSAGES
}

async fn idle_mem() -> f64 {
    static PARKED: AtomicU64 = AtomicU64::new(0);
    static GATE: std::sync::OnceLock<Semaphore> = std::sync::OnceLock::new();
    let gate = GATE.get_or_init(|| Semaphore::new(0));

    let before = status_bytes("VmRSS:");
    let sleeper = |i| async move {
        PARKED.fetch_add(1, Ordering::Relaxed);
        gate.acquire().await.unwrap_err();
        i
    };
    let tasks = (1..=IDLE_TASKS).map(|i| tokio::spawn(sleeper(i))).collect();
    while PARKED.load(Ordering::Relaxed) < IDLE_TASKS {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    let growth = status_bytes("VmRSS:") - before;

    gate.close();
    assert_eq!(join_sum(tasks).await, sum_to(IDLE_TASKS));
    growth / IDLE_TASKS as f64
}

async fn timers() -> u64 {
    // A Sleep only enters the timer wheel when it is first polled.
    let arm = poll_fn(|cx| {
        let armed = (0..TIMERS).map(|i| {
            let delay = Duration::from_millis(10_000 + i * 7919 % 60_000);
            let mut sleep = Box::pin(tokio::time::sleep(delay));
            assert!(sleep.as_mut().poll(cx).is_pending());
            sleep
        });
        Poll::Ready(armed.collect::<Vec<_>>())
    });
    let armed = tokio::task::unconstrained(arm).await;
    armed.len() as u64
}

fn measure(name: &str, rt: &Runtime) -> Option<String> {
    let round: fn(&Runtime) -> u64 = match name {
        "spawn" => |rt| in_task(rt, batches(|i| tokio::spawn(async move { i }))),
        "yield" => |rt| in_task(rt, yielding()),
        "pingpong" => |rt| in_task(rt, pingpong()),
        "mpsc" => |rt| in_task(rt, many_to_one()),
        "blocking_rt" => |rt| rt.block_on(blocking_rt()),
        "blocking_batch" => |rt| rt.block_on(batches(|i| spawn_blocking(move || i))),
        "block_on" => block_on,
        "bridge" => |rt| rt.block_on(bridge()),
        "to_main" => |rt| rt.block_on(to_main()),
        "timers" => |rt| in_task(rt, timers()),
        "idle_mem" => return Some(format!("{:.2} B", rt.block_on(idle_mem()))),
        #[cfg(feature = "http")]
        _ if name.starts_with("http_") => return http::measure(name, rt),
        _ => return None,
    };
    Some(cost_per_operation(|| round(rt)).format(1.0, "ns"))
}

fn main() -> ExitCode {
    let mut args = std::env::args().skip(1);
    let name = args.next().expect("usage: tokio-peer WORKLOAD");

    let mut builder = if args.next().as_deref() == Some("current-thread") {
        if !["spawn", "yield", "pingpong", "mpsc", "http_64"].contains(&name.as_str()) {
            return EXIT_UNSUPPORTED.into();
        }
        Builder::new_current_thread()
    } else {
        Builder::new_multi_thread()
    };
    let pool_threads = match name.as_str() {
        "http_bridge" => HTTP_CONCURRENCY as usize,
        _ => POOL_THREADS,
    };
    let rt = builder
        .worker_threads(WORKERS)
        .max_blocking_threads(pool_threads)
        .enable_all()
        .build()
        .unwrap();

    let Some(figure) = measure(&name, &rt) else {
        return EXIT_UNSUPPORTED.into();
    };
    println!("{name} {figure}");
    ExitCode::SUCCESS
}
