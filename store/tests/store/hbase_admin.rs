//! The HBase store as its operator sees it: the shell, the tables, and what is left in them.

use std::collections::HashSet;

use hbase_thrift::hbase::THbaseSyncClient;
use logweir_model::units::Span;
use logweir_model::{Layout, now_ms};
use logweir_store::hbase;

use crate::fixture::{Line, Sample, assert_fails, origin, plain_lines};
use crate::local::{EVENTS_TABLE, Local, PARTS_TABLE};

const MANUAL: &str = include_str!("../../../docs/hbase.md");

/// The manual's text is what the code prints, so the tests below run the manual's commands.
#[test]
fn the_manual_shows_the_real_commands() {
    let (log, since_ms) = (logweir_model::LogId(42), 1_798_221_600_000);
    let scan = hbase::scan_command("logweir", log, Span::days(30), &origin(2), "200", since_ms);
    for command in hbase::schema("logweir", &[], hbase::REGIONS_DEFAULT, hbase::COMPRESSION_DEFAULT)
        .lines()
        .chain([scan.as_str()])
    {
        assert!(MANUAL.contains(command), "docs/hbase.md lacks:\n{command}");
    }
}

#[test]
fn the_shell_reads_one_stream_from_a_time() {
    let Some(local) = Local::find() else { return };
    let mut lines = plain_lines(30);
    lines[20].key = "2000";
    let sample = Sample::new(Layout::Lines, lines, 10);
    let part = sample.store_all(&local.store());
    let scan =
        hbase::scan_command("store_test", part.lane.log, part.retain, &origin(0), "200", part.number + 5);
    let printed = local.shell(&scan);
    let values: Vec<&str> =
        printed.lines().filter_map(|line| Some(line.split_once("value=")?.1.trim())).collect();
    assert_eq!(values, [16, 18, 22, 24, 26, 28].map(|n| format!("GET /page word{n}x\\x0A")), "{printed}");
}

#[test]
fn the_printed_schema_passes_the_check_and_spreads_1000_streams() {
    let Some(local) = Local::find() else { return };
    let own = local.own_tables();
    let (address, prefix) = (&own.address, &own.address.prefix);
    let missing = hbase::check(address, &[]).unwrap();
    assert_eq!(missing.iter().filter(|report| report.to_string().contains("it is missing")).count(), 3);

    let faulty =
        format!("create '{prefix}_7d', {{NAME => 'l', TTL => 60}}, {{NAME => 'r', VERSIONS => 3}}, 'b'");
    // The second time, the tables exist.
    local.shell(&(hbase::schema(prefix, &[], 16, hbase::COMPRESSION_DEFAULT).repeat(2) + &faulty));
    let store = hbase::connect(address).unwrap();
    let lines = (0..3000).map(|n| Line { stream: n % 1000, key: "200", text: b"line\n".into() }).collect();
    let mut sample = Sample::new(Layout::Lines, lines, 1000);
    sample.empty.lane.log.0 = 1;
    sample.store_all(&store);

    let table = format!("{prefix}_30d");
    let regions = local.client().get_table_regions(table.clone().into()).unwrap().into_iter();
    let rows =
        regions.map(|region| local.rows(&table, "l", &region.start_key.unwrap(), &region.end_key.unwrap()));
    let counts: Vec<u64> = rows.map(|rows| rows.len() as u64).collect();
    assert_eq!((counts.len(), counts.iter().sum()), (16, 3000));
    assert!(counts.iter().all(|count| *count as f64 <= 1.5 * 3000.0 / 16.0), "{counts:?}");

    let reports = hbase::check(address, &[]).unwrap();
    println!("{}", reports[2]);
    assert!(
        reports[..3].iter().all(|report| report.problems.is_empty() && report.warnings.is_empty()),
        "{reports:?}"
    );
    assert_eq!(reports[2].sampled_rows, counts);
    let faulty = reports[3].to_string();
    for finding in
        ["problem: family l", "TTL of 60 s", "problem: family f", "more than one version", "too long"]
    {
        assert!(faulty.contains(finding), "{faulty}");
    }
    sample.empty.retain = Span::days(7);
    assert_fails(sample.advance(&store, &sample.empty, 1), "Incompatible", "would lose data early");

    let mut flood = Sample::new(Layout::Lines, plain_lines(2000), 1000);
    flood.empty.lane.log.0 = 2;
    flood.store_all(&store);
    assert!(hbase::check(address, &[]).unwrap()[2].warnings[0].contains("--layout blocks"));
}

#[test]
fn each_retention_has_a_table_whose_ttl_takes_the_data() {
    let Some(local) = Local::find() else { return };
    let store = local.store();
    let stored_hours_ago = |retain, hours: u64| {
        let mut sample = Sample::new(Layout::Lines, plain_lines(3), 10);
        sample.empty.retain = retain;
        sample.empty.number = now_ms() - hours * 3_600_000;
        sample.store_all(&store)
    };
    let (fresh, old) = (stored_hours_ago(Span(60_000), 25), stored_hours_ago(Span::days(1), 27));
    assert_eq!(store.events.read(&fresh, &[0]).unwrap().len(), 1);
    assert_fails(store.events.read(&old, &[0]), "Gone", "");
    assert!(store.events.keeps(&fresh, Span::days(1)) && !store.events.keeps(&fresh, Span::days(2)));
    let lasting = stored_hours_ago(Span::days(3650), 50_000);
    assert!(store.events.keeps(&lasting, Span::days(9000)));
    let found = store.events.lookup(&[&lasting, &fresh], Sample::term(1)).unwrap();
    assert_eq!(found, [[0], [0]]);
    [fresh, old, lasting].iter().for_each(|part| store.events.discard(part).unwrap());

    let reports = hbase::check(&local.address(), &[]).unwrap();
    let created = reports.iter().find(|report| report.table == "store_test_1d").unwrap();
    assert!(created.problems.is_empty() && created.warnings.len() == 1, "{created}");
    assert!(created.warnings[0].contains("not split"));
}

#[test]
fn the_yardstick_really_puts_its_rows() {
    let Some(local) = Local::find() else { return };
    let rows = || local.rows("store_test_1d", "l:00000000.0", b"", b"").into_iter().collect::<HashSet<_>>();
    let put =
        |count| hbase::bare_put_rate(&local.address(), Span::days(1), &[b"a\n", b"b\n"], count).unwrap();
    put(1);
    let before = rows();
    assert!(put(2500) > 0.0);
    assert_eq!(rows().difference(&before).count(), 2500);
}

#[test]
fn a_discard_leaves_no_row_behind() {
    let Some(local) = Local::find() else { return };
    let store = local.store();
    for layout in [Layout::Lines, Layout::Blocks] {
        let sample = Sample::new(layout, plain_lines(100), 2);
        let part = sample.store_all(&store);
        let scan = hbase::scan_command("", part.lane.log, part.retain, &origin(1), "200", 0);
        let stream = scan.split('\'').nth(7).unwrap();
        let count = || {
            let of_lane = |(table, family)| {
                local
                    .rows(table, family, b"", b"")
                    .iter()
                    .filter(|row| row.contains(&part.lane.to_string()))
                    .count()
            };
            let log = format!("{}_{}_", part.lane.log, part.lane.master);
            let summaries =
                local.rows(PARTS_TABLE, "p", b"", b"").iter().filter(|row| row.contains(&log)).count();
            let lines =
                local.rows(EVENTS_TABLE, "l", stream.as_bytes(), format!("{stream}~").as_bytes()).len();
            (lines, ["r", "b", "f"].map(|family| of_lane((EVENTS_TABLE, family))), summaries)
        };
        assert_eq!(
            count(),
            if layout == Layout::Lines { (50, [50, 0, 51], 1) } else { (0, [50, 50, 51], 1) }
        );
        store.events.discard(&part).unwrap();
        assert_eq!(count(), (0, [0; 3], 0));
    }
}
