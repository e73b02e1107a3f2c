//! Following a mail from hop to hop.

use logweir_tests::*;
use serde_json::{Value, json};

use crate::rig::*;

on_both_stores!(
    #[ignore = "needs the public logs"]
    real_postfix_logs_give_whole_journeys,
    yaml_mails_are_found_by_sender_date_and_id
);

fn statuses(journey: &Value) -> Vec<String> {
    column(journey["recipients"].as_array().unwrap(), "status")
}

fn real_postfix_logs_give_whole_journeys(store: &Store) {
    let [filtered, reused] = ["mail/postfix-mail.log", "mail/postfix-queue-id-reuse.log"].map(public_log);
    let server = Server::serve(store);
    server.run(&format!("import filtered {filtered} --year 2021"));
    server.run(&format!("import reused {reused} --year 2021"));
    for selector in [
        "--id B741F3012026",
        "--id E83BB301202A",
        "--id B741F3012026 --since 2021-01-28T16:10:55Z --until 2021-01-28T16:10:56Z",
        "--message-id h-baff04daa932a154a3ea89b1743ffd66@h-f769f372ccd868a8db1d5.com --status bounced",
    ] {
        let journeys = server.json(&format!("mail filtered {selector}"));
        assert_eq!(journeys.len(), 1, "{selector}");
        assert_eq!(journeys[0]["ids"], json!(["B741F3012026", "E83BB301202A"]));
        assert_eq!(journeys[0]["from"], "h-a163e9c@h-ffeb17e38996c.com");
        assert_eq!(statuses(&journeys[0]), ["bounced"]);
    }
    assert_eq!(server.json("mail filtered --id B741F3012026 --status sent").len(), 0);
    assert_eq!(server.json("mail reused --id BABABABABA").len(), 2);
}

fn yaml_mails_are_found_by_sender_date_and_id(store: &Store) {
    let rig = Rig::on(Server::serve(store)).collecting("app.log", "--format mail-yaml");
    let document = |at: u32| {
        let (day, sender) = (1 + at / 100, at % 10);
        format!(
            "---\ndate: '201109{day:02}013059'\nmta: mx1\nmsg: accepted\nfromip: 192.0.2.1\nfrom: s{sender}@example.com\nrcpts:\n- a@example.com\n- b{at}@example.com\nuniq: id{at}\n"
        )
    };
    append(&rig.file, (0..2500).map(document).collect::<String>());
    rig.settle();
    let found = |selector: &str| rig.server.json(&format!("mail app {selector} --limit 0"));
    assert_eq!(found("--from s3@example.com --since 2011-09-02 --until 2011-09-04").len(), 20);
    assert_eq!(found("--since 2011-09-25").len(), 100);
    assert_eq!(column(&found("--to b1234@example.com"), "ids"), [r#"["id1234"]"#]);
    assert_eq!(
        column(found("--id id7")[0]["recipients"].as_array().unwrap(), "to"),
        ["a@example.com", "b7@example.com"]
    );
}
