//! One log in a temporary store, and ways to fill it and to ask about it.

use std::sync::Arc;

use logweir_api::Control;
use logweir_ingester::{PartWriter, Text, Upto};
use logweir_model::units::Span;
use logweir_model::{Flags, Lane, Layout, Log, LogId, LogSettings, MasterId, Origin, Reading, Source, Stamp};
use logweir_query::limits::MEMORY_BYTES_DEFAULT;
use logweir_query::{Engine, Polled, Scope, Tail};
use logweir_store::{Packing, Part};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use crate::answer::Answer;
use crate::watched::Watched;

pub const HOUR_MS: u64 = 3_600_000;
/// 2021-03-01T00:00:00Z, when collection began.
pub const START_MS: u64 = 1_614_556_800_000;
pub const LOG: LogId = LogId(7);

pub struct World {
    _folder: tempfile::TempDir,
    pub store: Arc<Watched>,
    pub engine: Engine,
    pub scope: Scope,
}

pub fn text(agent: &str, format: &str, millis: u64, bytes: impl Into<Vec<u8>>) -> Text<'static> {
    let origin = Origin { agent: agent.into(), path: "/var/log/app.log".into() };
    let source = Source { origin, format: format.into(), zone: "UTC".into() };
    Text {
        source,
        stamp: Stamp::at(millis),
        flags: Flags::default(),
        rests: Vec::new(),
        reference_ms: millis,
        bytes: bytes.into().into(),
    }
}

pub fn python_line(time_ms: u64, level: &str, message: &str) -> String {
    let time = jiff::Timestamp::from_millisecond(time_ms as i64).unwrap();
    format!("{},000 {level} shop.app: {message}\n", time.strftime("%Y-%m-%d %H:%M:%S"))
}

pub fn instant(time_ms: u64) -> String {
    jiff::Timestamp::from_millisecond(time_ms as i64).unwrap().to_string()
}

pub fn access_line(client: &str, time_ms: u64, path: &str, status: u16, bytes: u64) -> String {
    let time = jiff::Timestamp::from_millisecond(time_ms as i64).unwrap();
    format!(
        "{client} - - [{} +0000] \"GET {path} HTTP/1.1\" {status} {bytes}\n",
        time.strftime("%d/%b/%Y:%H:%M:%S")
    )
}

/// For tests that are marked `ignore`. `tests/run` runs those if the public logs are there.
pub fn public_log(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../shared/logs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn request<R: DeserializeOwned>(parameters: Value) -> R {
    serde_json::from_value(parameters).unwrap()
}

impl World {
    pub fn new() -> World {
        let folder = tempfile::tempdir().unwrap();
        let inner = logweir_store::embedded::open(folder.path()).unwrap().events;
        let store = Arc::new(Watched { inner, watch: Default::default() });
        let log = Log::new(LOG, "shop/app".parse().unwrap(), LogSettings::default(), 0);
        let scope = Scope { logs: vec![log], now_ms: START_MS + 100 * HOUR_MS, ..Scope::default() };
        World {
            _folder: folder,
            engine: Engine::new(store.clone(), MEMORY_BYTES_DEFAULT, Box::new(|_| {})),
            store,
            scope,
        }
    }

    /// A world that has imported these bytes.
    pub fn with_file(format: &str, bytes: impl Into<Vec<u8>>) -> World {
        let world = World::new();
        world.put(1, &[text("web1", format, START_MS, bytes)], Upto::End);
        world
    }

    pub fn reading(&mut self) -> &mut Reading {
        &mut self.scope.logs[0].settings.reading
    }

    /// A part with the log's present settings, which begins with the first text.
    pub fn part(&self, master: u32, texts: &[Text<'_>]) -> Part {
        let (lane, reading) =
            (Lane { log: LOG, master: MasterId(master) }, self.scope.logs[0].settings.reading.clone());
        Part {
            packing: Packing::Columns,
            ..Part::new(lane, texts[0].stamp.millis, reading, Layout::Lines, Span::days(30))
        }
    }

    pub fn put(&self, master: u32, texts: &[Text<'_>], upto: Upto) -> Part {
        write_part(&*self.store.inner, self.part(master, texts), texts, upto)
    }

    pub fn search(&self, parameters: Value) -> Answer {
        Answer::of(|out| self.engine.search(&self.scope, &request(parameters), out))
    }

    pub fn stats(&self, parameters: Value) -> Answer {
        Answer::of(|out| self.engine.stats(&self.scope, &request(parameters), out))
    }

    pub fn patterns(&self, parameters: Value) -> Answer {
        Answer::of(|out| self.engine.patterns(&self.scope, &request(parameters), out))
    }

    pub fn contrast(&self, parameters: Value) -> Answer {
        Answer::of(|out| self.engine.contrast(&self.scope, &request(parameters), out))
    }

    /// The message with which a report is refused.
    pub fn stats_refusal(&self, parameters: Value) -> String {
        self.engine.stats(&self.scope, &request(parameters), &mut Answer::default()).unwrap_err().to_string()
    }

    pub fn accepts(&self, query: &str) -> bool {
        self.engine
            .search(&self.scope, &request(json!({ "q": query, "limit": 1 })), &mut Answer::default())
            .is_ok()
    }

    pub fn count(&self, query: &str) -> u64 {
        self.stats(json!({ "q": query })).all("row")[0]["count"].as_u64().unwrap()
    }

    pub fn mail(&self, parameters: Value) -> Answer {
        Answer::of(|out| self.engine.mail(&self.scope, &request(parameters), out))
    }

    pub fn show(&self, parameters: Value) -> Answer {
        Answer::of(|out| self.engine.show(&self.scope, &request(parameters), out))
    }

    pub fn download(&self, parameters: Value) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.engine.download(&self.scope, &request(parameters), &mut |_| {}, &mut bytes).unwrap();
        bytes
    }

    pub fn open_tail(&self, parameters: Value) -> Tail {
        self.engine.tail(&self.scope, &request(parameters)).unwrap()
    }

    pub fn drain(&self, tail: &mut Tail) -> Answer {
        let mut all = Answer::default();
        loop {
            let mut lines = Answer::default();
            let polled = tail.poll(&self.scope, &mut lines).unwrap();
            all.lines.append(&mut lines.lines);
            match polled {
                Polled::More => continue,
                Polled::Idle => all.push(&Control::Live(tail.live())),
                Polled::Done(end) => all.push(&Control::End(end)),
            }
            return all;
        }
    }

    pub fn tail(&self, parameters: Value) -> Answer {
        self.drain(&mut self.open_tail(parameters))
    }
}

pub fn write_part(store: &dyn logweir_store::Events, part: Part, texts: &[Text<'_>], upto: Upto) -> Part {
    let mut writer = PartWriter::new(part);
    texts.iter().for_each(|text| writer.push(text));
    writer.commit(store, upto).unwrap();
    writer.part().clone()
}
