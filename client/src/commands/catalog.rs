//! The catalog as TOML: a table `[logs."NAME"]` for each log, holding the settings that are not defaults, and the same for
//! alerts and views. Channels hold secrets, and are not in it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use logweir_api::alerts;
use logweir_api::logs::{ApplyRequest, Log};
use logweir_api::saved::{self, Keys};
use logweir_api::settings::{NamedSettings, SettingMap};
use logweir_model::{Keyed, LogSettings};
use serde::{Deserialize, Serialize};

use crate::api::{Api, Call, Failure};

type Tables = BTreeMap<String, SettingMap>;

/// `logs` is required, so that an empty or wrong file given to `--prune` removes nothing.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Catalog {
    logs: Tables,
    #[serde(default, skip_serializing_if = "Tables::is_empty")]
    alerts: Tables,
    #[serde(default, skip_serializing_if = "Tables::is_empty")]
    views: Tables,
}

impl Catalog {
    fn of_logs(logs: &[Log]) -> Catalog {
        // A rule's log is left out unless it has settings of its own.
        let is_implied = |log: &&Log| {
            let rule = log.rule.as_ref().and_then(|name| logs.iter().rfind(|rule| rule.name == *name));
            rule.is_some_and(|Log { settings: of_rule, .. }| {
                let (paths, exclude) = (of_rule.paths.clone(), of_rule.exclude.clone());
                log.settings.exclude.len() == exclude.len()
                    && LogSettings { paths, exclude, from: of_rule.from, ..log.settings.clone() } == *of_rule
            })
        };
        Catalog {
            logs: logs
                .iter()
                .filter(|log| !is_implied(log))
                .map(|log| (log.name.clone(), log.settings.own_keys()))
                .collect(),
            ..Catalog::default()
        }
    }
}

pub fn export(api: &Api, logs: &[Log]) -> Result<String> {
    let mut catalog = Catalog::of_logs(logs);
    match api.ask(Call::to(&alerts::LIST)) {
        // An older server has neither.
        Err(error) if Failure::status_of(&error) == Some(404) => {}
        listed => {
            catalog.alerts.extend(
                listed?.reply.alerts.into_iter().map(|alert| (alert.name, alert.settings.own_keys())),
            );
            let views = api.ask(Call::to(&saved::LIST_VIEWS))?.reply.views;
            catalog.views.extend(views.into_iter().map(|view| (view.name, view.settings.own_keys())));
        }
    }
    Ok(toml::to_string(&catalog)?)
}

/// All that a file lists, as the API takes it.
pub fn from_toml(text: &str) -> Result<ApplyRequest> {
    let check = |(name, settings): (String, SettingMap)| {
        name.parse::<super::logs::Name>()?;
        LogSettings::default().with(&settings).with_context(|| format!("log {name}"))?;
        Ok(NamedSettings::new(&name, settings))
    };
    let Catalog { logs, alerts, views } = toml::from_str(text)?;
    Ok(ApplyRequest {
        logs: logs.into_iter().map(check).collect::<Result<_>>()?,
        alerts: alerts.into_iter().map(|(name, keys)| Keys::named(&name, keys)).collect(),
        views: views.into_iter().map(|(name, keys)| Keys::named(&name, keys)).collect(),
        dry_run: false,
        prune: false,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const GOLDEN: &str = r#"[logs.plain]

[logs."shop/access"]
paths = ["/var/log/*.log"]
year = 2020
mask = ['key=\S+']

[logs."shop/access".agents]
role = "web"
"#;

    #[test]
    fn a_catalog_leaves_out_defaults_and_reads_back() {
        let own = json!({
            "name": "shop/access", "paths": ["/var/log/*.log"], "agents": {"role": "web"}, "mask": ["key=\\S+"], "year": 2020,
        });
        let plain = json!({"name": "plain", "retain": "30d", "format": null, "drop": []});
        let log = |log: &serde_json::Value| Log {
            rule: None,
            name: log["name"].as_str().unwrap().into(),
            project: String::new(),
            id: "7".into(),
            settings: serde_json::from_value(log.clone()).unwrap(),
        };
        let to_toml = |logs: &[Log]| toml::to_string(&Catalog::of_logs(logs));
        assert_eq!(to_toml(&[log(&own), log(&plain)]).unwrap(), GOLDEN);
        for text in [GOLDEN.to_owned(), format!("\u{feff}{}", GOLDEN.replace('\n', "\r\n"))] {
            assert_eq!(json!(from_toml(&text).unwrap().logs), json!([{"name": "plain"}, own]));
        }
        assert!(from_toml(&to_toml(&[]).unwrap()).unwrap().logs.is_empty());
    }

    #[test]
    fn mistakes_are_named() {
        for (text, cause) in [
            ("", "missing field `logs`"),
            ("[log.a]", "unknown field `log`"),
            ("[logs.a]\nretian = '1d'", "log a: unknown setting \"retian\""),
            ("[logs.a]\nretain = 'soon'", "log a: bad retain"),
            ("[logs.'a b']", "cannot name a log"),
        ] {
            let error = format!("{:#}", from_toml(text).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }
}
