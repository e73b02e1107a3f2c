//! Noting what one version answers, and comparing another's answers with it.

use logweir_tests::Cli;
use serde_json::Value;

use crate::samples::SAMPLES;

#[derive(Default)]
pub struct Answers {
    answers: Vec<Answer>,
}

struct Answer {
    command: String,
    objects: Vec<Value>,
}

impl Answers {
    /// Of every way to read the samples, with positions and cursors that `cli` gives out.
    pub fn about_samples(cli: &Cli) -> Answers {
        let mut answers = Answers::default();
        for sample in &SAMPLES {
            let log = sample.log;
            let events = answers.note(cli, &format!("tail {log} -n 10000"));
            let middle = &events[events.len() / 3];
            answers.note(cli, &format!("show {} -C 2", text(middle, "position")));
            answers.note(cli, &format!("tail {log} {} --after {}", sample.query, text(middle, "cursor")));
            answers.note(cli, &format!("stats {log} {}", sample.report));
            for order in ["", "--oldest-first"] {
                let search = format!("search {log} {} {order} --limit 5", sample.query);
                let page = answers.note(cli, &search);
                answers.note(cli, &format!("{search} --after {}", text(&page[4], "cursor")));
            }
        }
        answers.note(cli, "search 'shop/*' --since 2024-05-01T10:19:00Z --until 2024-05-01T10:19:20Z");
        answers
    }

    /// Runs a command with `--json`, and keeps what it prints.
    #[track_caller]
    pub fn note(&mut self, cli: &Cli, command: &str) -> Vec<Value> {
        let objects = cli.json(command);
        assert!(!objects.is_empty(), "`{command}` gave nothing, so comparing it would show nothing");
        self.answers.push(Answer { command: command.into(), objects: objects.clone() });
        objects
    }

    #[track_caller]
    pub fn check(&self, cli: &Cli) {
        for Answer { command, objects } in &self.answers {
            assert_same(command, objects, &cli.json(command), &[]);
        }
    }
}

/// A later version may add keys to an object, and may spell its own cursors differently.
#[track_caller]
pub fn assert_same(what: &str, before: &[Value], after: &[Value], ignored_keys: &[&str]) {
    assert_eq!(before.len(), after.len(), "the number of objects from `{what}`");
    for (before, after) in before.iter().zip(after) {
        for (key, value) in before.as_object().unwrap() {
            let is_ignored = key == "cursor" || ignored_keys.contains(&key.as_str());
            assert!(is_ignored || after[key] == *value, "{key} from `{what}` changed:\n{before}\n{after}");
        }
    }
}

#[track_caller]
pub fn text<'a>(object: &'a Value, key: &str) -> &'a str {
    object[key].as_str().unwrap_or_else(|| panic!("there is no {key} in {object}"))
}
