//! The same access log through Fluent Bit and VictoriaLogs, for those who have their binaries.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use logweir_bench::generate::Kind;
use logweir_tests::{Http, Process, bytes_below, free_address, wait_until, wait_within};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use tempfile::TempDir;

use crate::collect::{Usage, wait_until_idle};
use crate::input::Input;
use crate::measure::percentile;
use crate::questions::{self, Question};
use crate::report::{Figure, fact, figures};

const REQUEST_BYTES: usize = 4 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(3600);
const PARSER: &str = r#"[PARSER]
    Name access
    Format regex
    Regex ^(?<line>(?<client>\S+) \S+ (?<user>\S+) \[(?<time>[^\]]+)\] "(?<method>\S+) (?<path>[^ ?]*)\??(?<query>\S*) (?<protocol>[^"]*)" (?<status>\d+) (?<bytes>\S+) "(?<referer>[^"]*)" "(?<user_agent>[^"]*)")
    Time_Key time
    Time_Format %d/%b/%Y:%H:%M:%S %z
"#;

#[derive(clap::Args)]
#[group(id = "peers")]
pub struct Options {
    /// Also post the access log, unparsed, to this VictoriaLogs binary
    #[arg(long, value_name = "PATH")]
    victoria_logs: Option<PathBuf>,
    /// Also parse the access log with this Fluent Bit binary, into VictoriaLogs if that is given
    #[arg(long, value_name = "PATH")]
    fluent_bit: Option<PathBuf>,
}

pub fn run(options: &Options, input: &Input, repeats: u16) -> Result<()> {
    if let Some(binary) = &options.victoria_logs {
        let victoria = Victoria::start(binary)?;
        victoria.post(&input.path)?;
        figures("VictoriaLogs alone, without fields");
        victoria.finish(input, &[], repeats)?;
    }
    let Some(binary) = &options.fluent_bit else { return Ok(()) };
    let victoria = options.victoria_logs.as_deref().map(Victoria::start).transpose()?;
    let usage = fluent_bit(binary, input, victoria.as_ref().map(|victoria| victoria.address.as_str()))?;
    figures(&format!(
        "Fluent Bit, parsing into {}",
        if victoria.is_some() { "VictoriaLogs" } else { "nothing" }
    ));
    print_usage("Fluent Bit", usage);
    let questions = questions::of(Kind::Access, input)?;
    victoria.map_or(Ok(()), |victoria| victoria.finish(input, &questions, repeats))
}

fn print_usage(name: &str, usage: Usage) {
    fact(&format!("CPU of {name}"), Figure::seconds(usage.cpu));
    fact(&format!("Peak memory of {name}"), Figure::megabytes(usage.peak_bytes));
}

/// Returns when its own metrics say that every line has gone out.
fn fluent_bit(binary: &Path, input: &Input, victoria: Option<&str>) -> Result<Usage> {
    let folder = tempfile::tempdir()?;
    let metrics = free_address();
    let parsers = folder.path().join("parsers.conf");
    fs::write(&parsers, PARSER)?;
    let port = |address: &str| address.trim_start_matches("127.0.0.1:").to_owned();
    let output = victoria.map_or("Name null".into(), |address| {
        let uri = "/insert/jsonline?_msg_field=line&_time_field=date";
        format!(
            "Name http\n Host 127.0.0.1\n Port {}\n URI {uri}\n Format json_lines\n Json_Date_Format iso8601",
            port(address)
        )
    });
    let config = format!(
        "[SERVICE]\n Flush 1\n Parsers_File {}\n HTTP_Server On\n HTTP_Listen 127.0.0.1\n HTTP_Port {}\n\
         [INPUT]\n Name tail\n Path {}\n Read_From_Head On\n Parser access\n\
         [OUTPUT]\n {output}\n Alias out\n Match *\n",
        parsers.display(),
        port(&metrics),
        input.path.display(),
    );
    let config_path = folder.path().join("fluent-bit.conf");
    fs::write(&config_path, config)?;
    let process = Process::spawn(Command::new(binary).arg("-c").arg(config_path), &folder.path().join("log"));
    wait_until("Fluent Bit to listen", || TcpStream::connect(&metrics).is_ok());
    let http = Http::new(&format!("http://{metrics}"));
    wait_within(TIME_LIMIT, "Fluent Bit to send every line", || {
        let reply = Some(http.get("/api/v1/metrics")).filter(|reply| reply.status == 200)?;
        (reply.json()["output"]["out"]["proc_records"].as_u64()? >= input.facts.lines).then_some(())
    });
    Ok(Usage::of(&process))
}

struct Victoria {
    process: Process,
    address: String,
    http: Http,
    folder: TempDir,
}

impl Victoria {
    fn start(binary: &Path) -> Result<Victoria> {
        let folder = tempfile::tempdir()?;
        let address = free_address();
        let mut command = Command::new(binary);
        command.arg("-storageDataPath").arg(folder.path().join("data"));
        command.args(["-httpListenAddr", &address, "-retentionPeriod", "50y"]);
        let process = Process::spawn(&mut command, &folder.path().join("log"));
        wait_until("VictoriaLogs to listen", || TcpStream::connect(&address).is_ok());
        Ok(Victoria { process, http: Http::new(&format!("http://{address}")), address, folder })
    }

    fn post(&self, file: &Path) -> Result<()> {
        let mut lines = BufReader::new(File::open(file)?).lines().peekable();
        let mut body = Vec::new();
        let http = self.http.clone().header("content-type", "application/stream+json");
        while let Some(line) = lines.next() {
            serde_json::to_writer(&mut body, &json!({"_msg": line?}))?;
            body.push(b'\n');
            if body.len() >= REQUEST_BYTES || lines.peek().is_none() {
                let reply = http.send("POST", "/insert/jsonline", &body);
                ensure!(reply.status == 200, "VictoriaLogs refused lines: {}", reply.text());
                body.clear();
            }
        }
        Ok(())
    }

    fn ask(&self, logsql: &str) -> Result<(String, Duration)> {
        let start = Instant::now();
        let reply = self
            .http
            .get(&format!("/select/logsql/query?query={}", utf8_percent_encode(logsql, NON_ALPHANUMERIC)));
        ensure!(reply.status == 200, "VictoriaLogs refused {logsql}: {}", reply.text());
        Ok((reply.text(), start.elapsed()))
    }

    /// Waits until it has every line and has stopped merging, and prints what that took.
    fn finish(mut self, input: &Input, questions: &[Question<'_>], repeats: u16) -> Result<()> {
        let count = || {
            let row: serde_json::Value = serde_json::from_str(&self.ask("* | count() n").ok()?.0).ok()?;
            row["n"].as_str()?.parse::<u64>().ok()
        };
        let stored =
            wait_within(TIME_LIMIT, "every line", || count().filter(|&count| count >= input.facts.lines));
        ensure!(stored == input.facts.lines, "VictoriaLogs has {stored} of {} lines", input.facts.lines);
        wait_until_idle(&self.process);
        print_usage("VictoriaLogs", Usage::of(&self.process));
        for question in questions {
            let Some(logsql) = &question.logsql else { continue };
            let mut times = (0..repeats).map(|_| Ok(self.ask(logsql)?.1)).collect::<Result<Vec<_>>>()?;
            fact(question.what, Figure::millis(percentile(&mut times, 0.5)));
        }
        self.process.terminate();
        let disk_bytes = bytes_below(self.folder.path().join("data"));
        fact("Disk per raw byte", Figure::new(disk_bytes as f64 / input.facts.bytes as f64, ""));
        Ok(())
    }
}
