//! A master in another process.

use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_catalog::MasterRecord;
use logweir_model::LogId;
use logweir_proto::peer_client::PeerClient;
use logweir_proto::{Envelope, Target, cause_of};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::Channel;
use tonic::{Request, Status};

use crate::call::{Answer, Call, Callee};
use crate::service::SECRET_KEY;
use crate::signals::Signals;
use crate::{Error, Result};

/// A report on a large fleet comes closest.
const ANSWER_BYTES_MAX: usize = 1 << 30;
/// For the calls that a tail waits on. The others end when the master answers or its link dies.
const READ_TIMEOUT: Duration = Duration::from_secs(5);
/// After a slow failure, calls fail at once for this long, so that one dead master does not slow every answer.
const REST: Duration = Duration::from_secs(10);
const RETRY_DELAY: Duration = Duration::from_millis(250);

/// When a call last failed slowly, and why.
type Failure = Arc<Mutex<Option<(Instant, Error)>>>;

pub(crate) struct Remote {
    pub record: Arc<MasterRecord>,
    client: PeerClient<Channel>,
    secret: AsciiMetadataValue,
    runtime: Handle,
    failure: Failure,
    watch: JoinHandle<()>,
}

fn request(secret: &AsciiMetadataValue, envelope: Envelope) -> Request<Envelope> {
    let mut request = Request::new(envelope);
    request.metadata_mut().insert(SECRET_KEY, secret.clone());
    request
}

impl Remote {
    pub fn new(record: Arc<MasterRecord>, secret: &str, signals: Arc<Signals>, runtime: Handle) -> Remote {
        let _entered = runtime.enter();
        let target = Target { address: record.address.clone(), fingerprints: record.fingerprints.clone() };
        let client = PeerClient::new(target.channel()).max_decoding_message_size(ANSWER_BYTES_MAX);
        let (secret, failure): (AsciiMetadataValue, Failure) =
            (secret.parse().expect("a secret is hex"), Arc::default());
        let watch = tokio::spawn(watch(client.clone(), secret.clone(), signals, failure.clone()));
        Remote { record, client, secret, runtime: runtime.clone(), failure, watch }
    }

    fn exchange(&self, envelope: Envelope, timeout: Duration) -> Result<Envelope> {
        if let Some((_, error)) = self.failure.lock().as_ref().filter(|(since, _)| since.elapsed() < REST) {
            return Err(error.clone());
        }
        let (mut client, started) = (self.client.clone(), Instant::now());
        let call =
            async { tokio::time::timeout(timeout, client.call(request(&self.secret, envelope))).await };
        let outcome =
            self.runtime.block_on(call).unwrap_or_else(|_| Err(Status::deadline_exceeded("it is too slow")));
        outcome.map(tonic::Response::into_inner).map_err(|status| {
            let error = Error::Unavailable(format!(
                "cannot reach the master {}: {}",
                self.record.address,
                cause_of(&status)
            ));
            if started.elapsed() > RETRY_DELAY * 4 {
                *self.failure.lock() = Some((Instant::now(), error.clone()));
            }
            error
        })
    }
}

impl Callee for Remote {
    fn call(&self, mut call: Call) -> Result<Answer> {
        let mut envelope =
            Envelope { json: serde_json::to_string(&call).expect("a call serialises"), texts: Vec::new() };
        if let Call::Import { pieces, .. } = &mut call {
            envelope.texts = pieces.drain(..).map(|piece| piece.text.into()).collect();
        }
        let timeout = if matches!(call, Call::Head { .. } | Call::Heads { .. } | Call::Read { .. }) {
            READ_TIMEOUT
        } else {
            Duration::MAX
        };
        let Envelope { json, texts } = self.exchange(envelope, timeout)?;
        let odd = |error: &dyn std::fmt::Display| {
            Error::Refused(format!(
                "cannot read the answer of the master {}: {error}; upgrade logweir",
                self.record.address
            ))
        };
        let mut answer = serde_json::from_str::<Result<Answer>>(&json).map_err(|error| odd(&error))??;
        if let Answer::Chunk { runs, .. } = &mut answer {
            *runs = texts
                .iter()
                .map(|text| postcard::from_bytes(text).map_err(|error| odd(&error)))
                .collect::<Result<_>>()?;
        }
        Ok(answer)
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.watch.abort();
    }
}

async fn watch(
    mut client: PeerClient<Channel>,
    secret: AsciiMetadataValue,
    signals: Arc<Signals>,
    failure: Failure,
) {
    loop {
        if let Ok(grown) = client.watch(request(&secret, Envelope::default())).await {
            *failure.lock() = None;
            let mut grown = grown.into_inner();
            while let Ok(Some(grown)) = grown.message().await {
                grown.logs.into_iter().for_each(|log| signals.wake(LogId(log)));
            }
        }
        tokio::time::sleep(RETRY_DELAY).await;
    }
}
