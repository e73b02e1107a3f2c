//! Queries. Each is given the logs that its caller may see, and the engine writes the answer.

use std::io::Write;

use axum::http::{HeaderName, header};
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
    let mut warnings = Vec::new();
    let mut warn = |warning: &str| {
        warnings.push(warning.to_owned());
        call.set_header(HeaderName::from_static("x-logweir-warning"), &warnings.join("; "));
    };
    Ok(call.app.engine.download(&scope, &request, &mut warn, out)?)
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
