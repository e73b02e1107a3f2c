//! What became of each pod's file.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::churn::{LINES_PER_POD, line, pod_folder};

/// Each file counts in the first of `stored`, `named`, `covered_by_glob` and `unaccounted` that fits it.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Account {
    pub stored: u64,
    pub named: u64,
    pub covered_by_glob: u64,
    pub unaccounted: u64,
    pub stored_and_named: u64,
    pub repeated_lines: u64,
    /// Stored text that was never written as a line.
    pub damaged_lines: u64,
}

impl Account {
    /// `notices` has the `file` of each gap notice. One names a pod if it is the pod's folder or lies in it.
    pub fn of(pod_count: u64, pods: &Path, glob: &str, stored: &str, notices: &[&str]) -> Account {
        let mut copies = HashMap::<&str, u64>::new();
        for line in stored.split_inclusive('\n') {
            *copies.entry(line).or_default() += 1;
        }
        let named: HashSet<&Path> = notices.iter().flat_map(|file| Path::new(file).ancestors()).collect();
        let is_glob_named = notices.contains(&glob);
        let mut account = Account::default();
        for pod in 0..pod_count {
            let mut is_stored = true;
            for number in 0..LINES_PER_POD {
                match copies.remove(line(pod, number).as_str()) {
                    Some(count) => account.repeated_lines += count - 1,
                    None => is_stored = false,
                }
            }
            let is_named = named.contains(pod_folder(pods, pod).as_path());
            if is_stored {
                account.stored += 1;
                account.stored_and_named += u64::from(is_named);
            } else if is_named {
                account.named += 1;
            } else if is_glob_named {
                account.covered_by_glob += 1;
            } else {
                account.unaccounted += 1;
            }
        }
        account.damaged_lines = copies.values().sum();
        account
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_needs_all_its_lines_or_a_notice() {
        let pods = Path::new("/pods");
        let glob = "/pods/*/*/*.log";
        // Pod 0 is whole, with a repeat. Pods 1 and 2 are named. Pod 3 has only its first line.
        let stored = [line(0, 0), line(0, 1), line(0, 2), line(0, 2), line(3, 0), "torn\n".into()].concat();
        let file = pod_folder(pods, 1).join("app/0.log").display().to_string();
        let folder = pod_folder(pods, 2).display().to_string();
        let common =
            Account { stored: 1, named: 2, repeated_lines: 1, damaged_lines: 1, ..Account::default() };
        assert_eq!(
            Account::of(4, pods, glob, &stored, &[&file, &folder]),
            Account { unaccounted: 1, ..common }
        );
        assert_eq!(
            Account::of(4, pods, glob, &stored, &[&file, &folder, glob]),
            Account { covered_by_glob: 1, ..common }
        );
    }
}
