//! A master in another process.

use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_catalog::{Catalog, MasterRecord};
use logweir_model::LogId;
use logweir_peer::{Error, Result};
use logweir_proto::peer::master_calls_client::MasterCallsClient;
use logweir_proto::peer_client::PeerClient;
use logweir_proto::{Envelope, Target, cause_of};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::Channel;
use tonic::{Code, Request, Status};

use crate::call::{Answer, Call, Callee};
use crate::messages::Decoded;
use crate::service::{SECRET_KEY, TOO_OLD};
use crate::signals::Signals;
use crate::{envelope, messages};

/// A report on a large fleet comes closest.
const ANSWER_BYTES_MAX: usize = 1 << 30;
/// For the calls that a tail waits on. The others end when the master answers, its link dies, or it fails over.
const READ_TIMEOUT: Duration = Duration::from_secs(5);
/// After a slow failure, calls fail at once for this long, so that one dead master does not slow every answer.
const REST: Duration = Duration::from_secs(10);
const RETRY_DELAY: Duration = Duration::from_millis(250);

/// When a call last failed slowly, and why.
type Failure = Arc<Mutex<Option<(Instant, Error)>>>;

pub(crate) struct Remote {
    pub record: Arc<MasterRecord>,
    catalog: Arc<Catalog>,
    calls: MasterCallsClient<Channel>,
    peer: PeerClient<Channel>,
    secret: AsciiMetadataValue,
    runtime: Handle,
    failure: Failure,
    watch: JoinHandle<()>,
}

fn request<T>(secret: &AsciiMetadataValue, message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.metadata_mut().insert(SECRET_KEY, secret.clone());
    request
}

impl Remote {
    pub fn new(
        record: Arc<MasterRecord>,
        catalog: Arc<Catalog>,
        secret: &str,
        signals: Arc<Signals>,
        runtime: Handle,
    ) -> Remote {
        let _entered = runtime.enter();
        let target = Target { address: record.address.clone(), fingerprints: record.fingerprints.clone() };
        let channel = target.channel();
        let calls = MasterCallsClient::new(channel.clone()).max_decoding_message_size(ANSWER_BYTES_MAX);
        let peer = PeerClient::new(channel).max_decoding_message_size(ANSWER_BYTES_MAX);
        let secret: AsciiMetadataValue = secret.parse().expect("a secret is hex");
        let failure = Failure::default();
        let watch = tokio::spawn(watch(peer.clone(), secret.clone(), signals, failure.clone()));
        Remote { record, catalog, calls, peer, secret, runtime: runtime.clone(), failure, watch }
    }

    async fn failed_over(&self) {
        while self.catalog.view().retired_master(self.record.id).is_none() {
            tokio::time::sleep(RETRY_DELAY).await;
        }
    }

    /// An older master is asked twice each time. That lasts only until it is upgraded, which is then noticed at once.
    async fn exchange(&self, call: &Call) -> std::result::Result<Decoded<Result<Answer>>, Status> {
        match self.calls.clone().ask(request(&self.secret, messages::encode_call(call))).await {
            Ok(answer) => Ok(messages::decode_answer(answer.into_inner())),
            Err(status) if status.code() == Code::Unimplemented => {
                let call = envelope::encode_call(call).ok_or_else(|| Status::unimplemented(TOO_OLD))?;
                let answer = self.peer.clone().call(request(&self.secret, call)).await?;
                Ok(envelope::decode_answer(answer.into_inner()))
            }
            Err(status) => Err(status),
        }
    }
}

impl Callee for Remote {
    fn call(&self, call: Call) -> Result<Answer> {
        if let Some((_, error)) = self.failure.lock().as_ref().filter(|(since, _)| since.elapsed() < REST) {
            return Err(error.clone());
        }
        let timeout = match call {
            Call::Head { .. } | Call::Heads { .. } | Call::Read { .. } => READ_TIMEOUT,
            _ => Duration::MAX,
        };
        let address = &self.record.address;
        let started = Instant::now();
        let outcome = self.runtime.block_on(async {
            tokio::select! {
                outcome = self.exchange(&call) => outcome,
                () = tokio::time::sleep(timeout) => Err(Status::deadline_exceeded("it is too slow")),
                () = self.failed_over() => Err(Status::unavailable("it has failed over")),
            }
        });
        match outcome {
            Ok(Ok(answer)) => answer,
            Ok(Err(cause)) => Err(Error::Refused(format!(
                "cannot read the answer of the master {address}: {cause}; upgrade logweir"
            ))),
            Err(status) => {
                let error =
                    Error::Unavailable(format!("cannot reach the master {address}: {}", cause_of(&status)));
                if started.elapsed() > RETRY_DELAY * 4 {
                    *self.failure.lock() = Some((Instant::now(), error.clone()));
                }
                Err(error)
            }
        }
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
