//! Queries. Each is given the logs that its caller may see, and the engine writes the answer.

use std::io::Write;
use std::sync::atomic::Ordering;

use axum::http::header;
use logweir_model::{Log, Position};
use logweir_query::{DownloadRequest, MailRequest, SearchRequest, ShowRequest, StatsRequest};
use serde::Deserialize;

use crate::call::Call;
use crate::error::Result;

pub fn search(call: &Call, out: &mut dyn Write) -> Result<()> {
    let request: SearchRequest = call.parameters()?;
    Ok(call.app.engine.search(&call.select(&request.log)?, &request, out)?)
}

pub fn show(call: &Call, out: &mut dyn Write) -> Result<()> {
    let request: ShowRequest = call.parameters()?;
    let mut logs = call.who().readable_logs(&call.app.catalog.view());
    if request.position.parse().is_ok_and(|at: Position| logs.iter().all(|log| log.id != at.lane.log)) {
        logs = call.who().readable_logs(&call.app.catalog.fresh_view());
    }
    Ok(call.app.engine.show(&call.scope(logs), &request, out)?)
}

pub fn stats(call: &Call, out: &mut dyn Write) -> Result<()> {
    let request: StatsRequest = call.parameters()?;
    Ok(call.app.engine.stats(&call.select(&request.log)?, &request, out)?)
}

pub fn mail(call: &Call, out: &mut dyn Write) -> Result<()> {
    let request: MailRequest = call.parameters()?;
    Ok(call.app.engine.mail(&call.select(&request.log)?, &request, out)?)
}

pub fn download(call: &Call, out: &mut dyn Write) -> Result<()> {
    let request: DownloadRequest = call.parameters()?;
    let scope = call.select(&request.log)?;
    attach(call, &scope.logs, "log");
    forewarn(call, &scope.logs);
    Ok(call.app.engine.download(&scope, &request, &mut |warning| call.warn(warning), out)?)
}

/// Raw bytes can have warnings only before them, so they get one if their logs are known to have lost events.
pub fn forewarn(call: &Call, logs: &[Log]) {
    let view = call.app.catalog.view();
    let mut lost = logs.iter().flat_map(|log| {
        view.damage_of(log.id).filter(|damage| damage.lost.is_some()).map(|damage| damage.describe(&log.name))
    });
    if let Some(first) = lost.next().filter(|_| !call.wants_frames) {
        call.warn(format!("damaged events are left out, and `logweir check` lists them: {first}"));
        call.is_forewarned.store(true, Ordering::Relaxed);
    }
}

pub fn fields(call: &Call, out: &mut dyn Write) -> Result<()> {
    #[derive(Deserialize)]
    struct Request {
        log: String,
    }
    let request: Request = call.parameters()?;
    Ok(call.app.engine.fields(&call.select(&request.log)?, out)?)
}

/// Makes a browser save the answer.
pub fn attach(call: &Call, logs: &[Log], extension: &str) {
    let name = if let [log] = logs { &log.name.name } else { "logs" };
    call.set_header(header::CONTENT_DISPOSITION, &format!("attachment; filename=\"{name}.{extension}\""));
}
