//! What `status` is told of a stream's files.

use logweir_proto::FileReport;

use super::Now;
use super::life::{Ignored, Life};
use super::listing::Remark;
use super::stream::Stream;
use super::tracked::Tracked;

/// For a path that is not read.
pub fn of_remark(path: &str, (state, reason): &Remark) -> FileReport {
    FileReport {
        path: path.into(),
        location: path.into(),
        state: (*state).into(),
        reason: Some(reason.clone()),
        ..FileReport::default()
    }
}

pub fn of_stream(path: &str, stream: &Stream, now: Now) -> Vec<FileReport> {
    let remarks = stream.settled.iter().flat_map(|settled| &settled.remarks);
    let mut reports = Vec::from_iter(remarks.map(|(path, remark)| of_remark(path, remark)));
    reports.extend(stream.trouble.iter().map(|cause| of_remark(path, &("unreadable", cause.clone()))));
    let files = stream.files.iter().filter(|file| !stream.is_dormant && file.life() != Life::Gone);
    reports.extend(files.map(|file| of_file(path, file, now)));
    reports
}

fn of_file(path: &str, file: &Tracked, now: Now) -> FileReport {
    let (state, reason) = match (file.life(), &file.fault) {
        (Life::Ignored(why), _) => ("skipped", Some(why.reason())),
        (_, Some(fault)) => ("unreadable", Some(fault.cause.as_str())),
        _ if file.print.was_too_old && file.is_drained() => ("skipped", Some(Ignored::TooOld.reason())),
        (Life::Missing | Life::Gone, _) => ("missing", Some("it is being looked for")),
        (Life::Unlinked, _) => ("deleted", file.print.may_grow.then_some("a program may still write to it")),
        _ if !file.is_drained() => ("reading", None),
        (Life::Rotated, _) => ("rotated", None),
        (Life::Current, _) => ("idle", None),
    };
    let is_behind = file.is_followed() && !file.is_drained();
    FileReport {
        log: 0,
        file: file.id,
        path: path.into(),
        location: file.print.place.clone(),
        size: file.print.size,
        state: state.into(),
        reason: reason.map(String::from),
        behind_ms: if is_behind { now.ms.saturating_sub(file.caught_up_ms) } else { 0 },
    }
}
