//! Journeys.

use serde_json::{Value, json};

use crate::world::{World, public_log};

/// Each journey's ids, and then each recipient with its verdict.
fn sketches(world: &World, parameters: Value) -> Vec<String> {
    let sketch = |journey: &Value| {
        let ids = journey["ids"].as_array().unwrap().iter().map(|id| id.as_str().unwrap().to_owned());
        let verdict =
            |recipient: &Value| format!("{}:{}", recipient["to"], recipient["status"]).replace('"', "");
        ids.chain(journey["recipients"].as_array().unwrap().iter().map(verdict)).collect::<Vec<_>>().join(" ")
    };
    world.mail(parameters).all("journey").iter().map(sketch).collect()
}

#[test]
#[ignore = "needs the public logs"]
fn sent_to_a_filter_is_not_the_last_word() {
    let bytes = public_log("mail/postfix-mail.log");
    let world = World::with_file("mail", bytes);
    let expected = "B741F3012026 E83BB301202A h-291085e837e73@h-7db8006395b.com:bounced";
    for id in ["B741F3012026", "e83bb301202a"] {
        assert_eq!(sketches(&world, json!({ "id": id })), [expected]);
    }
    assert!(sketches(&world, json!({ "id": "B741F3012026", "status": "sent" })).is_empty());

    // Following ids through the index gives what reading everything does.
    let all = world.mail(json!({})).all("journey");
    for journey in all.iter().filter(|journey| journey["from"].is_string()).take(12) {
        let expected: Vec<_> = all.iter().filter(|other| other["from"] == journey["from"]).cloned().collect();
        let found = world.mail(json!({ "from": journey["from"] })).all("journey");
        assert!(
            found.iter().filter(|other| other["from"] == journey["from"]).eq(&expected),
            "{}",
            journey["from"]
        );
    }
    assert_eq!(world.mail(json!({ "since": "2000-01-01" })).all("journey"), all);
}

#[test]
#[ignore = "needs the public logs"]
fn a_reused_id_is_two_mails() {
    let bytes = public_log("mail/postfix-queue-id-reuse.log");
    let world = World::with_file("mail", bytes);
    let expected = [
        "DADADADADA BABABABABA h-4037cdee42da82c8d@h-526472e87.com:sent",
        "BABABABABA CACACACACACA h-629de2eeab377@h-05c3ae107.com:sent",
    ];
    assert_eq!(sketches(&world, json!({ "id": "BABABABABA" })), expected);
}

#[test]
fn journeys_cross_hosts_and_ranges_and_include_rejections() {
    let log = "\
Feb  1 10:00:00 in postfix/qmgr[1]: AAAA11: from=<a@x.test>, size=1, nrcpt=2 (queue active)
Feb  1 10:00:00 out postfix/qmgr[1]: AAAA11: from=<other@x.test>, size=1, nrcpt=1 (queue active)
Feb  1 10:00:01 in postfix/smtp[2]: AAAA11: to=<b@y.test>, relay=out[10.0.0.2]:25, status=sent (250 Ok: queued as BBBB22)
Feb  1 10:00:01 in postfix/smtp[2]: AAAA11: to=<c@z.test>, relay=none, status=deferred (timeout)
Feb  1 10:00:03 out postfix/qmgr[1]: BBBB22: from=<a@x.test>, size=1, nrcpt=1 (queue active)
Feb  1 10:00:04 out postfix/smtp[2]: BBBB22: to=<b@y.test>, relay=none, status=deferred (busy)
Feb  1 11:00:00 in postfix/smtpd[3]: NOQUEUE: reject: RCPT from h[10.0.0.9]: 550 5.1.1 no; from=<a@x.test> to=<d@y.test> proto=ESMTP
Feb  2 09:00:00 out postfix/smtp[2]: BBBB22: to=<b@y.test>, relay=y[10.0.0.3]:25, status=sent (250 fine)
Feb  2 09:00:00 out postfix/qmgr[1]: BBBB22: removed
Feb  6 10:00:00 in postfix/qmgr[1]: AAAA11: from=<a@x.test>, status=expired, returned to sender
Feb  6 10:00:00 in postfix/qmgr[1]: AAAA11: removed
";
    let world = World::with_file("mail", log);
    let (relayed, rejected) = ("AAAA11 BBBB22 c@z.test:expired b@y.test:sent", "d@y.test:rejected");
    assert_eq!(sketches(&world, json!({})), [relayed, "AAAA11", rejected]);
    assert_eq!(sketches(&world, json!({ "from": "<A@x.test>" })), [relayed, rejected]);
    assert_eq!(sketches(&world, json!({ "since": "2021-02-02", "until": "2021-02-03" })), [relayed]);
    assert_eq!(sketches(&world, json!({ "to": "b@y.test", "since": "2021-02-06" })), [relayed]);
    assert!(sketches(&world, json!({ "status": "deferred" })).is_empty());
    assert_eq!(world.mail(json!({ "limit": 2 })).end()["more"], true);

    assert_eq!(sketches(&world, json!({ "newest_first": true, "limit": 2 })), [rejected, "AAAA11"]);
    assert_eq!(sketches(&world, json!({ "from": "A Name <a@x.test>" })), [relayed, rejected]);
    assert_eq!(sketches(&world, json!({ "to": "@Z.test" })), [relayed]);
    assert!(sketches(&world, json!({ "to": "@test" })).is_empty());
    assert_eq!(sketches(&world, json!({ "id": "BBBB22:" })), [relayed]);
}

#[test]
fn yaml_mails_are_looked_up_without_a_scan() {
    let document = |index: u32| {
        let (day, sender) = (1 + index / 1000, if index % 4000 == 7 { 0 } else { 1 + index % 50 });
        format!(
            "---\ndate: '201109{day:02}013059'\nmta: mx1\nmsg: <same@x.test>\nfromip: 10.0.0.1\nfrom: s{sender}@x.test\n\
             rcpts:\n- a@y.test\n- r{index}@y.test\nuniq: U{index}\n"
        )
    };
    let world = World::with_file("mail-yaml", (0..6000).map(document).collect::<String>());
    for (parameters, journeys) in [
        (json!({ "id": "U2500" }), 1),
        (json!({ "from": "s0@x.test", "since": "2011-09-05" }), 1),
        (json!({ "since": "2011-09-02", "until": "2011-09-03" }), 1000),
    ] {
        let answer = world.mail(parameters.clone());
        assert_eq!(answer.all("journey").len(), journeys, "{parameters}");
        assert!(answer.explain("runs_read") <= 4, "{parameters}: {}", answer.end());
    }
    assert_eq!(sketches(&world, json!({ "to": "r5@y.test" })), ["U5 a@y.test:null r5@y.test:null"]);
    assert_eq!(
        world.stats(json!({ "by": "to", "top": 1 })).all("row"),
        [json!({ "to": "a@y.test", "count": 6000 })]
    );
}

#[test]
#[ignore = "needs the public logs"]
fn the_newest_of_many_journeys_are_the_last_of_all() {
    let files = ["mail/postfix-mail.log.1", "mail/postfix-mail.log"].map(public_log);
    let world = World::with_file("mail", files.concat());
    for key in ["from", "to"] {
        let all = sketches(&world, json!({ key: "h-f16@h-ffeb17e38996c.com", "limit": 0 }));
        let newest = json!({ key: "h-f16@h-ffeb17e38996c.com", "limit": 50, "newest_first": true });
        assert!(sketches(&world, newest).iter().eq(all.iter().rev().take(50)), "{key}");
        assert!(key == "from" || all.len() > 50, "{}", all.len());
    }
}
