//! Generated files, kept in the work folder together with the right answers about them.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use logweir_bench::generate::{Generator, Kind};
use serde::{Deserialize, Serialize};

const SEED: u64 = 1;
/// This many events go into a file's name, so that a changed generator does not find old files.
const NAMING_EVENTS: usize = 1000;
pub const TOP_PATHS: usize = 10;

pub struct Input {
    pub path: PathBuf,
    pub facts: Facts,
}

/// Counted while generating, with none of logweir's code. From `statuses` on, they are for access logs only.
#[derive(Default, Serialize, Deserialize)]
pub struct Facts {
    pub bytes: u64,
    pub lines: u64,
    pub events: u64,
    pub rare_word: Counted,
    pub statuses: BTreeMap<String, u64>,
    pub client: Counted,
    /// Counted within `hour`.
    pub path: Counted,
    pub hour: [String; 2],
    /// The largest first.
    pub top_path_counts: Vec<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Counted {
    pub text: String,
    pub count: u64,
}

/// The parts of a generated access line.
pub struct Request<'a> {
    client: &'a str,
    /// As in `11/Mar/2025:07`.
    hour: &'a str,
    path: &'a str,
    pub status: &'a str,
}

impl Request<'_> {
    pub fn of(line: &str) -> Option<Request<'_>> {
        let mut pieces = line.split('"');
        let head = pieces.next()?;
        let request = pieces.next()?;
        let result = pieces.next()?;
        Some(Request {
            client: head.split(' ').next()?,
            hour: head.split_once('[')?.1.get(..14)?,
            path: request.split([' ', '?']).nth(1).unwrap_or_default(),
            status: result.split(' ').nth(1)?,
        })
    }
}

pub fn name_of(kind: Kind) -> String {
    format!("{kind:?}").to_lowercase()
}

impl Input {
    /// A file of whole events with at least `lines` lines.
    pub fn get(work: &Path, kind: Kind, lines: u64) -> Result<Input> {
        let mut generator = Generator::new(kind, SEED);
        let mut sample = Vec::new();
        let mut hash = DefaultHasher::new();
        (0..NAMING_EVENTS).for_each(|_| generator.write_event(&mut sample));
        sample.hash(&mut hash);
        let folder = work.join(format!("input/{}-{lines}-{:08x}", name_of(kind), hash.finish() as u32));
        let path = folder.join("input.log");
        let facts_path = folder.join("facts.json");
        let kept = fs::read(&facts_path).ok().and_then(|json| serde_json::from_slice::<Facts>(&json).ok());
        if let Some(facts) = kept.filter(|facts| path.metadata().is_ok_and(|file| file.len() == facts.bytes))
        {
            return Ok(Input { path, facts });
        }
        eprintln!("generating {}", path.display());
        fs::create_dir_all(&folder)?;
        let mut file = BufWriter::with_capacity(1 << 20, File::create(&path)?);
        let facts =
            generate(kind, lines, &mut file).with_context(|| format!("cannot write {}", path.display()))?;
        // Or else its writing back would compete with what is measured.
        file.into_inner()?.sync_all()?;
        fs::write(facts_path, serde_json::to_vec(&facts)?)?;
        Ok(Input { path, facts })
    }
}

fn generate(kind: Kind, lines: u64, out: &mut impl Write) -> Result<Facts> {
    let mut generator = Generator::new(kind, SEED);
    let mut event = Vec::new();
    let mut facts = Facts::default();
    let landmarks = generator.landmarks();
    let mut paths = HashMap::<String, u64>::new();
    let mut path_by_hour = HashMap::<String, u64>::new();
    while facts.lines < lines {
        event.clear();
        generator.write_event(&mut event);
        out.write_all(&event)?;
        let text = str::from_utf8(&event)?;
        facts.bytes += text.len() as u64;
        facts.lines += text.lines().count() as u64;
        facts.events += 1;
        facts.rare_word.count += u64::from(text.contains(landmarks.rare_word));
        if kind == Kind::Access {
            let request = Request::of(text).with_context(|| format!("not an access line: {text}"))?;
            *facts.statuses.entry(request.status.into()).or_default() += 1;
            *paths.entry(request.path.into()).or_default() += 1;
            facts.client.count += u64::from(request.client == landmarks.client);
            if request.path == landmarks.path {
                *path_by_hour.entry(request.hour.into()).or_default() += 1;
            }
        }
    }
    let hour = generator.landmarks().hour;
    let count = path_by_hour.remove(&hour.start.strftime("%d/%b/%Y:%H").to_string()).unwrap_or(0);
    facts.path = Counted { text: landmarks.path, count };
    facts.hour = [hour.start, hour.end].each_ref().map(Timestamp::to_string);
    facts.rare_word.text = landmarks.rare_word.into();
    facts.client.text = landmarks.client;
    facts.top_path_counts = paths.into_values().collect();
    facts.top_path_counts.sort_by(|a, b| b.cmp(a));
    facts.top_path_counts.truncate(TOP_PATHS);
    Ok(facts)
}
