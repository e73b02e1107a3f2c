//! The ways to rotate a log, each as the steps that its program takes.

use std::io::Write;
use std::path::PathBuf;

use fastrand::Rng;

use crate::disk::Compression;

pub const LOG: &str = "/logs/a/app.log";
pub const KEEP_ALL: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Rename, and make a new file.
    Create,
    /// Rename, and leave it to the program's next line to make one.
    NoCreate,
    CopyTruncate,
    /// Rename to `app.log.tmp`, make a new file, and copy the old one.
    RenameCopy,
    /// Copy, and leave the log as it is.
    Copy,
    /// cronolog: point a link at a new file.
    Relink,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// `app.log.1`, shifted up by each rotation. The number is that of the newest.
    Numbered(usize),
    /// `app.1.log`
    Extension,
    /// `app.log-20261201`
    Dated,
    /// `app.log-0001`
    Counted,
    /// `saved_1.txt`, which only content can tie to the log.
    Unrelated,
    /// logback: `app.2026-12-01.0.log`, compressed from a temporary name.
    Logback,
    /// log4j2: `2026-12/app-2026-12-01-1.log`, in a new folder every third time.
    Monthly,
    /// The kubelet: the log is a link to `pod/0.log`, which is rotated to `pod/0.log.20261201-120000`.
    Kubelet,
}

#[derive(Clone, Copy, Debug)]
pub struct Scheme {
    pub method: Method,
    pub naming: Naming,
    pub compression: Option<Compression>,
    /// The newest rotated file stays plain.
    pub delays_compression: bool,
    /// A compressed file gets the time of its source.
    pub keeps_time: bool,
    /// Where rotated files go.
    pub folder: &'static str,
    pub keep: usize,
}

#[derive(Clone, Debug)]
pub enum Step {
    Rename(PathBuf, PathBuf),
    Create(PathBuf),
    /// Points the log's link at this file.
    Link(PathBuf),
    /// The program moves on to the file at the log's path.
    Reopen,
    /// Writes this many halves of a copy.
    Copy(PathBuf, PathBuf, usize),
    Compress(PathBuf, PathBuf, usize),
    Truncate,
    Delete(PathBuf),
    /// Deletes the last file of a generation.
    AgeOut(PathBuf),
}

impl Scheme {
    pub fn random(random: &mut Rng) -> Scheme {
        use {Compression::*, Method::*, Naming::*};
        let logrotate = random
            .choice([Create, Create, NoCreate, CopyTruncate, CopyTruncate, CopyTruncate, RenameCopy, Copy])
            .unwrap();
        let naming =
            random.choice([Numbered(1), Numbered(1), Numbered(0), Numbered(2), Extension, Dated]).unwrap();
        let by_hand = random.choice([Create, NoCreate, CopyTruncate]).unwrap();
        let (method, naming) = match random.u8(..16) {
            0 | 1 => (by_hand, Counted),
            2 => (by_hand, Unrelated),
            3 => (NoCreate, Logback),
            4 => (Create, Monthly),
            5 => (Create, Kubelet),
            6 => (Relink, Dated),
            _ => (logrotate, naming),
        };
        let is_logrotate = matches!(naming, Numbered(_) | Extension | Dated) && method != Relink;
        Scheme {
            method,
            naming,
            compression: random
                .choice([None, None, None, Some(Gzip), Some(Gzip), Some(Zstd), Some(Xz), Some(Bzip2)])
                .unwrap(),
            delays_compression: naming == Kubelet || (naming != Logback && random.bool()),
            keeps_time: is_logrotate || (matches!(naming, Counted | Unrelated) && random.bool()),
            folder: match is_logrotate && random.u8(..4) == 0 {
                true => random.choice(["/logs/a/old", "/logs/old"]).unwrap(),
                false => "/logs/a",
            },
            // Files whose names say nothing leave no trace once all that the agent knew has been deleted.
            keep: if naming == Naming::Unrelated {
                KEEP_ALL
            } else {
                random.choice([1, 2, 3, KEEP_ALL, KEEP_ALL]).unwrap()
            },
        }
    }

    /// The file that the program writes to in a generation.
    pub fn live(&self, generation: usize) -> PathBuf {
        match (self.method, self.naming) {
            (Method::Relink, _) => self.rotated(generation, 0),
            (_, Naming::Kubelet) => "/logs/a/pod/0.log".into(),
            _ => LOG.into(),
        }
    }

    /// The plain name of a generation that has been rotated `age` times since it first was.
    fn rotated(&self, generation: usize, age: usize) -> PathBuf {
        let month = 1 + generation / 28;
        let day = 1 + generation % 28;
        let name = match self.naming {
            _ if self.method == Method::Relink => format!("app-2026-{month:02}-{day:02}.log"),
            Naming::Numbered(start) => format!("app.log.{}", start + age),
            Naming::Extension => format!("app.{}.log", 1 + age),
            Naming::Dated => format!("app.log-2026{month:02}{day:02}"),
            Naming::Counted => format!("app.log-{:04}", generation + 1),
            Naming::Unrelated => format!("saved_{}.txt", generation + 1),
            Naming::Logback => format!("app.2026-{month:02}-{day:02}.0.log"),
            Naming::Monthly => {
                let month = format!("{}-{:02}", 2026 + generation / 36, 1 + generation / 3 % 12);
                format!("{month}/app-{month}-{:02}-1.log", 1 + generation % 3)
            }
            Naming::Kubelet => format!("pod/0.log.2026{month:02}{day:02}-120000"),
        };
        PathBuf::from(self.folder).join(name)
    }

    fn compressed(&self, generation: usize, age: usize) -> PathBuf {
        let ending = match self.compression {
            Some(Compression::Gzip) => "gz",
            Some(Compression::Zstd) => "zst",
            Some(Compression::Xz) => "xz",
            Some(Compression::Bzip2) => "bz2",
            None => return self.rotated(generation, age),
        };
        self.rotated(generation, age).with_added_extension(ending)
    }

    fn compress(&self, from: PathBuf, to: PathBuf) -> Vec<Step> {
        let halves = (0..=2).map(|halves| Step::Compress(from.clone(), to.clone(), halves));
        halves.chain([Step::Delete(from.clone())]).filter(|_| self.compression.is_some()).collect()
    }

    /// The steps that end `generation`, in the order in which logrotate takes them.
    pub fn steps(&self, generation: usize) -> Vec<Step> {
        let kept = generation.min(self.keep);
        let mut steps = Vec::new();
        if self.delays_compression && kept > 0 {
            steps.extend(self.compress(self.rotated(generation - 1, 0), self.compressed(generation - 1, 0)));
        }
        for age in (0..kept).rev() {
            let [from, to] = [age, age + 1].map(|shifted| self.compressed(generation - 1 - age, shifted));
            steps.extend((from != to).then_some(Step::Rename(from, to)));
        }
        let live = self.live(generation);
        let mut rotated = self.rotated(generation, 0);
        if self.naming == Naming::Logback && self.compression.is_some() {
            rotated = format!("{}8812734.tmp", rotated.display()).into();
        }
        let copy = |from: &PathBuf| {
            Vec::from_iter((0..=2).map(|halves| Step::Copy(from.clone(), rotated.clone(), halves)))
        };
        let temporary = live.with_added_extension("tmp");
        steps.extend(match self.method {
            Method::Create => {
                vec![Step::Rename(live.clone(), rotated.clone()), Step::Create(live), Step::Reopen]
            }
            Method::NoCreate => vec![Step::Rename(live, rotated.clone()), Step::Reopen],
            Method::CopyTruncate => [copy(&live), vec![Step::Truncate]].concat(),
            Method::Copy => copy(&live),
            Method::RenameCopy => {
                let renaming =
                    vec![Step::Rename(live.clone(), temporary.clone()), Step::Create(live), Step::Reopen];
                [renaming, copy(&temporary), vec![Step::Delete(temporary)]].concat()
            }
            Method::Relink => {
                vec![
                    Step::Create(self.live(generation + 1)),
                    Step::Link(self.live(generation + 1)),
                    Step::Reopen,
                ]
            }
        });
        if !self.delays_compression {
            steps.extend(self.compress(rotated, self.compressed(generation, 0)));
        }
        if generation >= self.keep {
            steps.push(Step::AgeOut(self.compressed(generation - self.keep, self.keep)));
        }
        steps
    }
}

pub fn compress(compression: Compression, text: &[u8]) -> Vec<u8> {
    fn with<E: Write>(mut encoder: E, text: &[u8], finish: fn(E) -> std::io::Result<Vec<u8>>) -> Vec<u8> {
        encoder.write_all(text).unwrap();
        finish(encoder).unwrap()
    }
    match compression {
        Compression::Gzip => {
            with(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()), text, |e| e.finish())
        }
        Compression::Zstd => zstd::bulk::compress(text, 1).unwrap(),
        Compression::Xz => with(liblzma::write::XzEncoder::new(Vec::new(), 0), text, |e| e.finish()),
        Compression::Bzip2 => {
            with(bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast()), text, |e| e.finish())
        }
    }
}
