//! Calls and answers as older servers exchange them: JSON, with log text beside it.

use logweir_peer::Result;
use logweir_proto::Envelope;

use crate::call::{Answer, Call};
use crate::messages::{Decoded, decode_run, encode_run};

/// `None`: no server that needs JSON knows this call.
pub fn encode_call(call: &Call) -> Option<Envelope> {
    let pieces = if let Call::Import { pieces, .. } = call { &pieces[..] } else { &[] };
    let texts = pieces.iter().map(|piece| piece.text.clone().into()).collect();
    Some(Envelope { json: serde_json::to_string(call).ok()?, texts })
}

pub fn decode_call(Envelope { json, texts }: Envelope) -> Decoded<Call> {
    let mut call = serde_json::from_str(&json)?;
    if let Call::Import { pieces, .. } = &mut call {
        pieces.iter_mut().zip(texts).for_each(|(piece, text)| piece.text = text.into());
    }
    Ok(call)
}

/// To a call from [`decode_call`].
pub fn encode_answer(answer: Result<Answer>) -> Envelope {
    let runs = if let Ok(Answer::Chunk { runs, .. }) = &answer { &runs[..] } else { &[] };
    Envelope {
        texts: runs.iter().map(|run| encode_run(run).into()).collect(),
        json: serde_json::to_string(&answer).expect("the answer to a call in JSON has JSON too"),
    }
}

pub fn decode_answer(Envelope { json, texts }: Envelope) -> Decoded<Result<Answer>> {
    let mut answer = serde_json::from_str(&json)?;
    if let Ok(Answer::Chunk { runs, .. }) = &mut answer {
        *runs = texts.iter().map(|text| decode_run(text)).collect::<Decoded<_>>()?;
    }
    Ok(answer)
}
