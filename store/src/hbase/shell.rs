//! Commands for HBase's own shell.

use logweir_model::units::Span;
use logweir_model::{LogId, Origin, Stamp};

use super::keys;
use super::tables::{Class, Table};

/// How many regions [`schema`] should be asked for if the user has no wish.
pub const REGIONS_DEFAULT: u8 = 16;

/// The commands that create the tables for logs with these retentions (none: the default), one a line. Each leaves
/// a table that exists as it is.
pub fn schema(prefix: &str, retains: &[Span], regions: u8, compression: &str) -> String {
    let regions = u32::from(regions);
    let splits: Vec<_> = (1..regions).map(|region| format!("'{:02x}'", region * 256 / regions)).collect();
    let create = |table: Table| {
        let mut arguments: Vec<_> =
            table.families.iter().map(|family| table.family_text(*family, compression)).collect();
        if table.bulky && !splits.is_empty() {
            arguments.push(format!("SPLITS => [{}]", splits.join(", ")));
        }
        format!("create '{0}', {1} unless exists '{0}'\n", table.name, arguments.join(", "))
    };
    Table::needed(prefix, retains).into_iter().map(create).collect()
}

/// The `scan` for one stream's lines with one key, from an arrival time on.
pub fn scan_command(
    prefix: &str,
    log: LogId,
    retain: Span,
    origin: &Origin,
    key: &str,
    since_ms: u64,
) -> String {
    let table = Table::events(prefix, Class::of(retain)).name;
    let rows = keys::line_prefix(log, origin, key);
    let start = keys::line(&rows, Stamp::at(since_ms));
    format!(
        "scan '{table}', {{STARTROW => '{start}', STOPROW => '{rows}~', FILTER => \"PrefixFilter('{rows}')\", \
         COLUMNS => 'l'}}"
    )
}
