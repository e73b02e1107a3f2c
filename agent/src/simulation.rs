//! A seeded model test. Random writes, rotations, crashes and lost messages are played against real files, the
//! agent's follower and outbox, and the master's ledger. What is stored must equal a plain list of what was written.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use logweir_model::Stamp;
use logweir_proto::{Batch, Frame, Mark, Task, frame};
use logweir_spool::Ledger;
use logweir_spool::format::{FrameHeader, Kind};

use crate::allow::Allow;
use crate::files::{Follower, Now};
use crate::outbox::Outbox;

/// The program that logs, and its rotation.
struct Writer {
    folder: PathBuf,
    written: Vec<u8>,
    lines: u64,
    /// The rest of a line that is half written.
    half: Vec<u8>,
    rotations: usize,
    /// The folder of rotated files.
    old: PathBuf,
}

impl Writer {
    fn current(&self) -> PathBuf {
        self.folder.join("app.log")
    }

    fn append(&mut self, bytes: &[u8], now: Now) {
        let mut file = File::options().create(true).append(true).open(self.current()).unwrap();
        file.write_all(bytes).unwrap();
        file.set_modified(UNIX_EPOCH + Duration::from_millis(now.wall_ms)).unwrap();
        self.written.extend(bytes);
    }

    fn write(&mut self, random: &mut fastrand::Rng, now: Now) {
        let mut text = std::mem::take(&mut self.half);
        for _ in 0..*random.choice(&[1, 1, 3, 40, 400]).unwrap() {
            self.lines += 1;
            writeln!(text, "{} {}", self.lines, "x".repeat(random.usize(..60))).unwrap();
        }
        self.half = text.split_off(text.len() - if random.u8(..4) == 0 { 2 } else { 0 });
        self.append(&text, now);
    }

    fn finish_line(&mut self, now: Now) {
        let half = std::mem::take(&mut self.half);
        if !half.is_empty() {
            self.append(&half, now);
        }
    }

    fn numbered(&self, number: usize, ending: &str) -> PathBuf {
        self.old.join(format!("app.log.{number}{ending}"))
    }

    /// The steps of one rotation, as logrotate takes them. The agent may look between any two.
    fn plan_rotation(&mut self, random: &mut fastrand::Rng) -> VecDeque<Step> {
        self.rotations += 1;
        let mut steps: VecDeque<Step> = (1..self.rotations).rev().map(Step::Shift).collect();
        steps.extend(if random.bool() { [Step::Rename, Step::Create] } else { [Step::Copy, Step::Truncate] });
        let compressed = random.usize(..3);
        steps.extend(
            [Step::Compress(compressed), Step::Delete(compressed)].into_iter().filter(|_| compressed > 0),
        );
        steps
    }

    fn take(&mut self, step: Step, now: Now) {
        let stamp = |file: File, time| file.set_modified(time).unwrap();
        let present = UNIX_EPOCH + Duration::from_millis(now.wall_ms);
        match step {
            Step::Shift(number) => {
                let ending = if self.numbered(number, "").exists() { "" } else { ".gz" };
                fs::rename(self.numbered(number, ending), self.numbered(number + 1, ending)).unwrap();
            }
            Step::Rename => fs::rename(self.current(), self.numbered(1, "")).unwrap(),
            Step::Create => self.append(b"", now),
            Step::Copy => {
                fs::copy(self.current(), self.numbered(1, "")).unwrap();
                stamp(File::open(self.numbered(1, "")).unwrap(), present);
            }
            Step::Truncate => stamp(File::create(self.current()).unwrap(), present),
            Step::Compress(number) if self.numbered(number, "").exists() => {
                let plain = self.numbered(number, "");
                let mut packed = flate2::write::GzEncoder::new(
                    File::create(self.numbered(number, ".gz")).unwrap(),
                    flate2::Compression::fast(),
                );
                packed.write_all(&fs::read(&plain).unwrap()).unwrap();
                stamp(packed.finish().unwrap(), plain.metadata().unwrap().modified().unwrap());
            }
            Step::Delete(number) => drop(fs::remove_file(self.numbered(number, ""))),
            Step::Compress(_) => {}
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Shift(usize),
    Rename,
    Create,
    Copy,
    Truncate,
    Compress(usize),
    Delete(usize),
}

/// What the master has, with the text and the gap notices.
#[derive(Clone, Default)]
struct Received {
    ledger: Ledger,
    text: Vec<u8>,
    gaps: Vec<String>,
}

struct World {
    random: fastrand::Rng,
    now: Now,
    glob: String,
    allow: Allow,
    agent: Option<(Follower, Outbox)>,
    epoch: u64,
    on_the_way: VecDeque<Batch>,
    written: Received,
    synced: Received,
}

impl World {
    /// A new session, as after either side has started or the link was cut.
    fn connect(&mut self) {
        self.epoch += 1;
        let ledger = &self.written.ledger;
        let mark = |(&file, mark): (&u64, &logweir_spool::Mark)| Mark {
            file,
            path: mark.path.clone(),
            offset: mark.offset,
            fingerprint: mark.fingerprint.clone(),
            boundary: None,
        };
        let task = Task {
            epoch: self.epoch,
            paths: vec![self.glob.clone()],
            boundary: Some("line".into()),
            window: 1 << 20,
            seq: ledger.seq,
            writer: ledger.writer,
            begun: ledger.begun.clone(),
            marks: ledger.marks.iter().map(mark).collect(),
            ..Task::default()
        };
        let resumed = self.agent.take_if(|(_, outbox)| outbox.resume(&task));
        let mut agent = resumed
            .unwrap_or_else(|| (Follower::new(&task, self.allow.clone(), self.now), Outbox::new(&task)));
        agent.0.set_task(&task);
        self.agent = Some(agent);
    }

    fn read(&mut self, frames: usize, scan: bool) {
        let Some((follower, outbox)) = &mut self.agent else { return };
        if scan || follower.wants_scan() {
            follower.scan(self.now);
        }
        let bulk_bytes = *self.random.choice(&[0, 100, 5000, 1 << 19]).unwrap();
        std::iter::from_fn(|| follower.next_frame(bulk_bytes, self.now))
            .take(frames)
            .for_each(|frame| outbox.push(frame));
        self.on_the_way.extend(std::iter::from_fn(|| outbox.next_batch(self.now.ms)));
    }

    /// Batches of earlier sessions arrive too, and are dropped for their epoch.
    fn deliver(&mut self, batches: usize) {
        for batch in Vec::from_iter(self.on_the_way.drain(..batches.min(self.on_the_way.len()))) {
            for frame in batch.frames.iter().filter(|_| batch.epoch == self.epoch) {
                let header = header(frame, batch.writer);
                assert_eq!(self.written.ledger.refusal(&header), None);
                self.written.ledger.apply(&header, Stamp::MIN);
                assert!(self.written.ledger.refusal(&header).is_some(), "a frame was taken twice");
                match header.kind {
                    Kind::Gap => self.written.gaps.push(String::from_utf8_lossy(&frame.text).into()),
                    _ => self.written.text.extend(&frame.text),
                }
            }
        }
    }

    fn sync(&mut self, is_ack_lost: bool) {
        self.synced = self.written.clone();
        if let Some((_, outbox)) = self.agent.as_mut().filter(|_| !is_ack_lost) {
            outbox.acknowledge(self.epoch, self.synced.ledger.seq, 1 << 20, self.now.ms);
        }
    }

    fn pass(&mut self, ms: u64) {
        self.now = Now { ms: self.now.ms + ms, wall_ms: self.now.wall_ms + ms };
    }

    fn drain(&mut self) {
        self.connect();
        for _ in 0..30 {
            self.read(usize::MAX, true);
            self.deliver(usize::MAX);
            self.sync(false);
            self.pass(700);
        }
    }
}

fn header(frame: &Frame, writer: u32) -> FrameHeader {
    let kind = match frame.kind() {
        frame::Kind::Data => Kind::Data,
        frame::Kind::Gap => Kind::Gap,
        frame::Kind::Mark => Kind::Mark,
        frame::Kind::End => Kind::End,
        frame::Kind::Begun => Kind::Begun,
    };
    let Frame { seq, path, file, from, to, fingerprint, .. } = frame.clone();
    FrameHeader { kind, seq, path, file, from, to, fingerprint, writer, ..FrameHeader::default() }
}

/// A log below `root` with one line, which has been stored.
fn begin(random: &mut fastrand::Rng, root: &Path) -> (World, Writer) {
    let folder = root.canonicalize().unwrap().join("logs");
    let old = folder.join(if random.u8(..4) == 0 { "old" } else { "" });
    fs::create_dir_all(&old).unwrap();
    let mut world = World {
        glob: format!("{}/app.log{}", folder.display(), if random.bool() { "*" } else { "" }),
        allow: Allow::new(std::slice::from_ref(&folder), false).unwrap(),
        now: Now { ms: 1 << 40, wall_ms: logweir_model::now_ms() },
        random: random.fork(),
        agent: None,
        epoch: 0,
        on_the_way: VecDeque::new(),
        written: Received::default(),
        synced: Received::default(),
    };
    let mut writer = Writer { folder, written: Vec::new(), lines: 0, half: Vec::new(), rotations: 0, old };
    writer.append(b"first\n", world.now);
    world.drain();
    (world, writer)
}

fn play(seed: u64) {
    let (mut random, root) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
    let (mut world, mut writer) = begin(&mut random, root.path());
    let (mut rotation, mut story) = (VecDeque::new(), Vec::new());
    for _ in 0..300 {
        world.pass(random.u64(1..200));
        // Only folders bear the real time. They look as if they had just changed while a rotation is under way.
        let changed = UNIX_EPOCH
            + Duration::from_millis(world.now.wall_ms - if rotation.is_empty() { 1000 } else { 0 });
        File::open(&writer.old).unwrap().set_modified(changed).unwrap();
        let action = random.u8(..100);
        story.push(format!("{action}{:?}", rotation.front().filter(|_| action < 40)));
        match action {
            // Between a copy and the truncation, a program's lines would be lost by the rotation itself.
            0..40 if !rotation.is_empty() => writer.take(rotation.pop_front().unwrap(), world.now),
            0..32 => writer.write(&mut random, world.now),
            32..40 => {
                writer.finish_line(world.now);
                rotation = writer.plan_rotation(&mut random);
            }
            40..65 => world.read(random.usize(1..8), random.bool()),
            65..78 => world.deliver(random.usize(1..4)),
            78..87 => world.sync(random.u8(..3) == 0),
            87..92 => world.connect(),
            92..96 => world.agent = None,
            _ => {
                world.written = world.synced.clone();
                world.on_the_way.clear();
                world.agent.is_some().then(|| world.connect());
            }
        }
    }
    rotation.into_iter().for_each(|step| writer.take(step, world.now));
    writer.finish_line(world.now);
    world.drain();

    let now = world.now;
    world
        .agent
        .iter_mut()
        .flat_map(|(follower, _)| follower.report(now))
        .for_each(|file| println!("{file:?}"));
    let lines = |text: &[u8]| {
        Vec::from_iter(
            text.split(|&byte| byte == b'\n').map(|line| String::from_utf8_lossy(line).into_owned()),
        )
    };
    let (stored, expected) = (lines(&world.written.text), lines(&writer.written));
    let difference = stored.iter().zip(&expected).find(|(stored, expected)| stored != expected);
    let (gaps, story) = (&world.written.gaps, story.join(" ").replace("None", ""));
    assert!(
        stored == expected && gaps.is_empty(),
        "{difference:?} of {} and {}; {gaps:?}; {}; {story}",
        stored.len(),
        expected.len(),
        world.glob
    );
}

#[test]
fn every_line_is_stored_once_and_in_order() {
    let seeds = std::env::var("LOGWEIR_SEEDS").unwrap_or("0..30".into());
    let (first, end) = seeds.split_once("..").expect("write LOGWEIR_SEEDS as FIRST..END");
    let seeds = first.parse().unwrap()..end.parse().unwrap();
    let failed = Vec::from_iter(seeds.filter(|&seed| std::panic::catch_unwind(|| play(seed)).is_err()));
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

#[test]
fn an_empty_file_that_is_compressed_while_the_agent_is_down_is_no_gap() {
    for seed in 0..8 {
        let root = tempfile::tempdir().unwrap();
        let (mut world, mut writer) = begin(&mut fastrand::Rng::with_seed(seed), root.path());
        for rotations in 0..3 {
            let shifts = (1..=rotations).rev().map(Step::Shift);
            for step in shifts.chain([Step::Rename, Step::Create, Step::Compress(1), Step::Delete(1)]) {
                writer.take(step, world.now);
            }
            world.pass(1000);
            if rotations == 0 {
                world.drain();
                world.agent = None;
            }
        }
        writer.append(b"second\n", world.now);
        world.drain();
        assert_eq!((world.written.gaps, world.written.text), (Vec::new(), writer.written), "seed {seed}");
    }
}
