//! Looking at an agent's folders and files, to choose what to collect.

use std::sync::Arc;

use globset::{Glob, GlobSetBuilder};
use logweir_api::agents::{BrowseRequest, Entry, Listing, Preview, PreviewEvent, PreviewRequest};
use logweir_catalog::View;
use logweir_model::{Decoder, FormatOptions, Keyed, Log, LogSettings, Masks, Reading, now_ms};
use logweir_peer::Peer;

use super::agents::no_agent;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::timestamp;

fn master_of(call: &Call, agent: &str) -> Result<Arc<dyn Peer>> {
    let find = |view: &View| {
        let known = view.agents.get(agent).filter(|known| call.who().sees_folders_of(known));
        Ok(known.ok_or_else(|| no_agent(agent))?.master)
    };
    let id = call.app.look_up(find)?;
    let away =
        || Error::unavailable(format!("the agent {agent} is not connected; see `logweir agents list`"));
    call.app.masters.peers().into_iter().find(|peer| peer.master() == id).ok_or_else(away)
}

pub fn browse(call: &Call, BrowseRequest { agent, path }: BrowseRequest) -> Result<Listing> {
    let listing = master_of(call, &agent)?.browse(&agent, &path)?;
    let entries = listing.entries.iter().map(|entry| {
        let name =
            entry.path.rsplit_once('/').filter(|_| !path.is_empty()).map_or(&*entry.path, |(_, name)| name);
        Entry {
            path: entry.path.clone(),
            name: name.into(),
            folder: entry.folder,
            size: entry.size,
            modified: entry.modified_ms.map(timestamp),
        }
    });
    Ok(Listing { entries: entries.collect(), more: listing.more })
}

/// The masks of the logs that collect `path`, or the file that it was rotated from.
fn masks_of(view: &View, path: &str) -> Result<Masks> {
    let collects = |log: &&Arc<Log>| {
        let mut globs = GlobSetBuilder::new();
        for glob in log.settings.paths.iter().filter_map(|glob| Glob::new(glob).ok()) {
            globs.add(glob);
        }
        let mut names = path.match_indices(['.', '-']).map(|(end, _)| &path[..end]).chain([path]);
        globs.build().map_or(true, |globs| names.any(|name| globs.is_match(name)))
    };
    let masked = view.logs.values().filter(|log| !log.settings.reading.mask.is_empty());
    let patterns: Vec<String> =
        masked.filter(collects).flat_map(|log| log.settings.reading.mask.clone()).collect();
    Ok(Masks::new(&patterns)?)
}

pub fn preview(call: &Call, PreviewRequest { agent, path, settings }: PreviewRequest) -> Result<Preview> {
    let Reading { options, mask, .. } = LogSettings::default().with(&settings.0)?.reading;
    let own_masks = Masks::new(&mask)?;
    logweir_parsers::check(&options)?;
    let sample = master_of(call, &agent)?.sample(&agent, &path)?;
    let text = Decoder::new(options.encoding.as_deref(), &sample.bytes)?.decode(&sample.bytes);
    let text = masks_of(&call.app.catalog.view(), &path)?.apply(&text);
    let text = own_masks.apply(&text);
    let options = FormatOptions { encoding: None, ..options };
    let preview = logweir_parsers::preview(&text, &options, &sample.zone, now_ms())?;
    let events = preview.events.into_iter().map(|event| PreviewEvent {
        time: event.time_us.and_then(|us| jiff::Timestamp::from_microsecond(us).ok()),
        raw: event.raw,
        fields: event.fields,
        unparsed: !event.parsed,
    });
    Ok(Preview { format: preview.format, events: events.collect() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{log, table};

    #[test]
    fn a_preview_hides_what_the_files_log_hides() {
        let mut log = log("app");
        log.settings.reading.mask = vec!["secret".into()];
        let view = View { logs: table([("app", log)]), ..View::default() };
        let is_masked = |path| !masks_of(&view, path).unwrap().is_empty();
        assert_eq!(["/var/log/app", "/var/log/app.1", "/var/log/other"].map(is_masked), [true, true, false]);
    }
}
