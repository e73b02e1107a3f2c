//! Which tables there are, what their families must be, and creating those that are missing.

use std::collections::{BTreeMap, HashSet};

use hbase_thrift::hbase::{AlreadyExists, ColumnDescriptor, IOError};
use logweir_model::units::Span;
use parking_lot::Mutex;

use super::pool::Pool;
use crate::{Error, Result};

/// The retentions that have a table. A log uses the first that is long enough.
const CLASS_DAYS: [u64; 10] = [1, 3, 7, 14, 30, 60, 90, 180, 365, 730];
/// Added to each TTL, since HBase's clock may be ahead of a master's.
const CLOCK_MARGIN: Span = Span(3_600_000);
/// The only compression that every HBase has without a native library or a setting.
pub const COMPRESSION_DEFAULT: &str = "GZ";
/// The TTL that HBase shows as FOREVER.
pub const FOREVER_SECONDS: i32 = i32::MAX;

/// How long a table keeps events. `None`: until they are discarded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class(pub Option<Span>);

impl Class {
    pub fn of(retain: Span) -> Class {
        Class(CLASS_DAYS.into_iter().map(Span::days).find(|class| *class >= retain))
    }

    pub fn all() -> impl Iterator<Item = Class> {
        CLASS_DAYS.into_iter().map(|days| Class(Some(Span::days(days)))).chain([Class(None)])
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    pub name: String,
    /// Each family's name, and whether it is compressed.
    pub families: &'static [(&'static str, bool)],
    pub ttl_seconds: i32,
    /// Whether it takes the events, and so should be split.
    pub bulky: bool,
}

impl Table {
    fn small(name: String, families: &'static [(&str, bool)]) -> Table {
        Table { name, families, ttl_seconds: FOREVER_SECONDS, bulky: false }
    }

    pub fn catalog(prefix: &str) -> Table {
        Table::small(format!("{prefix}_catalog"), &[("c", false)])
    }

    pub fn parts(prefix: &str) -> Table {
        Table::small(format!("{prefix}_parts"), &[("p", true)])
    }

    pub fn events(prefix: &str, class: Class) -> Table {
        Table {
            name: class.0.map_or(format!("{prefix}_forever"), |span| format!("{prefix}_{span}")),
            // Blocks are compressed already, and filters cannot be.
            families: &[("l", true), ("r", true), ("b", false), ("f", false)],
            ttl_seconds: class.0.map_or(FOREVER_SECONDS, |span| ((span.0 + CLOCK_MARGIN.0) / 1000) as i32),
            bulky: true,
        }
    }

    /// The tables for logs with these retentions; with none, for the default retention.
    pub fn needed(prefix: &str, retains: &[Span]) -> Vec<Table> {
        let default = [logweir_model::LogSettings::default().retain];
        let retains = if retains.is_empty() { &default } else { retains };
        let classes = Class::all().filter(|class| retains.iter().any(|retain| Class::of(*retain) == *class));
        let events = classes.map(|class| Table::events(prefix, class));
        [Table::catalog(prefix), Table::parts(prefix)].into_iter().chain(events).collect()
    }

    /// A family as the shell's `create` and `alter` take it.
    pub fn family_text(&self, (name, is_compressed): (&str, bool), compression: &str) -> String {
        let ttl = self.ttl_seconds;
        let compression = if is_compressed { compression } else { "NONE" };
        format!(
            "{{NAME => '{name}', VERSIONS => 1, BLOOMFILTER => 'ROW', COMPRESSION => '{compression}', TTL => {ttl}}}"
        )
    }

    /// What is wrong with the families that HBase has: problems, which lose data, and warnings.
    pub fn compare(&self, found: &BTreeMap<Vec<u8>, ColumnDescriptor>) -> (Vec<String>, Vec<String>) {
        let mut problems = Vec::new();
        let mut warnings = Vec::new();
        for &(name, is_compressed) in self.families {
            let finding = |what: &str| {
                let table = &self.name;
                let family = self.family_text((name, is_compressed), COMPRESSION_DEFAULT);
                format!("family {name} of {table} {what}; in HBase's shell, run: alter '{table}', {family}")
            };
            let Some(family) = found.get(format!("{name}:").as_bytes()) else {
                problems.push(finding("is missing"));
                continue;
            };
            let ttl = family.time_to_live.filter(|ttl| *ttl > 0).unwrap_or(FOREVER_SECONDS);
            if ttl < self.ttl_seconds {
                problems.push(finding(&format!("has a TTL of {ttl} s, and would lose data early")));
            }
            let concerns = [
                (ttl > self.ttl_seconds, "has too long a TTL, and keeps expired data"),
                (family.max_versions != Some(1), "keeps more than one version"),
                (family.bloom_filter_type.as_deref() == Some("NONE"), "has no Bloom filter"),
                (is_compressed && family.compression.as_deref() == Some("NONE"), "is not compressed"),
            ];
            warnings
                .extend(concerns.into_iter().filter(|concern| concern.0).map(|concern| finding(concern.1)));
        }
        (problems, warnings)
    }

    fn descriptors(&self) -> Vec<ColumnDescriptor> {
        let descriptor = |&(name, is_compressed): &(&str, bool)| ColumnDescriptor {
            name: Some(format!("{name}:").into()),
            max_versions: Some(1),
            compression: Some(if is_compressed { COMPRESSION_DEFAULT } else { "NONE" }.into()),
            in_memory: Some(false),
            bloom_filter_type: Some("ROW".into()),
            bloom_filter_vector_size: Some(0),
            bloom_filter_nb_hashes: Some(0),
            block_cache_enabled: Some(true),
            time_to_live: Some(self.ttl_seconds),
        };
        self.families.iter().map(descriptor).collect()
    }
}

/// The pool, and which tables have been found in order.
pub struct CheckedPool {
    pub pool: Pool,
    verified: Mutex<HashSet<String>>,
}

/// Whether someone else, or an earlier try, has created the table.
fn exists_already(error: &thrift::Error) -> bool {
    let thrift::Error::User(exception) = error else { return false };
    let trace = exception.downcast_ref().and_then(|error: &IOError| error.message.as_deref());
    exception.is::<AlreadyExists>() || trace.is_some_and(|trace| trace.contains("TableExistsException"))
}

impl CheckedPool {
    pub fn new(pool: Pool) -> CheckedPool {
        CheckedPool { pool, verified: Mutex::default() }
    }

    pub fn prefix(&self) -> &str {
        &self.pool.address.prefix
    }

    pub fn exists(&self, table: &str) -> Result<bool> {
        // HBase leaves the default namespace out of its list.
        let listed = table.strip_prefix("default:").unwrap_or(table);
        let known = self.verified.lock().contains(table);
        Ok(known || self.pool.ask(table, |api| api.get_table_names())?.contains(&listed.into()))
    }

    pub fn families(&self, table: &str) -> Result<BTreeMap<Vec<u8>, ColumnDescriptor>> {
        Ok(self.pool.ask(table, |api| api.get_column_descriptors(table.into()))?)
    }

    fn create(&self, table: &Table) -> Result<()> {
        let name = table.name.as_str();
        let created =
            self.pool.ask(name, |api| match api.create_table(name.into(), table.descriptors()) {
                Err(error) if exists_already(&error) => Ok(false),
                result => result.map(|()| true),
            })?;
        if created && table.bulky {
            tracing::warn!(
                "created table {name}, which is not split, so one region server takes all its writes at first; \
                 `logweir hbase schema` prints the commands for split tables"
            );
        }
        Ok(())
    }

    /// Runs `work` with the table's name, having created or verified the table if this is its first use.
    pub fn with<T>(&self, table: &Table, work: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let name = table.name.as_str();
        if !self.verified.lock().contains(name) {
            if !self.exists(name)? {
                self.create(table)?;
            }
            if let Some(problem) = table.compare(&self.families(name)?).0.into_iter().next() {
                return Err(Error::Incompatible(problem));
            }
            self.verified.lock().insert(name.into());
        }
        work(name).inspect_err(|error| {
            // A put does not say that its table was dropped, so look again next time.
            if matches!(error, Error::Unavailable(_)) {
                self.verified.lock().remove(name);
            }
        })
    }
}
