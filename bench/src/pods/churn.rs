//! Making and deleting pod folders, laid out as the kubelet does.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Options;
use crate::measure::due;

pub const LINES_PER_POD: u64 = 3;
const PAUSE: Duration = Duration::from_millis(2);

pub fn pod_folder(pods: &Path, pod: u64) -> PathBuf {
    pods.join(format!("shop_job-{pod}_00000000-0000-4000-8000-{pod:012x}"))
}

/// In the CRI format.
pub fn line(pod: u64, number: u64) -> String {
    format!("2026-01-01T00:00:00.{number:09}Z stdout F job {pod} has done step {number}\n")
}

/// Returns when the last pod has been deleted.
pub fn run(pods: &Path, options: &Options) -> Result<()> {
    let start = Instant::now();
    let mut created = 0;
    let mut living = VecDeque::new();
    while created < options.pods || !living.is_empty() {
        std::thread::sleep(PAUSE);
        let due = due(start, options.rate).min(options.pods);
        for pod in created..due {
            let folder = pod_folder(pods, pod);
            fs::create_dir_all(folder.join("app"))?;
            let text = String::from_iter((0..LINES_PER_POD).map(|number| line(pod, number)));
            fs::write(folder.join("app/0.log"), text)?;
            living.push_back((folder, Instant::now() + options.lifetime.duration()));
        }
        created = due;
        while let Some((folder, _)) = living.pop_front_if(|(_, end)| *end <= Instant::now()) {
            fs::remove_dir_all(folder)?;
        }
    }
    Ok(())
}
