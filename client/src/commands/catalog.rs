//! The catalog as TOML: a table `[logs."NAME"]` for each log, holding the settings that are not defaults.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use logweir_api::logs::Log;
use logweir_api::settings::{NamedSettings, SettingMap};
use logweir_model::{LogName, LogSettings};
use serde::{Deserialize, Serialize};

/// `logs` is required, so that an empty or wrong file given to `--prune` removes nothing.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Catalog {
    logs: BTreeMap<String, SettingMap>,
}

pub fn to_toml(logs: &[Log]) -> Result<String> {
    let defaults = LogSettings::default().to_map();
    let entry = |log: &Log| {
        let own = log.settings.to_map().into_iter().filter(|(key, value)| defaults[key] != *value);
        (log.name.clone(), own.collect())
    };
    Ok(toml::to_string(&Catalog { logs: logs.iter().map(entry).collect() })?)
}

/// The logs of a catalog, as the API takes them.
pub fn from_toml(text: &str) -> Result<Vec<NamedSettings>> {
    let check = |(name, settings): (String, SettingMap)| {
        name.parse::<LogName>()?;
        LogSettings::default().with(&settings).with_context(|| format!("log {name}"))?;
        Ok(NamedSettings::new(&name, settings))
    };
    toml::from_str::<Catalog>(text)?.logs.into_iter().map(check).collect()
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
            name: log["name"].as_str().unwrap().into(),
            project: String::new(),
            id: "7".into(),
            settings: serde_json::from_value(log.clone()).unwrap(),
        };
        assert_eq!(to_toml(&[log(&own), log(&plain)]).unwrap(), GOLDEN);
        for text in [GOLDEN.to_owned(), format!("\u{feff}{}", GOLDEN.replace('\n', "\r\n"))] {
            assert_eq!(json!(from_toml(&text).unwrap()), json!([{"name": "plain"}, own]));
        }
        assert!(from_toml(&to_toml(&[]).unwrap()).unwrap().is_empty());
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
