//! Histories with the real logrotate that are hard to follow. [`History`] explains the notation.

use logweir_tests::*;

const GLOBS: [&str; 3] = ["app.log", "app.log*", "app*"];
const HEADERS: [Header; 2] = [Header::Csv, Header::Banner];

/// Every combination of the steps, directives and headers, under each glob.
fn combine(steps: &[&str], directives: &[impl AsRef<str>], headers: &[Header]) -> Vec<History> {
    let mut histories = Vec::new();
    for steps in steps {
        for directives in directives {
            for &header in headers {
                let history = History::new(steps, directives.as_ref()).header(header);
                histories.extend(GLOBS.map(|glob| history.clone().glob(glob)));
            }
        }
    }
    histories
}

fn with_each_compressor(directives: &str) -> [String; 4] {
    Compressor::ALL.map(|compressor| format!("{directives}, {}", compressor.directives()))
}

#[track_caller]
fn check(histories: &[History], pace: Pace, outage: Outage, is_expected: fn(&Verdict) -> bool) {
    let verdicts = Player::play(histories, pace, outage).verdicts();
    let failed = histories.iter().zip(verdicts).filter(|(_, verdict)| !is_expected(verdict));
    let failures = Vec::from_iter(failed.map(|(history, verdict)| format!("{history}\n    {verdict}\n")));
    assert!(
        failures.is_empty(),
        "{} of {} histories failed ({pace:?}, {outage:?}):\n{}",
        failures.len(),
        histories.len(),
        failures.concat()
    );
}

#[track_caller]
fn check_both_outages(histories: &[History], is_expected: fn(&Verdict) -> bool) {
    check(histories, Pace::Settled, Outage::Killed, is_expected);
    check(histories, Pace::Settled, Outage::Frozen, is_expected);
}

/// A killed agent cannot get the deleted lines. A frozen one may, through a file that it has open.
#[track_caller]
fn check_loss_is_reported(histories: &[History]) {
    check(histories, Pace::Settled, Outage::Killed, |verdict| {
        verdict.is_reported_loss() && verdict.keeps_the_promise()
    });
    check(histories, Pace::Settled, Outage::Frozen, Verdict::keeps_the_promise);
}

#[test]
fn copies_that_were_compressed_late_are_read_from_every_compressor() {
    let directives = with_each_compressor("copytruncate, delaycompress");
    let histories = combine(&["wR|wRwRw", "wRw|wRwRwR"], &directives, &[Header::None]);
    check_both_outages(&histories, Verdict::is_exact);
}

#[test]
fn a_file_last_seen_with_only_its_header_is_read_from_every_compressor() {
    let histories = combine(&["wRh|wRw", "wRh|wRwRw"], &with_each_compressor("create"), &HEADERS);
    check_both_outages(&histories, Verdict::is_exact);
}

#[test]
fn a_renamed_generation_that_aged_out_unread_leaves_a_notice_although_its_header_lives_on() {
    let steps = ["w|wRhRw", "wRh|wRwRw", "wRh|wRhRh"];
    let directives = ["create, rotate 1", "create, rotate 1, compress", "create, rotate 1, dateext"];
    check_loss_is_reported(&combine(&steps, &directives, &HEADERS));
}

#[test]
fn a_copy_that_aged_out_unread_leaves_a_notice() {
    let mut histories = combine(
        &["wR|wRwRw", "wR|wRwR"],
        &["copytruncate, rotate 1", "copytruncate, rotate 1, compress"],
        &Header::ALL,
    );
    histories.extend(combine(&["wR|wRwRwRw"], &["copytruncate, rotate 2"], &Header::ALL));
    check_loss_is_reported(&histories);
}

#[test]
fn generations_that_hold_only_a_banner_cause_no_repeats() {
    let directives = with_each_compressor("copytruncate, delaycompress");
    check_both_outages(&combine(&["hRhRw|R", "hRw|R"], &directives, &HEADERS), Verdict::is_exact);
}

/// The live file starts as it did before, so an agent may rightly be in doubt, and say so.
#[test]
fn lines_after_a_banner_are_read_from_the_copy() {
    let directives = ["copytruncate", "copytruncate, delaycompress", "copytruncate, compress"];
    let histories = combine(&["h|wRw", "h|wRwRw", "h|wRh"], &directives, &HEADERS);
    check_both_outages(&histories, |verdict| verdict.lines.is_exact());
}

#[test]
fn generations_numbered_before_the_extension_are_read_in_order() {
    let mut directives = with_each_compressor("extension .log, copytruncate, delaycompress").to_vec();
    directives.push("extension .log, create, compress, delaycompress".into());
    check_both_outages(
        &combine(&["wR|wRwRwRw", "w|RwRwRw"], &directives, &[Header::None]),
        Verdict::is_exact,
    );
}

#[test]
fn a_file_that_is_renamed_and_then_copied_is_read_once() {
    let directives = ["create, renamecopy", "create, renamecopy, compress"];
    let histories = combine(&["wRwRwRw", "wwRwwRw|wRwRw"], &directives, &[Header::None]);
    check(&histories, Pace::Racing, Outage::Killed, Verdict::is_exact);
    check(&histories, Pace::Settled, Outage::Frozen, Verdict::is_exact);
}

/// Side by side, histories take the inodes that others free. Alone, a log gets its own back for its next files.
#[test]
fn a_history_whose_files_reuse_its_own_inodes_is_read_once() {
    let histories = [
        History::new("hRhRw|R", "copytruncate, compress, delaycompress").header(Header::Banner),
        History::new("wRh|wRwRw", "create, compress").header(Header::Banner),
        History::new("wR|wRwRwRw", "extension .log, copytruncate, compress, delaycompress").glob("app*"),
    ];
    for history in histories {
        check(&[history], Pace::Settled, Outage::Killed, Verdict::is_exact);
    }
}

const NUMBERED_FROM_TWO: [&str; 4] = [
    "create, start 2",
    "copytruncate, start 2",
    "create, compress, start 2",
    "create, extension .log, start 2",
];

#[test]
fn an_olddir_beside_the_logs_folder_is_read_although_no_known_file_leads_to_it() {
    let schemes =
        ["create", "copytruncate"].map(|scheme| format!("{scheme}, compress, olddir ../old, createolddir"));
    let histories = combine(&["h|wRw", "h|wRwRR"], &schemes, &Header::ALL);
    check_both_outages(&histories, |verdict| verdict.lines.is_exact());
}

#[test]
fn numbers_that_start_at_two_give_no_notice_while_the_agent_runs() {
    let histories = combine(&["wRw", "wRwRwRw"], &NUMBERED_FROM_TWO, &[Header::None]);
    check(&histories, Pace::Settled, Outage::Killed, Verdict::is_exact);
}

#[test]
fn numbers_that_start_at_two_give_no_notice_after_an_outage() {
    let histories = combine(&["w|wRw", "wRw|wRw", "wRw|wRwRw"], &NUMBERED_FROM_TWO, &[Header::None]);
    check_both_outages(&histories, Verdict::is_exact);
}
