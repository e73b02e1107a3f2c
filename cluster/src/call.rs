//! What is asked of a master, as a message, and [`Peer`] in terms of it.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use logweir_master::Handover;
use logweir_model::{Chunk, Feed, FeedError, Head, Heads, LogId, MasterId, Order, Stamp};
use logweir_peer::{Checked, Error, Listing, Peer, Piece, Push, Pushed, Reindexed, Report, Result, Sample};
use serde::{Deserialize, Serialize};

/// The JSON of this and of [`Answer`] is what older servers speak, so it stays as it is. Newer cases have none.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Call {
    Head {
        log: LogId,
    },
    Read {
        log: LogId,
        range: Range<Stamp>,
        newest_first: bool,
    },
    Report {
        files: bool,
    },
    Settle {
        logs: Vec<LogId>,
        agents: bool,
        timeout: Duration,
    },
    Browse {
        agent: String,
        path: String,
    },
    Sample {
        agent: String,
        path: String,
    },
    Imported {
        log: LogId,
        file: u64,
    },
    Import {
        log: LogId,
        file: u64,
        masked: Option<Vec<String>>,
        pieces: Vec<Piece>,
    },
    Reindex {
        log: LogId,
    },
    #[serde(skip)]
    Check {
        log: LogId,
        repair: bool,
    },
    #[serde(skip)]
    Heads {
        logs: Vec<LogId>,
    },
    #[serde(skip)]
    Push {
        log: LogId,
        push: Arc<Push>,
    },
    Release {
        agent: String,
    },
    Adopt {
        agent: String,
        handover: Handover,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Answer {
    Done,
    Head {
        start: Stamp,
        end: Stamp,
    },
    /// Its runs travel beside the JSON.
    Chunk {
        covered: Range<Stamp>,
        #[serde(skip)]
        runs: Vec<logweir_model::Run>,
        #[serde(default)]
        masked: Vec<String>,
    },
    #[serde(skip)]
    Heads(Heads),
    #[serde(skip)]
    Checked(Checked),
    #[serde(skip)]
    Pushed(Pushed),
    Report(Report),
    Listing(Listing),
    Sample(Sample),
    Offset(u64),
    Reindexed(Reindexed),
    Handover(Handover),
}

pub(crate) trait Callee: Send + Sync {
    fn call(&self, call: Call) -> Result<Answer>;
}

#[derive(Clone)]
pub(crate) struct Caller {
    pub id: MasterId,
    pub address: String,
    pub callee: Arc<dyn Callee>,
}

/// Makes a call, and takes apart the answer that it should have.
macro_rules! ask {
    ($caller:expr, $call:expr, $($answer:pat => $value:expr),+) => {
        match $caller.callee.call($call)? {
            $($answer => Ok($value),)+
            _ => Err(Error::Refused(format!("the master {} gave an odd answer; upgrade logweir", $caller.address))),
        }
    };
}

impl Caller {
    pub fn release(&self, agent: &str) -> Result<Handover> {
        ask!(self, Call::Release { agent: agent.into() }, Answer::Handover(handover) => handover)
    }

    pub fn adopt(&self, agent: &str, handover: Handover) -> Result<()> {
        ask!(self, Call::Adopt { agent: agent.into(), handover }, Answer::Done => ())
    }
}

impl Feed for Caller {
    fn master(&self) -> MasterId {
        self.id
    }

    fn name(&self) -> String {
        self.address.clone()
    }

    fn head(&self, log: LogId) -> std::result::Result<Head, FeedError> {
        let head = || ask!(self, Call::Head { log }, Answer::Head { start, end } => Head { start, end });
        head().map_err(|error: Error| FeedError(error.to_string()))
    }

    fn heads(&self, logs: &[LogId]) -> std::result::Result<Heads, FeedError> {
        let at_once = || ask!(self, Call::Heads { logs: logs.into() }, Answer::Heads(heads) => heads);
        // An older master knows only one at a time.
        at_once().or_else(|_: Error| {
            let heads = logs.iter().map(|&log| self.head(log)).collect::<std::result::Result<_, _>>()?;
            Ok(Heads { heads, floor_ms: None })
        })
    }

    fn read(
        &self,
        log: LogId,
        range: Range<Stamp>,
        order: Order,
    ) -> std::result::Result<Option<Chunk>, FeedError> {
        let call = Call::Read { log, range, newest_first: order == Order::NewestFirst };
        let read = || ask!(self, call, Answer::Chunk { covered, runs, masked } => Some(Chunk { runs, covered, masked }), Answer::Done => None);
        read().map_err(|error: Error| FeedError(error.to_string()))
    }
}

impl Peer for Caller {
    fn report(&self, files: bool) -> Result<Report> {
        ask!(self, Call::Report { files }, Answer::Report(report) => report)
    }

    fn settle(&self, logs: &[LogId], agents: bool, timeout: Duration) -> Result<()> {
        ask!(self, Call::Settle { logs: logs.into(), agents, timeout }, Answer::Done => ())
    }

    fn browse(&self, agent: &str, path: &str) -> Result<Listing> {
        ask!(self, Call::Browse { agent: agent.into(), path: path.into() }, Answer::Listing(listing) => listing)
    }

    fn sample(&self, agent: &str, path: &str) -> Result<Sample> {
        ask!(self, Call::Sample { agent: agent.into(), path: path.into() }, Answer::Sample(sample) => sample)
    }

    fn imported(&self, log: LogId, file: u64) -> Result<u64> {
        ask!(self, Call::Imported { log, file }, Answer::Offset(offset) => offset)
    }

    fn import(&self, log: LogId, file: u64, masked: &[String], pieces: Vec<Piece>) -> Result<()> {
        ask!(self, Call::Import { log, file, masked: Some(masked.into()), pieces }, Answer::Done => ())
    }

    fn push(&self, log: LogId, push: Arc<Push>) -> Result<Pushed> {
        ask!(self, Call::Push { log, push }, Answer::Pushed(pushed) => pushed)
    }

    fn reindex(&self, log: LogId) -> Result<Reindexed> {
        ask!(self, Call::Reindex { log }, Answer::Reindexed(done) => done)
    }

    fn check(&self, log: LogId, repair: bool) -> Result<Checked> {
        ask!(self, Call::Check { log, repair }, Answer::Checked(checked) => checked)
    }
}
