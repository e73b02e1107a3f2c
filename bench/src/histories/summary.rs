//! The tables that sum up the verdicts.

use std::collections::BTreeMap;

use logweir_tests::Verdict;

use crate::report::{Figure, Target, cells, figures, heading, row};

/// A history may count in several rows.
pub fn print(verdicts: &[Verdict]) {
    let count = |what, target, holds: fn(&Verdict) -> bool| {
        row(what, Figure::new(verdicts.iter().filter(|verdict| holds(verdict)).count() as f64, ""), target);
    };
    let fact = |what, holds| count(what, Target::None, holds);
    let fault = |what, holds| count(what, Target::AtMost(0.0), holds);

    figures(&format!("Histories with the real logrotate: {}", verdicts.len()));
    fact("Exact, with no notice", Verdict::is_exact);
    fact("Lines lost, with a notice", Verdict::is_reported_loss);
    fault("Lines lost in silence", Verdict::is_silent_loss);
    fault("Lines lost that are still on disk", |verdict| !verdict.lost_but_readable.is_empty());
    fault("Lines repeated", |verdict| !verdict.lines.repeated.is_empty());
    fault("Lines out of order", |verdict| !verdict.lines.out_of_order.is_empty());
    fault("Lines damaged, or of another log", |verdict| !verdict.lines.damaged.is_empty());
    fact("Only headers differ: fewer stored", |verdict| {
        verdict.lines.is_exact() && verdict.has_fewer_headers()
    });
    fact("Only headers differ: more stored", |verdict| {
        verdict.lines.is_exact() && verdict.has_more_headers()
    });
    fact("A notice with no line lost; logrotate deleted a file", |verdict| {
        verdict.is_notice_without_loss() && verdict.generation_deleted
    });
    fact("A notice with no line lost; logrotate deleted nothing", |verdict| {
        verdict.is_notice_without_loss() && !verdict.generation_deleted
    });
    print_reasons(verdicts);
}

#[derive(Default)]
struct NoticeCounts {
    with_loss: u64,
    without_loss: u64,
}

fn print_reasons(verdicts: &[Verdict]) {
    let mut reasons = BTreeMap::<&str, NoticeCounts>::new();
    for verdict in verdicts {
        for reason in verdict.reasons() {
            let counts = reasons.entry(reason).or_default();
            if verdict.lines.lost.is_empty() {
                counts.without_loss += 1;
            } else {
                counts.with_loss += 1;
            }
        }
    }
    heading("Notices", &["Reason", "Where lines were lost", "Where none were"]);
    for (reason, counts) in reasons {
        cells(&[&reason, &counts.with_loss, &counts.without_loss]);
    }
}
