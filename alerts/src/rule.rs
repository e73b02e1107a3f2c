//! An alert's settings, checked, and the windows that they make.

use std::cmp::Ordering;
use std::ops::Range;

use logweir_api::reading::StatsRequest;
use logweir_model::units::Span;
use logweir_model::{AlertSettings, Invalid, Question};

use crate::Condition;

const SPAN_MIN: Span = Span(1000);
const SPAN_MAX: Span = Span::days(7);
/// A window is kept as about so many slices at most.
const SLICES_MAX: u64 = 120;

#[derive(Clone, Debug)]
pub struct Rule {
    pub request: StatsRequest,
    /// `None`: it fires on new patterns.
    pub condition: Option<Condition>,
    pub over_ms: u64,
    pub step_ms: u64,
    pub hold_ms: u64,
    /// Windows end this long after a multiple of the step, so that alerts are not all due at once.
    pub phase_ms: u64,
}

impl Rule {
    pub fn new(settings: &AlertSettings, id: u32) -> Result<Rule, Invalid> {
        let AlertSettings { question, over, when, new_patterns, holds_for, check_every, .. } = settings;
        for (flag, span) in
            [("--over", Some(over)), ("--check-every", Some(check_every)), ("--for", holds_for.as_ref())]
        {
            if let Some(span) = span.filter(|span| !(SPAN_MIN..=SPAN_MAX).contains(span)) {
                return Err(Invalid(format!("{flag} is {span}; give from {SPAN_MIN} to {SPAN_MAX}")));
            }
        }
        let request = StatsRequest::from(question);
        let is_plain =
            *question == Question { log: question.log.clone(), q: question.q.clone(), ..Question::default() };
        let condition = match (when.trim().is_empty(), new_patterns) {
            (false, false) => Some(Condition::parse(when, &request.figures())?),
            (true, true) if is_plain && holds_for.is_none() => None,
            (true, true) => {
                return Err(Invalid(
                    "--new-patterns takes no measures, --by or --for; leave them out".into(),
                ));
            }
            _ => return Err(Invalid("give either --when, such as 'count>20', or --new-patterns".into())),
        };
        // With a longer step, what arrives between two windows would never be looked at.
        let step_ms = check_every.0.min(over.0);
        let hold_ms = holds_for.map_or(0, |span| span.0);
        Ok(Rule { request, condition, over_ms: over.0, step_ms, hold_ms, phase_ms: u64::from(id) % step_ms })
    }

    /// Whether it fires on too little, not on too much.
    pub fn is_below(&self) -> bool {
        self.condition.as_ref().is_some_and(|condition| condition.is_below)
    }

    /// The field whose amounts the condition is about, if any.
    pub fn measured_field(&self) -> Option<&str> {
        let (prefix, field) = self.condition.as_ref()?.column.split_once('_')?;
        (prefix != "distinct").then_some(field)
    }

    /// Puts the worst first.
    pub fn order(&self, one: Option<f64>, other: Option<f64>) -> Ordering {
        let badness =
            |value: Option<f64>| value.map_or(f64::MIN, |value| if self.is_below() { -value } else { value });
        badness(other).total_cmp(&badness(one))
    }

    /// The end of the last window that is over by then.
    pub fn last_end(&self, ms: u64) -> u64 {
        ms - (ms - self.phase_ms) % self.step_ms
    }

    /// The window to judge after the one that ended at `judged_ms`, on the way to `last_ms`. One that has fallen far behind
    /// takes longer strides, which still leave no event out.
    pub fn next_end(&self, judged_ms: u64, last_ms: u64) -> u64 {
        let is_far_behind = last_ms - judged_ms > self.over_ms;
        let stride_ms = if is_far_behind { (self.over_ms / 4).max(self.step_ms) } else { self.step_ms };
        self.last_end(judged_ms + stride_ms).min(last_ms)
    }

    /// The window that ends there, in slices that the next window mostly shares.
    pub fn slices(&self, end_ms: u64) -> Vec<Range<u64>> {
        let len_ms = self.step_ms * self.over_ms.div_ceil(self.step_ms * SLICES_MAX);
        let mut slices = Vec::new();
        let mut start_ms = end_ms - self.over_ms;
        while start_ms < end_ms {
            let next_ms = end_ms.min(start_ms + len_ms - (start_ms - self.phase_ms) % len_ms);
            slices.push(start_ms..next_ms);
            start_ms = next_ms;
        }
        slices
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_make_up_the_window_and_windows_leave_nothing_out() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut span = || Span(1000 * 10_u64.pow(random.u32(0..4)) * random.u64(1..60));
            let settings = AlertSettings {
                over: span(),
                check_every: span(),
                when: "count>1".into(),
                ..Default::default()
            };
            let rule = Rule::new(&settings, random.u32(..)).unwrap();
            let last_ms = rule.last_end(1_700_000_000_000 + random.u64(..1 << 30));
            let slices = rule.slices(last_ms);
            assert!(
                slices.windows(2).all(|pair| pair[0].end == pair[1].start)
                    && slices.len() as u64 <= SLICES_MAX + 1
            );
            assert_eq!(slices[0].start..slices[slices.len() - 1].end, last_ms - rule.over_ms..last_ms);
            assert!(
                rule.slices(last_ms + rule.step_ms).iter().filter(|slice| !slices.contains(slice)).count()
                    <= 3
            );

            let judged_ms = last_ms - random.u64(1..10 * rule.over_ms);
            let next_ms = rule.next_end(judged_ms, last_ms);
            assert!(judged_ms < next_ms && next_ms <= last_ms && next_ms - rule.over_ms <= judged_ms);
        }
    }
}
