//! Asking the other masters whose this agent is, while its own is silent or may have been fenced.
//!
//! It runs beside the session, since a master that has only lost the store goes on collecting. The master that is asked
//! decides, so the agent keeps no time-outs that could disagree with the masters'.

use std::time::Duration;

use logweir_proto::collector_client::CollectorClient;
use logweir_proto::{Identity, SeekReply, SeekRequest, Target};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// It begins to ask after missing this many beats.
const BEATS_MISSED: u32 = 2;
const PAUSE: Duration = Duration::from_millis(500);
/// After a refusal, as when the store is down for all.
const LONG_PAUSE: Duration = Duration::from_secs(1);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(3);

/// What the agent knows of the masters.
#[derive(Clone)]
pub struct Contact {
    pub own: Target,
    pub others: Vec<Target>,
    /// How often its own says that it has its lease.
    pub beat: Duration,
    /// When its own last said anything, and when it last said that.
    pub heard: Instant,
    pub trusted: Instant,
}

impl Contact {
    /// Until its master says otherwise.
    const BEAT_DEFAULT: Duration = Duration::from_secs(1);

    pub fn new(own: Target, others: Vec<Target>) -> Contact {
        Contact { own, others, beat: Contact::BEAT_DEFAULT, heard: Instant::now(), trusted: Instant::now() }
    }

    fn doubted_from(&self) -> Instant {
        self.trusted + self.beat * BEATS_MISSED
    }
}

/// Returns once the agent belongs to another master.
pub async fn seek(identity: &Identity, contact: &watch::Receiver<Contact>) -> Target {
    let mut contact = contact.clone();
    loop {
        // The link holds the sender for as long as this runs.
        let known = contact.wait_for(|known| !known.others.is_empty()).await;
        let doubted_from = known.map(|known| known.doubted_from()).expect("the link is there");
        sleep_until(doubted_from).await;
        if let Some(target) = ask_while_in_doubt(identity, &contact).await {
            return target;
        }
    }
}

async fn ask_while_in_doubt(identity: &Identity, contact: &watch::Receiver<Contact>) -> Option<Target> {
    // Each agent has its own order, which spreads them over the masters.
    let mut others = contact.borrow().others.clone();
    others
        .sort_by_key(|other| xxh3_64_with_seed(other.address.as_bytes(), xxh3_64(identity.name.as_bytes())));
    let mut clients = Vec::from_iter(others.iter().map(|_| None));
    let (mut turn, mut first_answer) = (0, None::<Instant>);
    while !others.is_empty() && Instant::now() >= contact.borrow().doubted_from() {
        let Contact { own, beat, heard, .. } = contact.borrow().clone();
        // While no master could be reached, the fault may have been on this side.
        let watched = first_answer.map_or(Duration::ZERO, |first| first.elapsed() + beat * BEATS_MISSED);
        let away_ms = heard.elapsed().min(watched).as_millis() as u64;
        let client = clients[turn].get_or_insert_with(|| CollectorClient::new(others[turn].channel()));
        let request = SeekRequest { identity: Some(identity.clone()), away_ms };
        let Ok(Ok(reply)) = timeout(ANSWER_TIMEOUT, client.seek(request)).await else {
            turn = (turn + 1) % others.len();
            sleep(if turn == 0 { LONG_PAUSE } else { Duration::ZERO }).await;
            continue;
        };
        first_answer.get_or_insert_with(Instant::now);
        let SeekReply { master } = reply.into_inner();
        let is_own = |target: &Target| {
            target.address == own.address
                && target.fingerprints.iter().any(|one| own.fingerprints.contains(one))
        };
        if let Some(target) = master.map(Target::from).filter(|target| !is_own(target)) {
            return Some(target);
        }
        sleep(PAUSE).await;
    }
    None
}
