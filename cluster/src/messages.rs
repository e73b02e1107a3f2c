//! Calls and answers as the messages of `proto/peer.proto`.

use std::ops::Range;
use std::time::Duration;

use logweir_model::{Head, Heads, Level, LogId, Origin, Rest, Run, Stamp};
use logweir_peer::{Error, Piece, Push, Result};
use logweir_proto::peer::answer::{self, Kind as AnswerKind};
use logweir_proto::peer::call::{self, Kind as CallKind};
use logweir_proto::peer::{self as proto, StampRange};

use crate::call::{Answer, Call};

/// It fails on what a newer server sends and this one does not know.
pub type Decoded<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub fn encode_call(call: &Call) -> proto::Call {
    let ids = |logs: &[LogId]| logs.iter().map(|log| log.0).collect();
    let place = |agent: &String, path: &String| call::AgentPath { agent: agent.clone(), path: path.clone() };
    let kind = match call {
        Call::Head { log } => CallKind::Head(log.0),
        Call::Heads { logs } => CallKind::Heads(call::Logs { logs: ids(logs) }),
        Call::Read { log, range, newest_first } => CallKind::Read(call::Read {
            log: log.0,
            range: Some(encode_range(range.clone())),
            newest_first: *newest_first,
        }),
        Call::Report { files } => CallKind::Report(*files),
        Call::Settle { logs, agents, timeout } => CallKind::Settle(call::Settle {
            logs: ids(logs),
            agents: *agents,
            timeout_ms: timeout.as_millis() as u64,
        }),
        Call::Browse { agent, path } => CallKind::Browse(place(agent, path)),
        Call::Sample { agent, path } => CallKind::Sample(place(agent, path)),
        Call::Imported { log, file } => {
            CallKind::Imported(call::Import { log: log.0, file: *file, ..Default::default() })
        }
        Call::Import { log, file, masked, pieces } => CallKind::Import(call::Import {
            log: log.0,
            file: *file,
            masked: masked.clone().unwrap_or_default(),
            pieces: pieces.iter().cloned().map(encode_piece).collect(),
        }),
        Call::Push { log, push } => {
            let Push { sender, protocol, key, body_hash, pieces, refusal } = Push::clone(push);
            let pieces = pieces.into_iter().map(encode_piece).collect();
            CallKind::Push(call::Push { log: log.0, sender, protocol, key, body_hash, pieces, refusal })
        }
        Call::Reindex { log } => CallKind::Reindex(log.0),
        Call::Check { log, repair } => CallKind::Check(call::Check { log: log.0, repair: *repair }),
        Call::Release { agent } => CallKind::Release(agent.clone()),
        Call::Adopt { agent, handover } => CallKind::Adopt(call::Adopt {
            agent: agent.clone(),
            handover: serde_json::to_vec(handover).expect("marks serialise"),
        }),
    };
    proto::Call { kind: Some(kind) }
}

pub fn decode_call(call: proto::Call) -> Decoded<Call> {
    let ids = |logs: Vec<u32>| logs.into_iter().map(LogId).collect();
    Ok(match call.kind.ok_or("the call is unknown")? {
        CallKind::Head(log) => Call::Head { log: LogId(log) },
        CallKind::Heads(call::Logs { logs }) => Call::Heads { logs: ids(logs) },
        CallKind::Read(call::Read { log, range, newest_first }) => {
            Call::Read { log: LogId(log), range: decode_range(range.unwrap_or_default()), newest_first }
        }
        CallKind::Report(files) => Call::Report { files },
        CallKind::Settle(call::Settle { logs, agents, timeout_ms }) => {
            Call::Settle { logs: ids(logs), agents, timeout: Duration::from_millis(timeout_ms) }
        }
        CallKind::Browse(call::AgentPath { agent, path }) => Call::Browse { agent, path },
        CallKind::Sample(call::AgentPath { agent, path }) => Call::Sample { agent, path },
        CallKind::Imported(call::Import { log, file, .. }) => Call::Imported { log: LogId(log), file },
        CallKind::Import(call::Import { log, file, masked, pieces }) => {
            let pieces = pieces.into_iter().map(decode_piece).collect();
            Call::Import { log: LogId(log), file, masked: Some(masked), pieces }
        }
        CallKind::Push(call::Push { log, sender, protocol, key, body_hash, pieces, refusal }) => {
            let pieces = pieces.into_iter().map(decode_piece).collect();
            let push = Push { sender, protocol, key, body_hash, pieces, refusal };
            Call::Push { log: LogId(log), push: push.into() }
        }
        CallKind::Reindex(log) => Call::Reindex { log: LogId(log) },
        CallKind::Check(call::Check { log, repair }) => Call::Check { log: LogId(log), repair },
        CallKind::Release(agent) => Call::Release { agent },
        CallKind::Adopt(call::Adopt { agent, handover }) => {
            Call::Adopt { agent, handover: serde_json::from_slice(&handover)? }
        }
    })
}

pub fn encode_answer(answer: Result<Answer>) -> proto::Answer {
    let kind = match answer {
        Err(Error::Refused(message)) => AnswerKind::Refused(message),
        Err(Error::Unavailable(message)) => AnswerKind::Unavailable(message),
        Ok(Answer::Done) => AnswerKind::Done(answer::Done {}),
        Ok(Answer::Head { start, end }) => AnswerKind::Head(encode_range(start..end)),
        Ok(Answer::Heads(Heads { heads, floor_ms })) => {
            let heads = heads.into_iter().map(|head| encode_range(head.start..head.end)).collect();
            AnswerKind::Heads(answer::Heads { heads, floor_ms })
        }
        Ok(Answer::Chunk { covered, runs, masked }) => AnswerKind::Chunk(answer::Chunk {
            covered: Some(encode_range(covered)),
            runs: runs.iter().map(encode_run).collect(),
            masked,
        }),
        Ok(Answer::Report(report)) => AnswerKind::Report(report),
        Ok(Answer::Listing(listing)) => AnswerKind::Listing(listing),
        Ok(Answer::Sample(sample)) => AnswerKind::Sample(sample),
        Ok(Answer::Offset(offset)) => AnswerKind::Offset(offset),
        Ok(Answer::Reindexed(reindexed)) => AnswerKind::Reindexed(reindexed),
        Ok(Answer::Pushed(pushed)) => AnswerKind::Pushed(pushed.into()),
        Ok(Answer::Checked(checked)) => AnswerKind::Checked(checked),
        Ok(Answer::Handover(handover)) => {
            AnswerKind::Handover(serde_json::to_vec(&handover).expect("marks serialise"))
        }
    };
    proto::Answer { kind: Some(kind) }
}

pub fn decode_answer(answer: proto::Answer) -> Decoded<Result<Answer>> {
    Ok(match answer.kind.ok_or("its kind is unknown")? {
        AnswerKind::Refused(message) => Err(Error::Refused(message)),
        AnswerKind::Unavailable(message) => Err(Error::Unavailable(message)),
        AnswerKind::Done(_) => Ok(Answer::Done),
        AnswerKind::Head(range) => {
            let Range { start, end } = decode_range(range);
            Ok(Answer::Head { start, end })
        }
        AnswerKind::Heads(answer::Heads { heads, floor_ms }) => {
            let heads = heads.into_iter().map(decode_range).map(|Range { start, end }| Head { start, end });
            Ok(Answer::Heads(Heads { heads: heads.collect(), floor_ms }))
        }
        AnswerKind::Chunk(answer::Chunk { covered, runs, masked }) => Ok(Answer::Chunk {
            covered: decode_range(covered.unwrap_or_default()),
            runs: runs.iter().map(|run| decode_run(run)).collect::<Decoded<_>>()?,
            masked,
        }),
        AnswerKind::Report(report) => Ok(Answer::Report(report)),
        AnswerKind::Listing(listing) => Ok(Answer::Listing(listing)),
        AnswerKind::Sample(sample) => Ok(Answer::Sample(sample)),
        AnswerKind::Offset(offset) => Ok(Answer::Offset(offset)),
        AnswerKind::Reindexed(reindexed) => Ok(Answer::Reindexed(reindexed)),
        AnswerKind::Pushed(pushed) => Ok(Answer::Pushed(pushed.try_into()?)),
        AnswerKind::Checked(checked) => Ok(Answer::Checked(checked)),
        AnswerKind::Handover(handover) => Ok(Answer::Handover(serde_json::from_slice(&handover)?)),
    })
}

pub fn encode_run(run: &Run) -> Vec<u8> {
    postcard::to_stdvec(run).expect("a run serialises")
}

pub fn decode_run(bytes: &[u8]) -> Decoded<Run> {
    Ok(postcard::from_bytes(bytes)?)
}

fn encode_range(Range { start, end }: Range<Stamp>) -> StampRange {
    StampRange {
        start_millis: start.millis,
        start_index: start.index,
        end_millis: end.millis,
        end_index: end.index,
    }
}

fn decode_range(range: StampRange) -> Range<Stamp> {
    let start = Stamp { millis: range.start_millis, index: range.start_index };
    start..Stamp { millis: range.end_millis, index: range.end_index }
}

fn encode_piece(piece: Piece) -> proto::Piece {
    let Piece {
        origin: Origin { agent, path },
        from,
        to,
        format,
        zone,
        continued,
        rests,
        gap,
        then_ms,
        text,
    } = piece;
    let rest = |Rest { line, time_us, level }| proto::piece::Rest {
        line,
        time_us,
        level: level.map(|level| level as u32),
    };
    let rests = rests.into_iter().map(rest).collect();
    proto::Piece { agent, path, from, to, format, zone, continued, rests, gap, then_ms, text }
}

fn decode_piece(piece: proto::Piece) -> Piece {
    let proto::Piece { agent, path, from, to, format, zone, continued, rests, gap, then_ms, text } = piece;
    let rest = |proto::piece::Rest { line, time_us, level }| Rest {
        line,
        time_us,
        level: level.and_then(|level| Level::ALL.get(level as usize).copied()),
    };
    let rests = rests.into_iter().map(rest).collect();
    Piece { origin: Origin { agent, path }, from, to, format, zone, continued, rests, gap, then_ms, text }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::envelope;

    const RANGE: Range<Stamp> = Stamp { millis: 1, index: 2 }..Stamp { millis: 3, index: 4 };

    #[test]
    fn a_call_arrives_as_it_was_made_in_both_encodings() {
        let piece = Piece {
            origin: Origin { agent: "agent".into(), path: "/path".into() },
            from: 1,
            to: 2,
            format: "java".into(),
            zone: "UTC".into(),
            continued: true,
            rests: Vec::from(Level::ALL.map(|level| Rest { line: 3, time_us: Some(-4), level: Some(level) })),
            gap: false,
            then_ms: Some(5),
            text: b"\xff\n".into(),
        };
        for call in [
            Call::Read { log: LogId(7), range: RANGE, newest_first: true },
            Call::Settle { logs: vec![LogId(7)], agents: true, timeout: Duration::from_millis(1500) },
            Call::Import {
                log: LogId(7),
                file: u64::MAX,
                masked: Some(vec!["x".into()]),
                pieces: vec![piece],
            },
        ] {
            let arrived = [
                decode_call(encode_call(&call)),
                envelope::decode_call(envelope::encode_call(&call).unwrap()),
            ];
            assert!(
                arrived
                    .iter()
                    .all(|arrived| format!("{:?}", arrived.as_ref().unwrap()) == format!("{call:?}"))
            );
        }
    }

    #[test]
    fn an_answer_arrives_as_it_was_given_in_both_encodings() {
        let run = Run { text: b"\xff\n".into(), ..Run::default() };
        let chunk =
            || Ok(Answer::Chunk { covered: RANGE, runs: vec![run.clone()], masked: vec!["x".into()] });
        let answers: [&dyn Fn() -> Result<Answer>; 3] =
            [&chunk, &|| Err(Error::Refused("no".into())), &|| Err(Error::Unavailable("later".into()))];
        for answer in answers {
            let arrived = [
                decode_answer(encode_answer(answer())),
                envelope::decode_answer(envelope::encode_answer(answer())),
            ];
            assert!(
                arrived
                    .iter()
                    .all(|arrived| format!("{:?}", arrived.as_ref().unwrap()) == format!("{:?}", answer()))
            );
        }
    }
}
