//! Clocks that step, and events whose own times are odd.

use logweir_tests::*;

use crate::rig::*;

const HOUR: i64 = 3600;

#[test]
fn the_clock_may_step_either_way_and_the_hour_may_turn() {
    let clock = Clock::new();
    let server = clock.serve(&Store::Embedded).started();
    let agent = Agent::new("web1", &server.invite()).env(Clock::KEY, &clock.env()).connected(&server);
    let mut rig = Rig::of(agent, server).collecting("app.log", "");
    rig.write(1);
    rig.check();
    let tail = rig.server.spawn("tail app -f", &rig.server.path("tail"));
    check_followed(&tail, &rig.lines);
    for (seconds, restart) in [
        (HOUR, false),
        (2 * HOUR, false),
        (-5 * HOUR, false),
        (-48 * HOUR, true),
        (72 * HOUR, false),
        (0, true),
    ] {
        // The step comes while these lines are on their way.
        rig.write(4000);
        clock.shift(seconds);
        if restart {
            rig.server.start();
        }
        rig.write(10);
        rig.check_unprompted();
    }
    check_followed(&tail, &rig.lines);
    assert_eq!(count(&rig.server, "app"), rig.lines.count);
}

#[test]
fn local_times_become_the_right_instants() {
    let server = Server::serve(&Store::Embedded);
    let agent = Agent::new("web1", &server.invite()).env("TZ", "America/New_York").connected(&server);
    let rig = Rig::of(agent, server);
    let cases: [(_, _, &[_]); 5] = [
        (
            "offset",
            "",
            &[(r#"::1 - - [10/Oct/2000:13:55:36 -0700] "GET / HTTP/1.0" 200 1"#, "2000-10-10T20:55:36")],
        ),
        ("agents-zone", "", &[("2024-07-01 12:00:00,000 INFO a", "2024-07-01T16:00:00")]),
        (
            "spring",
            "--timezone Europe/Paris",
            &[
                ("2024-03-31 01:59:00,000 INFO a", "2024-03-31T00:59:00"),
                ("2024-03-31 03:01:00,000 INFO b", "2024-03-31T01:01:00"),
            ],
        ),
        (
            "autumn",
            "",
            &[
                ("2024-11-03 01:50:00,000 INFO a", "2024-11-03T05:50:00"),
                ("2024-11-03 01:10:00,000 INFO b", "2024-11-03T06:10:00"),
                ("2024-11-03 02:10:00,000 INFO c", "2024-11-03T07:10:00"),
            ],
        ),
        (
            "new-year",
            "--year 2023 --timezone UTC",
            &[
                ("Dec 31 23:59:59 host cron[1]: a", "2023-12-31T23:59:59"),
                ("Jan  1 00:00:01 host cron[1]: b", "2024-01-01T00:00:01"),
            ],
        ),
    ];
    for (log, options, lines) in cases {
        lines.iter().for_each(|(line, _)| append(rig.agent.path(log), format!("{line}\n")));
        rig.add(log, log, options);
    }
    rig.settle();
    for (log, _, lines) in cases {
        let times = column(&rig.server.json(&format!("tail {log}")), "time");
        let times: Vec<&str> = times.iter().map(|time| &time[..19]).collect();
        assert_eq!(times, lines.iter().map(|(_, time)| *time).collect::<Vec<_>>(), "{log}");
    }
}

on_both_stores!(odd_times_are_kept_found_and_tailed_in_file_order);

fn odd_times_are_kept_found_and_tailed_in_file_order(store: &Store) {
    let rig = Rig::on(Server::serve(store)).collecting("app.log", "");
    let odd = ["2999-01-01", "1971-01-01", "2024-05-02", "1969-07-20", "2024-04-30"];
    let days = odd.into_iter().chain(std::iter::repeat_n("2024-05-01", 2500));
    let lines: Vec<String> =
        days.enumerate().map(|(at, day)| format!("time={day}T00:00:00Z n={at}\n")).collect();
    append(&rig.file, lines.concat());
    rig.settle();
    assert!(rig.server.run("tail app -n 3000") == lines.concat());
    // A time in the future or before 1970 gives way to the arrival.
    let by_time: Vec<&str> =
        [1, 4].into_iter().chain(5..lines.len()).chain([2, 0, 3]).map(|at| &*lines[at]).collect();
    assert!(rig.server.run("search app --limit 0 --oldest-first") == by_time.concat());
    assert_eq!(rig.server.run("search app --since 1970-06-01 --until 1972-01-01"), lines[1]);
    assert_eq!(rig.server.run("search app --since 1h"), lines[3].clone() + &lines[0]);
}
