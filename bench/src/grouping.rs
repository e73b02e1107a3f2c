//! How well `patterns` groups messages whose kinds people have labelled.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use logweir_tests::{Cli, Server, Store};
use serde_json::{Value, json};

use crate::report::{cells, heading};

const FILE_END: &str = "_2k.log_structured.csv";

#[derive(clap::Args)]
pub struct Options {
    /// A folder with Loghub's files NAME_2k.log_structured.csv
    labelled: PathBuf,
}

pub fn run(options: &Options) -> Result<()> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(&options.labelled)
        .with_context(|| format!("cannot list {}", options.labelled.display()))?
    {
        let entry = entry?;
        files.extend(
            entry
                .file_name()
                .to_string_lossy()
                .strip_suffix(FILE_END)
                .map(|name| (name.to_lowercase(), entry.path())),
        );
    }
    ensure!(!files.is_empty(), "{} has no file NAME{FILE_END}", options.labelled.display());
    files.sort();
    let server = Server::serve(&Store::Embedded);
    heading("Patterns against labels", &["Log", "Labels", "Patterns", "Grouping accuracy"]);
    let mut sum = 0.0;
    for (name, path) in &files {
        server.feed(&format!("import {name} - --format json"), as_json_lines(path)?).ok();
        let count = |row: &Value| row["count"].as_u64().unwrap_or(0);
        let labels = server.json(&format!("stats {name} --by label"));
        let sizes =
            HashMap::<_, _>::from_iter(labels.iter().map(|row| (row["label"].to_string(), count(row))));
        let patterns = server.json(&format!("patterns {name}"));
        let mut right = 0;
        for pattern in &patterns {
            let query = pattern["query"].as_str().context("a pattern has no query")?;
            let output =
                Cli::command(&server, &format!("stats {name} --by label --json")).arg(query).output()?;
            let rows = serde_json::Deserializer::from_slice(&output.stdout)
                .into_iter()
                .collect::<Result<Vec<Value>, _>>()?;
            ensure!(
                rows.iter().map(count).sum::<u64>() == count(pattern),
                "{query} does not find the pattern's events"
            );
            right += if sizes[&rows[0]["label"].to_string()] == count(pattern) && rows.len() == 1 {
                count(pattern)
            } else {
                0
            };
        }
        let accuracy = right as f64 / sizes.values().sum::<u64>() as f64;
        cells(&[name, &labels.len(), &patterns.len(), &format!("{accuracy:.3}")]);
        sum += accuracy;
    }
    cells(&[&"Mean", &"", &"", &format!("{:.3}", sum / files.len() as f64)]);
    Ok(())
}

fn as_json_lines(path: &Path) -> Result<String> {
    let mut lines = String::new();
    for record in csv::Reader::from_path(path)?.deserialize() {
        let record: HashMap<String, String> = record?;
        lines +=
            &format!("{}\n", json!({ "label": record.get("EventId"), "message": record.get("Content") }));
    }
    Ok(lines)
}
