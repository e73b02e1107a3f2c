//! Files of kinds that were once misread, with the answers in `cases/expected.toml`.

use std::collections::BTreeMap;
use std::path::Path;

use logweir_parsers::preview;
use serde_json::{Value, json};

use crate::{options, time};

/// The start of 2027.
const NOW_MS: u64 = 1_798_761_600_000;

#[test]
fn each_case_gives_its_answers() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let cases: BTreeMap<String, Value> =
        toml::from_str(&std::fs::read_to_string(folder.join("expected.toml")).unwrap()).unwrap();
    assert_eq!(cases.len() + 1, folder.read_dir().unwrap().count());
    for (name, case) in cases {
        let with = options(json!({"log_format": case["args"][1]}));
        let text = std::fs::read(folder.join(&name)).unwrap();
        let mut events = preview(&text, &with, case["tz"].as_str().unwrap_or("UTC"), NOW_MS).unwrap().events;
        events.retain(|event| !event.fields.is_empty());
        let expected = case["events"].as_array().unwrap();
        assert_eq!(events.len(), expected.len(), "{name}");
        for (event, expected) in events.iter().zip(expected) {
            for (field, value) in expected.as_object().unwrap() {
                let found = if field == "time" {
                    json!(time(event))
                } else {
                    event.fields.get(field).cloned().unwrap_or(json!(false))
                };
                assert_eq!(&found, value, "{field} in {name}: {}", event.raw);
            }
        }
    }
}
