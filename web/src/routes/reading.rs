//! Queries. Each is given the logs that its caller may see.

use std::io::Write;
use std::sync::atomic::Ordering;

use axum::http::header;
use logweir_api::End;
use logweir_api::reading::{
    ContrastRequest, DownloadRequest, FieldList, FieldsRequest, MailRequest, PatternsRequest, SearchRequest,
    ShowRequest, StatsRequest,
};
use logweir_model::{Log, Position};
use logweir_query::{Scope, Sink};

use crate::call::Call;
use crate::error::Result;
use crate::health::silence_warnings;
use crate::table::Lines;

/// Runs a query, and says why it may have found nothing.
fn answer(
    call: &Call,
    log: &str,
    lines: &mut Lines<'_>,
    query: impl FnOnce(&Scope, &mut Lines<'_>) -> logweir_query::Result<End>,
) -> Result<End> {
    let scope = call.select(log)?;
    let end = query(&scope, lines)?;
    if !lines.has_found {
        lines.warnings(silence_warnings(call, &scope.logs))?;
    }
    Ok(end)
}

pub fn search(call: &Call, request: SearchRequest, lines: &mut Lines<'_>) -> Result<End> {
    answer(call, &request.log, lines, |scope, lines| call.app.engine.search(scope, &request, lines))
}

pub fn show(call: &Call, request: ShowRequest, lines: &mut Lines<'_>) -> Result<End> {
    let mut logs = call.who().readable_logs(&call.app.catalog.view());
    if request.position.parse().is_ok_and(|at: Position| logs.iter().all(|log| log.id != at.lane.log)) {
        logs = call.who().readable_logs(&call.app.catalog.fresh_view());
    }
    Ok(call.app.engine.show(&call.scope(logs), &request, lines)?)
}

pub fn stats(call: &Call, request: StatsRequest, lines: &mut Lines<'_>) -> Result<End> {
    answer(call, &request.log, lines, |scope, lines| call.app.engine.stats(scope, &request, lines))
}

pub fn patterns(call: &Call, request: PatternsRequest, lines: &mut Lines<'_>) -> Result<End> {
    answer(call, &request.log, lines, |scope, lines| call.app.engine.patterns(scope, &request, lines))
}

pub fn contrast(call: &Call, request: ContrastRequest, lines: &mut Lines<'_>) -> Result<End> {
    Ok(call.app.engine.contrast(&call.select(&request.log)?, &request, lines)?)
}

pub fn mail(call: &Call, request: MailRequest, lines: &mut Lines<'_>) -> Result<End> {
    answer(call, &request.log, lines, |scope, lines| call.app.engine.mail(scope, &request, lines))
}

pub fn download(call: &Call, request: DownloadRequest, out: &mut dyn Write) -> Result<()> {
    let scope = call.select(&request.log)?;
    attach(call, &scope.logs, "log");
    warn_of_known_damage(call, &scope.logs);
    Ok(call.app.engine.download(&scope, &request, &mut |warning| call.warn(warning), out)?)
}

/// Raw bytes can have warnings only before them, so they get one if their logs are known to have lost events.
pub fn warn_of_known_damage(call: &Call, logs: &[Log]) {
    let view = call.app.catalog.view();
    let mut lost = logs.iter().flat_map(|log| {
        view.damage_of(log.id).filter(|damage| damage.lost.is_some()).map(|damage| damage.describe(&log.name))
    });
    if let Some(first) = lost.next().filter(|_| !call.wants_frames) {
        call.warn(format!("damaged events are left out, and `logweir check` lists them: {first}"));
        call.has_warned_of_damage.store(true, Ordering::Relaxed);
    }
}

pub fn fields(call: &Call, request: FieldsRequest) -> Result<FieldList> {
    Ok(call.app.engine.fields(&call.select(&request.log)?, &request, &mut |warning| call.warn(warning))?)
}

/// Makes a browser save the answer.
pub fn attach(call: &Call, logs: &[Log], extension: &str) {
    let name = if let [log] = logs { &log.name.name } else { "logs" };
    call.set_header(header::CONTENT_DISPOSITION, &format!("attachment; filename=\"{name}.{extension}\""));
}
