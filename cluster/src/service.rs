//! A node's side of calls from other processes.

use std::sync::Arc;

use logweir_proto::peer::master_calls_server::{MasterCalls, MasterCallsServer};
use logweir_proto::peer_server::{self, PeerServer};
use logweir_proto::{Envelope, Grown, digest, peer};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::service::Routes;
use tonic::service::interceptor::InterceptedService;
use tonic::{Request, Response, Status};

use crate::call::Callee;
use crate::{Node, envelope, messages};

pub(crate) const SECRET_KEY: &str = "logweir-peer";
pub(crate) const TOO_OLD: &str = "it is too old for this; upgrade it";
/// The largest push, and the marks of an agent with very many files, come closest.
const CALL_BYTES_MAX: usize = 128 << 20;

struct Service(Arc<Node>);

pub(crate) fn routes(node: Arc<Node>) -> Routes {
    let catalog = node.catalog.clone();
    // This runs before the message is read, so a stranger cannot make the master hold one.
    let check = move |request: Request<()>| {
        let hash = digest(request.metadata().get(SECRET_KEY).map_or(&[][..], |secret| secret.as_bytes()));
        let is_known = catalog.view().peers.contains_key(&hash)
            || tokio::task::block_in_place(|| catalog.fresh_view()).peers.contains_key(&hash);
        is_known
            .then_some(request)
            .ok_or_else(|| Status::permission_denied("it does not know this web server; check --store"))
    };
    let calls = MasterCallsServer::new(Service(node.clone())).max_decoding_message_size(CALL_BYTES_MAX);
    let peer = PeerServer::new(Service(node)).max_decoding_message_size(CALL_BYTES_MAX);
    Routes::new(InterceptedService::new(calls, check.clone()))
        .add_service(InterceptedService::new(peer, check))
}

fn too_old<Cause>(_: Cause) -> Status {
    Status::unimplemented(TOO_OLD)
}

async fn off_runtime<T: Send + 'static>(
    answer: impl FnOnce() -> T + Send + 'static,
) -> Result<Response<T>, Status> {
    let answer = tokio::task::spawn_blocking(answer).await;
    answer.map(Response::new).map_err(|error| Status::internal(error.to_string()))
}

#[tonic::async_trait]
impl MasterCalls for Service {
    async fn ask(&self, request: Request<peer::Call>) -> Result<Response<peer::Answer>, Status> {
        let call = messages::decode_call(request.into_inner()).map_err(too_old)?;
        let node = self.0.clone();
        off_runtime(move || messages::encode_answer(node.call(call))).await
    }
}

#[tonic::async_trait]
impl peer_server::Peer for Service {
    type WatchStream = ReceiverStream<Result<Grown, Status>>;

    async fn call(&self, request: Request<Envelope>) -> Result<Response<Envelope>, Status> {
        let call = envelope::decode_call(request.into_inner()).map_err(too_old)?;
        let node = self.0.clone();
        off_runtime(move || envelope::encode_answer(node.call(call))).await
    }

    async fn watch(&self, _: Request<Envelope>) -> Result<Response<Self::WatchStream>, Status> {
        let mut signals = self.0.signals.all.subscribe();
        let (sender, grown) = mpsc::channel(1);
        tokio::spawn(async move {
            loop {
                let first = tokio::select! {
                    first = signals.recv() => first,
                    () = sender.closed() => return,
                };
                if first == Err(RecvError::Closed) {
                    return;
                }
                let logs = first.into_iter().chain(std::iter::from_fn(|| signals.try_recv().ok()));
                let _ = sender.send(Ok(Grown { logs: logs.map(|log| log.0).collect() })).await;
            }
        });
        Ok(Response::new(ReceiverStream::new(grown)))
    }
}
