//! The `Peer` service: a node's side of calls from other processes.

use std::sync::Arc;

use logweir_proto::peer_server::{self, PeerServer};
use logweir_proto::{Envelope, Grown, digest};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::service::Routes;
use tonic::{Request, Response, Status};

use crate::Node;
use crate::call::{Answer, Call, Callee};

pub(crate) const SECRET_KEY: &str = "logweir-peer";
/// An import's pieces are a few megabytes; the marks of an agent with very many files come closest.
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
    let server = PeerServer::new(Service(node)).max_decoding_message_size(CALL_BYTES_MAX);
    Routes::new(tonic::service::interceptor::InterceptedService::new(server, check))
}

#[tonic::async_trait]
impl peer_server::Peer for Service {
    type WatchStream = ReceiverStream<Result<Grown, Status>>;

    async fn call(&self, request: Request<Envelope>) -> Result<Response<Envelope>, Status> {
        let (node, Envelope { json, texts }) = (self.0.clone(), request.into_inner());
        let mut call = serde_json::from_str(&json)
            .map_err(|_| Status::unimplemented("it is too old for this; upgrade it"))?;
        if let Call::Import { pieces, .. } = &mut call {
            pieces.iter_mut().zip(texts).for_each(|(piece, text)| piece.text = text.into());
        }
        let answer = move || {
            let answer = node.call(call);
            let runs = if let Ok(Answer::Chunk { runs, .. }) = &answer { &runs[..] } else { &[] };
            Envelope {
                texts: runs
                    .iter()
                    .map(|run| postcard::to_stdvec(run).expect("a run serialises").into())
                    .collect(),
                json: serde_json::to_string(&answer).expect("an answer serialises"),
            }
        };
        tokio::task::spawn_blocking(answer)
            .await
            .map(Response::new)
            .map_err(|error| Status::internal(error.to_string()))
    }

    async fn watch(&self, _: Request<Envelope>) -> Result<Response<Self::WatchStream>, Status> {
        let (mut signals, (sender, grown)) = (self.0.signals.all.subscribe(), mpsc::channel(1));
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
