//! One agent's place in one lane: its task, its frames, and its acknowledgements. It does no I/O.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_model::{Gap, JOURNAL_PATH, Log, Stamp, StartFrom, envelope};
use logweir_parsers::{Continuation, Detection, Parser, needs_detection};
use logweir_proto::from_master::Message;
use logweir_proto::{Ack, Batch, Frame, Mark, Task, frame};
use logweir_spool::format::{FRAME_TEXT_BYTES_MAX, FrameHeader, Kind};
use logweir_spool::{Ledger, StreamEnd};

use crate::detection;
use crate::parsers::Parsers;
use crate::session::Session;

const PATH_BYTES_MAX: usize = 4096;
const FINGERPRINT_BYTES_MAX: usize = 100 << 10;
/// Far above any window. An agent that sends more without waiting is refused.
const UNACKED_BYTES_MAX: u64 = 64 << 20;
/// Past this many, batches share an acknowledgement.
const PENDING_ACKS_MAX: usize = 64;
/// In a crowd, an agent that sends little is acknowledged no more often than this, which spares both a message.
const ACK_SPACING: Duration = Duration::from_secs(1);

pub(crate) struct Subscriber {
    pub session: Arc<Session>,
    pub epoch: u64,
    /// Why its last frame was refused, and when. It is held for a while.
    pub refusal: Option<(String, Instant)>,
    /// Text received since it connected, by stream.
    pub bytes: BTreeMap<String, u64>,
    /// The stamp that each batch waits for, its last frame, and its size.
    pending: VecDeque<(Stamp, u64, u64)>,
    acked: Instant,
    /// Its last frame that no failover can undo, if it wants to know.
    pub safe_seq: Option<u64>,
    /// What it was last told: its last acknowledged frame, and `safe_seq`.
    told: (u64, Option<u64>),
    /// For the next acknowledgement.
    boundaries: BTreeMap<String, String>,
}

fn is_auto(log: &Log) -> bool {
    let options = &log.settings.reading.options;
    needs_detection(options) && options.format.as_deref().is_none_or(|format| format == "auto")
}

fn boundary_of(log: &Log, detected: &str) -> Option<String> {
    Parser::new(&log.settings.reading.options, detected, "")
        .ok()
        .map(|parser| parser.boundary().name().into())
}

impl Subscriber {
    pub fn new(session: Arc<Session>, safe_seq: Option<u64>) -> Subscriber {
        let (bytes, pending, boundaries) = Default::default();
        Subscriber {
            session,
            epoch: 0,
            refusal: None,
            bytes,
            pending,
            acked: Instant::now(),
            safe_seq,
            told: (0, None),
            boundaries,
        }
    }

    /// Sends the log's settings and the ledger. `end` is the stamp after all that is in the ledger.
    pub fn push_task(&mut self, log: &Log, ledger: &Ledger, end: Stamp, hold: Option<String>, window: u64) {
        let settings = &log.settings;
        let mut boundaries = HashMap::new();
        let marks = ledger.marks.iter().map(|(&file, mark)| Mark {
            file,
            path: mark.path.clone(),
            offset: mark.offset,
            fingerprint: mark.fingerprint.clone(),
            boundary: Some(&mark.format).filter(|format| !format.is_empty()).and_then(|format| {
                boundaries.entry(format).or_insert_with(|| boundary_of(log, format)).clone()
            }),
        });
        self.session.send(Message::Task(Task {
            log: log.id.0,
            epoch: self.epoch,
            name: log.name.to_string(),
            paths: settings.paths.clone(),
            exclude: settings.exclude.clone(),
            journal: settings.journal,
            units: settings.units.clone(),
            from_end: settings.from == StartFrom::End,
            ignore_older_ms: settings.ignore_older.map(|span| span.0),
            encoding: settings.reading.options.encoding.clone(),
            boundary: if is_auto(log) { None } else { boundary_of(log, "") },
            multiline_start: settings.reading.options.multiline_start.clone(),
            mask: settings.reading.mask.clone(),
            hold: hold.or_else(|| self.refusal.as_ref().map(|(refusal, _)| refusal.clone())),
            refused: self.refusal.is_some(),
            paused: settings.paused,
            left_ms_ago: self.session.left_before.get().map(|left| left.elapsed().as_millis() as u64),
            window,
            seq: ledger.seq,
            writer: ledger.writer,
            begun: ledger.begun.clone(),
            marks: marks.collect(),
            safe_seq: self.safe_seq,
        }));
        self.told = (0, self.safe_seq);
        self.pending = [(end, ledger.seq, 0)].into();
    }

    /// The frames of a batch as they are to be written, or why the batch is refused.
    pub fn headers<'a>(
        &mut self,
        log: &Log,
        ledger: &Ledger,
        parsers: &mut Parsers,
        batch: &'a Batch,
        now_ms: u64,
    ) -> Result<Vec<(FrameHeader, &'a [u8])>, String> {
        if self.unacked_bytes() > UNACKED_BYTES_MAX {
            return Err(format!(
                "more than {UNACKED_BYTES_MAX} bytes were sent without waiting for an acknowledgement"
            ));
        }
        let options = &log.settings.reading.options;
        let mut detections: HashMap<u64, Detection> = HashMap::new();
        // The ledger learns of the batch only once it is written.
        let mut ends: HashMap<&str, StreamEnd> = HashMap::new();
        let header = |frame: &'a Frame| {
            let kind = check(frame)?;
            let detection =
                detections.entry(frame.file).or_insert_with(|| detection::so_far(ledger, frame.file));
            let mut detected = detection::Outcome::default();
            let end = ends
                .entry(&frame.path)
                .or_insert_with(|| ledger.ends.get(&frame.path).cloned().unwrap_or_default());
            let mut continuation = Continuation { continued: frame.continued, ..Continuation::default() };
            match kind {
                Kind::Data if frame.path == JOURNAL_PATH => {
                    self.count_bytes(frame);
                    detection.format = envelope::JOURNAL_FORMAT.into();
                }
                Kind::Data => {
                    self.count_bytes(frame);
                    detected = detection::add_frame(detection, options, frame, ledger, end);
                    if detected.has_new_format {
                        let boundary = boundary_of(log, &detection.format).filter(|_| is_auto(log));
                        self.boundaries.extend(boundary.map(|boundary| (frame.path.clone(), boundary)));
                    }
                    if let Some(parser) = parsers.get(options, &detection.format, &self.session.zone) {
                        let before = end.open_before(frame.file, frame.from);
                        continuation = parser.continuation(before, &frame.text, frame.continued, now_ms);
                    }
                }
                Kind::End => {
                    if self.bytes.len() > 2 * ledger.marks.len() {
                        self.bytes.remove(&frame.path);
                    }
                }
                Kind::Gap | Kind::Mark | Kind::Begun => {}
            }
            let header = FrameHeader {
                kind,
                agent: self.session.name.clone(),
                path: frame.path.clone(),
                file: frame.file,
                from: frame.from,
                to: frame.to,
                seq: frame.seq,
                writer: batch.writer,
                fingerprint: frame.fingerprint.clone(),
                format: detection.format.clone(),
                votes: detected.votes,
                corrected: detected.corrected,
                zone: self.session.zone.clone(),
                continued: continuation.continued,
                rests: continuation.rests,
                open: continuation.open,
                ..FrameHeader::default()
            };
            end.apply(&header);
            Ok((header, &frame.text[..]))
        };
        batch.frames.iter().map(header).collect()
    }

    fn count_bytes(&mut self, frame: &Frame) {
        if let Some(bytes) = self.bytes.get_mut(&frame.path) {
            *bytes += frame.text.len() as u64;
        } else if self.bytes.len() < Ledger::MARKS_MAX {
            self.bytes.insert(frame.path.clone(), frame.text.len() as u64);
        }
    }

    /// Notes that the frames up to `seq` are written, before `end`.
    pub fn await_ack(&mut self, end: Stamp, seq: u64, mut bytes: u64) {
        if self.pending.len() >= PENDING_ACKS_MAX {
            bytes += self.pending.pop_back().map_or(0, |(.., bytes)| bytes);
        }
        self.pending.push_back((end, seq, bytes));
    }

    fn unacked_bytes(&self) -> u64 {
        self.pending.iter().map(|(.., bytes)| bytes).sum()
    }

    /// Whether its acknowledgement can wait for more frames without holding it up.
    pub fn may_delay_ack(&self, now: Instant, window: u64) -> bool {
        now < self.acked + ACK_SPACING && self.unacked_bytes() < window / 16
    }

    /// Acknowledges the frames before `watermark`.
    pub fn release(&mut self, log: &Log, watermark: Stamp, window: u64) {
        let passed = self.pending.partition_point(|&(end, ..)| end <= watermark);
        let seq = self.pending.drain(..passed).next_back().map(|(_, seq, _)| seq);
        if let Some(seq) = seq.or((self.told.1 != self.safe_seq).then_some(self.told.0)) {
            self.told = (seq, self.safe_seq);
            // A test may crash here, and has no way to make it fail.
            let _ = logweir_model::fault::point("ack");
            self.acked = Instant::now();
            let boundaries = std::mem::take(&mut self.boundaries);
            self.session.send(Message::Ack(Ack {
                log: log.id.0,
                epoch: self.epoch,
                seq,
                window,
                boundaries,
                safe_seq: self.safe_seq,
            }));
        }
    }
}

fn check(frame: &Frame) -> Result<Kind, String> {
    let kind = match frame::Kind::try_from(frame.kind) {
        Ok(frame::Kind::Data) if !frame.text.is_empty() => Kind::Data,
        Ok(frame::Kind::Gap) if Gap::from_line(&frame.text).is_some() => Kind::Gap,
        Ok(frame::Kind::Mark) if frame.text.is_empty() => Kind::Mark,
        Ok(frame::Kind::End) if frame.text.is_empty() => Kind::End,
        Ok(frame::Kind::Begun) if frame.text.is_empty() => Kind::Begun,
        Ok(kind) => return Err(format!("a frame's text does not fit its kind, {}", kind.as_str_name())),
        Err(_) => return Err(format!("frames of kind {} are unknown; upgrade the master", frame.kind)),
    };
    let limits = [
        ("text", frame.text.len(), FRAME_TEXT_BYTES_MAX),
        ("path", frame.path.len(), PATH_BYTES_MAX),
        ("fingerprint", frame.fingerprint.len(), FINGERPRINT_BYTES_MAX),
    ];
    match limits.into_iter().find(|(_, len, max)| len > max) {
        Some((what, len, max)) => Err(format!("a frame's {what} has {len} bytes, and may have {max}")),
        None => Ok(kind),
    }
}
