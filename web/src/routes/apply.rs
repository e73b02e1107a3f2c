//! Making the catalog match a list of logs, alerts and views.

use std::collections::BTreeMap;

use logweir_api::logs::{ApplyRequest, Changes};
use logweir_api::settings::NamedSettings;
use logweir_catalog::View;

use super::changes::{self, Step, differences};
use super::logs::{Named, named_settings};
use super::rules::RuleStep;
use super::saved;
use crate::access::Who;
use crate::call::Call;
use crate::error::{Error, Result};

struct Plan<'a> {
    rules: Vec<RuleStep<'a>>,
    logs: Vec<Step<'a>>,
}

/// Checks every log before anything is changed. Only the caller's own projects are pruned. A rule's logs follow their
/// rule, unless they are listed themselves.
fn plan<'a>(who: &Who, view: &'a View, listed: Vec<NamedSettings>, prune: bool) -> Result<Plan<'a>> {
    let (mut wanted, mut wanted_rules) = (BTreeMap::new(), BTreeMap::new());
    for named in listed {
        let repeated = match named_settings(who, named)? {
            Named::Log(name, settings) => wanted.insert(name.clone(), settings).map(|_| name.to_string()),
            Named::Rule(rule) => {
                wanted_rules.insert(rule.name.clone(), rule).map(|rule| rule.name.to_string())
            }
        };
        if let Some(name) = repeated {
            return Err(Error::invalid(format!("the log {name} is listed twice; keep one")));
        }
    }
    let mut rules = Vec::new();
    for old in who.rules(view) {
        match wanted_rules.remove(&old.name) {
            Some(new) if new.settings != old.settings => rules.push(RuleStep::change(old, new.settings)?),
            None if prune => rules.push(RuleStep::Remove { rule: old, purge: false }),
            _ => {}
        }
    }
    rules.extend(wanted_rules.into_values().map(RuleStep::Add));

    let mut logs = Vec::from_iter(rules.iter().flat_map(|rule| rule.of_logs(view)));
    logs.retain(|step| !wanted.contains_key(step.name()));
    for log in who.logs(view) {
        match wanted.remove(&log.name) {
            Some(new) if new != log.settings => {
                logs.push(Step::Change(log, differences(&log.settings, &new)))
            }
            None if prune && view.rule_of(log).is_none() => logs.push(Step::Remove { log, purge: false }),
            _ => {}
        }
    }
    logs.extend(wanted.into_iter().map(|(name, settings)| Step::Add(name, settings.into())));
    Ok(Plan { rules, logs })
}

pub fn apply(call: &Call, request: ApplyRequest) -> Result<Changes> {
    let view = call.app.catalog.fresh_view();
    let Plan { rules, logs: steps } = plan(call.who(), &view, request.logs, request.prune)?;
    let coming = Vec::from_iter(
        steps.iter().filter_map(|step| if let Step::Add(name, _) = step { Some(name.clone()) } else { None }),
    );
    let alerts = saved::plan(call, &view, request.alerts, request.prune, &coming)?;
    let views = saved::plan(call, &view, request.views, request.prune, &coming)?;
    let mut changes = Vec::from_iter(rules.iter().map(RuleStep::describe));
    if request.dry_run {
        changes.extend(changes::dry_run(call, &steps)?.changes);
    } else {
        // A new rule comes last, or a master might add a listed log of its first.
        let (new, others): (Vec<_>, Vec<_>) = rules.iter().partition(|rule| matches!(rule, RuleStep::Add(_)));
        others.iter().try_for_each(|rule| rule.make(call))?;
        changes.extend(changes::make(call, &steps)?.into_iter().map(|made| made.description));
        new.iter().try_for_each(|rule| rule.make(call))?;
    }
    let alerts = alerts.into_iter().map(|step| step.make(call, request.dry_run));
    for change in alerts.chain(views.into_iter().map(|step| step.make(call, request.dry_run))) {
        changes.push(change?);
    }
    Ok(Changes { changes })
}

#[cfg(test)]
mod tests {
    use logweir_model::Role;
    use serde_json::{Value, json};

    use super::*;
    use crate::samples::{view, who};

    fn changes(logs: Value, prune: bool) -> Result<Value> {
        let (view, logs) = (view(), serde_json::from_value(logs).unwrap());
        plan(&who(Role::Admin, &["shop"]), &view, logs, prune)?
            .logs
            .iter()
            .map(|step| Ok(json!(step.describe()?)))
            .collect()
    }

    #[test]
    fn only_differences_within_the_callers_projects_are_planned() {
        let mut same =
            json!({ "name": "shop/app", "paths": ["/var/log/shop/app"], "agents": { "name": "shop" } });
        assert_eq!(changes(json!([same]), false), Ok(json!([])));
        same["retain"] = "7d".into();
        let planned = json!([
            { "log": "shop/access", "action": "remove", "keys": [], "values": {} },
            { "log": "shop/app", "action": "change", "keys": ["retain"],
              "values": { "retain": { "old": "30d", "new": "7d" } } },
            { "log": "shop/new", "action": "add", "keys": ["format"],
              "values": { "format": { "old": null, "new": "access" } } },
        ]);
        assert_eq!(changes(json!([{ "name": "shop/new", "format": "access" }, same]), true), Ok(planned));
    }

    #[test]
    fn one_bad_log_stops_all_of_them() {
        let refusal = |log| changes(json!([{ "name": "shop/a" }, log]), false).unwrap_err().message;
        assert!(refusal(json!({ "name": "shop/a" })).contains("twice"));
        assert!(
            refusal(json!({ "name": "shop/b", "retian": "1d" })).starts_with("log shop/b: unknown setting")
        );
        assert!(refusal(json!({ "name": "shop/b", "mask": ["("] })).contains("bad --mask"));
        assert!(refusal(json!({ "name": "bank/b" })).contains("only of shop"));
        assert!(refusal(json!({})).contains("no `name`"));
    }
}
