//! The HBase store when requests go astray and HBase changes under it, and what its calls cost.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hbase_thrift::hbase::THbaseSyncClient;
use logweir_codec::filter;
use logweir_model::{Layout, Order};
use logweir_store::hbase::{self, Address};
use logweir_store::{Commit, Packing, Part, Store};

use crate::fixture::{Sample, assert_fails, new_lane, plain_lines, read};
use crate::local::{Local, wait_until};
use crate::proxy::{Fault, Proxy};

const LAYOUTS: [Layout; 2] = [Layout::Lines, Layout::Blocks];

fn proxied() -> Option<(Proxy, Store)> {
    let proxy = Proxy::before(Local::find()?.address());
    let store = hbase::connect(&proxy.address).unwrap();
    Some((proxy, store))
}

#[test]
fn a_lost_reply_stores_nothing_twice() {
    let Some((proxy, store)) = proxied() else { return };
    proxy.spoil_every_other("mutateRowsTs", Fault::LoseReply);
    for layout in LAYOUTS {
        let sample = Sample::new(layout, plain_lines(25), 10);
        let half = sample.advance(&store, &sample.empty, 15).unwrap();
        sample.advance(&store, &half, 25).unwrap();
        sample.assert_stored(&store, 25);
    }
    proxy.spoil_every_other("checkAndPut", Fault::LoseReply);
    proxy.take_calls();
    let key = new_lane().to_string();
    assert!(store.catalog.compare_and_put(&key, None, Some(b"1")).unwrap(), "the writer knows that it won");
    assert_eq!(proxy.take_calls().iter().filter(|call| call.method == "checkAndPut").count(), 2);
}

#[test]
fn a_put_applied_long_after_its_client_gave_up_never_wins() {
    let Some((proxy, store)) = proxied() else { return };
    for layout in LAYOUTS {
        let sample = Sample::new(layout, plain_lines(25), 10);
        // Holds a copy of every put of every version of the part.
        proxy.spoil_every_other("mutateRowsTs", Fault::Hold);
        let mut part = sample.empty.clone();
        for counts in [[3, 7], [9, 14], [21, 25]] {
            counts.iter().for_each(|count| part = sample.advance(&store, &part, *count).unwrap());
            assert!(proxy.deliver_held() >= 4);
            assert_eq!(sample.published(&store).as_ref(), Some(&part));
            sample.assert_stored(&store, counts[1]);
        }

        sample.store_all(&store);
        proxy.set_rule(|_| None);
        store.events.discard(&part).unwrap();
        assert!(proxy.deliver_held() >= 2);
        assert_eq!(sample.published(&store), None);
        assert_fails(store.events.read(&part, &[0]), "Gone", "");
    }

    let key = new_lane().to_string();
    proxy.set_rule(|request| (request.method == "checkAndPut").then_some(Fault::Hold));
    assert_fails(store.catalog.compare_and_put(&key, None, Some(b"late")), "Unavailable", "broke");
    proxy.set_rule(|_| None);
    assert!(store.catalog.compare_and_put(&key, None, Some(b"new")).unwrap());
    assert!(store.catalog.compare_and_put(&key, Some(b"new"), None).unwrap());
    assert!(proxy.deliver_held() > 0);
    assert_eq!(store.catalog.get(&key).unwrap(), None);
}

#[test]
fn a_commit_that_fails_shows_nothing_and_can_be_repeated() {
    let Some((proxy, store)) = proxied() else { return };
    let sample = Sample::new(Layout::Lines, plain_lines(25), 10);
    let part = sample.advance(&store, &sample.empty, 4).unwrap();
    proxy.set_rule(|request| request.mentions("word8x").then_some(Fault::Hold));
    assert_fails(sample.advance(&store, &part, 15), "Unavailable", "broke");
    sample.assert_stored(&store, 4);
    proxy.set_rule(|_| None);
    sample.advance(&store, &part, 17).unwrap();
    sample.assert_stored(&store, 17);
}

#[test]
fn a_scan_resumes_and_closes_every_scanner() {
    let Some((proxy, store)) = proxied() else { return };
    let sample = Sample::new(Layout::Blocks, plain_lines(1), 1);
    let (part, direct) = (sample.store_all(&store), Local::find().unwrap().store());
    // More than a page.
    let numbers = part.number - 1001..part.number + 1;
    std::thread::scope(|scope| {
        for numbers in Vec::from_iter(numbers.clone()).chunks(128).map(Vec::from) {
            scope.spawn(|| {
                for number in numbers {
                    let summary = Commit { runs: &[], index: None, publish: true };
                    direct.events.commit(&mut Part { number, ..part.clone() }, summary).unwrap();
                }
            });
        }
    });
    proxy.take_calls();
    proxy.spoil_every_other("scannerGetList", Fault::LoseReply);
    let list =
        |order| store.events.parts(sample.empty.lane, 0..u64::MAX, order, usize::MAX).unwrap().into_iter();
    assert!(list(Order::OldestFirst).map(|part| part.number).eq(numbers.clone()));
    assert!(list(Order::NewestFirst).map(|part| part.number).eq(numbers.rev()));
    let calls = proxy.take_calls();
    let count = |method| calls.iter().filter(|call| call.method == method).count();
    assert_eq!((count("scannerOpenWithScan"), count("scannerClose")), (8, 8));
}

#[test]
fn a_reply_past_the_bound_is_asked_for_in_halves() {
    let Some((proxy, store)) = proxied() else { return };
    let mut lines = plain_lines(5);
    lines.iter_mut().for_each(|line| line.text = (0..512 << 10).map(|_| fastrand::u8(..)).collect());
    let part = Sample::new(Layout::Blocks, lines, 5).store_all(&store);
    proxy.take_calls();
    assert_eq!(store.events.read(&part, &[0; 16]).unwrap().len(), 16);
    assert_eq!(proxy.take_calls().len(), 3);
    store.events.discard(&part).unwrap();
}

#[test]
fn a_growing_run_sends_each_line_once() {
    let Some((proxy, store)) = proxied() else { return };
    let sample = Sample::new(Layout::Lines, plain_lines(14), 10);
    (1..=14).fold(sample.empty.clone(), |part, count| sample.advance(&store, &part, count).unwrap());
    let calls = proxy.take_calls();
    for line in 0..14 {
        assert_eq!(
            calls.iter().filter(|call| call.mentions(&format!("word{line}x"))).count(),
            1,
            "line {line}"
        );
    }
}

#[test]
fn reads_take_as_many_round_trips_at_ten_times_the_data() {
    let Some((proxy, store)) = proxied() else { return };
    let round_trips = |layout, scale: usize| {
        let mut sample = Sample::new(layout, plain_lines(scale * 200), 100);
        let mut parts = Vec::new();
        for _ in 0..scale {
            sample.empty.number += 1000;
            parts.push(sample.store_all(&store));
        }
        let (events, lane, before) = (&store.events, sample.empty.lane, hbase::round_trips());
        proxy.take_calls();
        events.lanes(lane.log).unwrap();
        let newest = events.parts(lane, 0..u64::MAX, Order::NewestFirst, 99).unwrap().remove(0);
        let runs = Vec::from_iter(0..newest.runs);
        events.descriptors(&newest, &runs).unwrap();
        events.probe(&newest, &runs, &filter::words_of("page", true, true)).unwrap();
        events.lookup(&Vec::from_iter(&parts), Sample::term(7)).unwrap();
        read(&store, &newest, &[newest.runs - 1]).unwrap();
        let count = proxy.take_calls().len();
        // Other tests count too.
        assert!(hbase::round_trips() - before >= count as u64);
        count
    };
    for (layout, expected) in [(Layout::Lines, 9), (Layout::Blocks, 8)] {
        assert_eq!([round_trips(layout, 1), round_trips(layout, 10)], [expected; 2]);
    }
}

#[test]
fn a_killed_gateway_is_passed_over() {
    let Some(local) = Local::find() else { return };
    let victim = local.gateway("");
    let alone = hbase::connect(&victim.address).unwrap();
    let gateways = [victim.address.gateways.clone(), local.address().gateways].concat();
    let store = hbase::connect(&Address { gateways, ..local.address() }).unwrap();
    let sample = Sample::new(Layout::Lines, plain_lines(6000), 1000);
    let part = sample.advance(&store, &sample.empty, 1500).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| drop(victim));
        (4..=12).fold(part, |part, step| sample.advance(&store, &part, step * 500).unwrap());
    });
    sample.assert_stored(&store, 6000);
    assert_fails(alone.catalog.get("any"), "Unavailable", "gateway");
}

#[test]
fn a_table_may_be_disabled_split_moved_and_dropped() {
    let Some(local) = Local::find() else { return };
    let own = local.own_tables();
    let table = format!("{}_30d", own.address.prefix);
    let store = hbase::connect(&own.address).unwrap();
    let hasty = hbase::open_lazily(&Address { timeout: Duration::from_secs(2), ..own.address.clone() });

    let sample = Sample::new(Layout::Lines, plain_lines(25), 10);
    let part = sample.advance(&store, &sample.empty, 5).unwrap();
    local.client().disable_table(table.clone().into()).unwrap();
    assert_fails(sample.advance(&hasty, &part, 8), "Unavailable", "enable");
    assert!(hbase::check(&own.address, &[]).unwrap()[2].problems[0].contains("disabled"));
    local.client().enable_table(table.clone().into()).unwrap();
    sample.advance(&store, &part, 25).unwrap();
    sample.assert_stored(&store, 25);

    let done = AtomicBool::new(false);
    let load = || {
        let mut samples = Vec::new();
        while !done.load(Ordering::Relaxed) {
            let sample = Sample::new(Layout::Lines, plain_lines(250), 100);
            sample.store_all(&store);
            sample.assert_stored(&store, 250);
            samples.push(sample);
            std::thread::sleep(Duration::from_millis(200));
        }
        samples
    };
    // With one region server, a region that is moved is closed and opened again in the same place.
    let commands = format!(
        "admin = @shell.hbase.admin.instance_variable_get(:@admin)\n\
         region = admin.getRegions(org.apache.hadoop.hbase.TableName.valueOf('{table}'))[0].getEncodedName\n\
         admin.getRegionServers.size > 1 ? move(region) : (unassign(region); assign(region))\n\
         split '{table}', '80'"
    );
    let samples = std::thread::scope(|scope| {
        let load = scope.spawn(load);
        let change = scope.spawn(|| {
            local.shell(&commands);
            wait_until("it is split", || hbase::check(&own.address, &[]).unwrap()[2].regions > 1);
        });
        let changed = change.join();
        done.store(true, Ordering::Relaxed);
        changed.and(load.join()).unwrap()
    });
    samples.iter().for_each(|sample| sample.assert_stored(&store, 250));

    local.client().disable_table(table.clone().into()).unwrap();
    local.client().delete_table(table.into()).unwrap();
    let sample = Sample::new(Layout::Lines, plain_lines(5), 10);
    wait_until("the table is created again", || sample.advance(&hasty, &sample.empty, 5).is_ok());
    sample.assert_stored(&store, 5);
}

#[test]
fn large_runs_beat_the_small_ones_that_a_part_was_begun_with() {
    let Some((proxy, store)) = proxied() else { return };
    let small = Sample::new(Layout::Blocks, plain_lines(3000), 1000);
    // Its runs land, and its summary does not.
    proxy.set_rule(|request| request.mentions("spool_offset").then_some(Fault::Hold));
    assert_fails(small.advance(&store, &small.empty, 2500), "Unavailable", "broke");
    proxy.set_rule(|_| None);

    let large = Sample {
        empty: Part { packing: Packing::Columns, ..small.empty },
        run_lines: 2800,
        lines: small.lines,
    };
    let mut part = large.empty.clone();
    for count in [1, 1500, 2900, 3000] {
        part = large.advance(&store, &part, count).unwrap();
        large.assert_stored(&store, count);
    }
    store.events.discard(&part).unwrap();
    assert_fails(store.events.read(&part, &[0]), "Gone", "");
}
