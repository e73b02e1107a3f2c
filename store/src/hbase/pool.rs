//! Connections to several gateways, and trying a request again until it works or its time is up.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::connection::{Api, Connection};
use super::failure::Failure;
use super::{Address, handshake};

const IDLE_CONNECTIONS_MAX: usize = 16;
/// A gateway hangs up on a connection that was idle for a minute.
const IDLE_TIME_MAX: Duration = Duration::from_secs(30);
/// How long a gateway that failed is used only if no other is left.
const SHUN_TIME: Duration = Duration::from_secs(30);
const PAUSE_FIRST: Duration = Duration::from_millis(50);
const PAUSE_MAX: Duration = Duration::from_secs(1);
/// Past this many, a scanner is left to expire on its gateway.
const ABANDONED_SCANNERS_MAX: usize = 64;

static ROUND_TRIPS: AtomicU64 = AtomicU64::new(0);

/// How many requests this process has sent to HBase. The greeting on a new connection is not counted.
pub fn round_trips() -> u64 {
    ROUND_TRIPS.load(Ordering::Relaxed)
}

#[derive(Default)]
struct Gateway {
    idle: Vec<(Connection, Instant)>,
    failed_at: Option<Instant>,
    /// Scanners whose connection broke before they could be closed.
    abandoned: Vec<i32>,
}

pub struct Pool {
    pub address: Address,
    gateways: Vec<Mutex<Gateway>>,
    turn: AtomicUsize,
}

/// One try, on one connection.
pub struct Attempt<'a> {
    connection: Connection,
    deadline: Instant,
    gateway: &'a str,
    table: &'a str,
    framed: bool,
    broken: bool,
    /// A scanner named here is closed, whatever becomes of the attempt.
    pub scanner: Option<i32>,
}

impl Attempt<'_> {
    pub fn ask<T>(&mut self, call: impl FnOnce(Api) -> thrift::Result<T>) -> Result<T, Failure> {
        ROUND_TRIPS.fetch_add(1, Ordering::Relaxed);
        self.connection.exchange(self.deadline, call).map_err(|error| {
            Failure::of_exception(self.table, &error).unwrap_or_else(|| {
                self.broken = true;
                let frame_bytes = self.framed.then_some(self.connection.last_request_bytes);
                Failure::of_socket(self.gateway, self.connection.failure, frame_bytes)
            })
        })
    }
}

impl Pool {
    pub fn new(address: &Address) -> Pool {
        let gateways = address.gateways.iter().map(|_| Mutex::default()).collect();
        Pool { address: address.clone(), gateways, turn: AtomicUsize::new(0) }
    }

    /// Healthy gateways take turns. With none, the one that failed longest ago is next.
    fn choose(&self) -> usize {
        let turn = self.turn.fetch_add(1, Ordering::Relaxed);
        let avoidance =
            |index: &usize| self.gateways[*index].lock().failed_at.filter(|at| at.elapsed() < SHUN_TIME);
        let count = self.gateways.len();
        (0..count)
            .map(|step| turn.wrapping_add(step) % count)
            .min_by_key(avoidance)
            .expect("there is a gateway")
    }

    fn attempt<T>(
        &self,
        index: usize,
        table: &str,
        deadline: Instant,
        work: &mut impl FnMut(&mut Attempt) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let gateway = &self.address.gateways[index];
        let state = &self.gateways[index];
        let wire = self.address.wire;
        let idle = {
            let idle = &mut state.lock().idle;
            idle.retain(|(_, since)| since.elapsed() < IDLE_TIME_MAX);
            idle.pop()
        };
        let connection = match idle {
            Some((connection, _)) => connection,
            None => handshake::open(gateway, wire, deadline)?,
        };
        let mut attempt = Attempt {
            connection,
            deadline,
            gateway,
            table,
            framed: wire.framed,
            broken: false,
            scanner: None,
        };
        let result = work(&mut attempt);

        let mut scanners = std::mem::take(&mut state.lock().abandoned);
        scanners.extend(attempt.scanner);
        while let Some(&scanner) = scanners.last().filter(|_| !attempt.broken) {
            // A refusal means that it has expired already.
            if attempt.ask(|api| api.scanner_close(scanner)).is_ok() || !attempt.broken {
                scanners.pop();
            }
        }
        let mut state = state.lock();
        state.abandoned.append(&mut scanners);
        state.abandoned.truncate(ABANDONED_SCANNERS_MAX);
        if !attempt.broken && state.idle.len() < IDLE_CONNECTIONS_MAX {
            state.idle.push((attempt.connection, Instant::now()));
        }
        result
    }

    /// Runs `work`, which must be safe to repeat. `table` is for messages.
    pub fn retry<T>(
        &self,
        table: &str,
        mut work: impl FnMut(&mut Attempt) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let deadline = Instant::now() + self.address.timeout;
        // A silent gateway must leave time for another.
        let share = self.address.timeout / self.gateways.len().min(2) as u32;
        // Enough to get past a stale connection and every dead gateway, and few enough to fail quickly.
        let mut gateway_tries_left = self.gateways.len() + 2;
        let mut pause = PAUSE_FIRST;
        loop {
            let index = self.choose();
            let failure = match self.attempt(index, table, deadline.min(Instant::now() + share), &mut work) {
                Ok(value) => {
                    self.gateways[index].lock().failed_at = None;
                    return Ok(value);
                }
                Err(failure) => failure,
            };
            match failure {
                Failure::Gateway(_) => {
                    let mut state = self.gateways[index].lock();
                    state.idle.clear();
                    state.failed_at = Some(Instant::now());
                    gateway_tries_left -= 1;
                }
                Failure::Busy(_) => {}
                Failure::TooLarge | Failure::Final(_) => return Err(failure),
            }
            // A try with next to no time would hide the real cause behind a time-out.
            if gateway_tries_left == 0 || Instant::now() + pause + share / 4 >= deadline {
                return Err(failure);
            }
            tracing::debug!(?failure, "trying HBase again");
            std::thread::sleep(pause);
            pause = PAUSE_MAX.min(pause * 2);
        }
    }

    /// One request that is safe to repeat.
    pub fn ask<T>(&self, table: &str, call: impl Fn(Api) -> thrift::Result<T>) -> Result<T, Failure> {
        self.retry(table, |attempt| attempt.ask(&call))
    }
}
