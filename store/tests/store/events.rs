//! What every store does with parts and runs.

use logweir_codec::filter;
use logweir_model::units::Span;
use logweir_model::{Lane, Layout, MasterId, Order};
use logweir_store::{Part, Store};

use crate::fixture::{Line, Sample, assert_fails, new_lane, plain_lines, read};

crate::on_both_stores! {
    random_commits_and_replays_store_each_line_once,
    large_runs_come_back_whole,
    any_choice_of_runs_is_read,
    an_older_commit_changes_nothing,
    parts_are_listed_by_lane_range_and_order,
    filters_and_the_index_find_their_runs,
    a_discarded_part_is_gone_and_its_neighbour_stays,
    a_rewrite_is_hidden_until_it_is_finished,
    a_rewrite_that_is_given_up_leaves_the_part,
}

fn random_commits_and_replays_store_each_line_once(store: &Store, layouts: &[Layout]) {
    // The last two differ only past the length of a row key's KEY.
    const KEYS: [&str; 5] = [
        "200",
        "a_b",
        "é'\n",
        "a-very-long-key-that-goes-past-the-cap-1",
        "a-very-long-key-that-goes-past-the-cap-2",
    ];
    for (seed, layout) in (0..6).zip(layouts.iter().cycle()) {
        println!("seed {seed}");
        let mut random = fastrand::Rng::with_seed(seed);
        let (count, streams) = (random.usize(1..1500), random.usize(1..6));
        let line = |_| Line {
            stream: random.usize(..streams),
            key: KEYS[random.usize(..KEYS.len())],
            text: (0..random.usize(1..60)).map(|_| random.u8(..)).collect(),
        };
        let sample = Sample::new(*layout, (0..count).map(line).collect(), random.usize(20..=1000));
        let mut history = vec![sample.empty.clone()];
        let mut stored = 0;
        while stored < count {
            stored = count.min(stored + random.usize(1..500));
            // After a crash the ingester may go on from any summary that it has seen.
            let before =
                &history[if random.bool() { history.len() - 1 } else { random.usize(..history.len()) }];
            let part = sample.advance(store, before, stored).unwrap();
            assert_eq!(sample.published(store).as_ref(), Some(&part));
            assert_eq!(part.stored_bytes > 0, part.runs_closed > 0);
            assert_eq!(part.open_bytes > 0, part.runs > part.runs_closed);
            sample.assert_stored(store, stored);
            history.push(part);
        }
    }
}

fn large_runs_come_back_whole(store: &Store, layouts: &[Layout]) {
    for layout in layouts {
        let mut random = fastrand::Rng::with_seed(1);
        let line = |_| {
            let mut text = vec![0; 512 << 10];
            random.fill(&mut text);
            Line { stream: 0, key: "-", text }
        };
        let sample = Sample::new(*layout, (0..9).map(line).collect(), 3);
        sample.store_all(store);
        sample.assert_stored(store, 9);
    }
}

fn any_choice_of_runs_is_read(store: &Store, layouts: &[Layout]) {
    for layout in layouts {
        let sample = Sample::new(*layout, plain_lines(12_000), 1000);
        let (part, all) = (sample.store_all(store), sample.runs(12_000));
        for runs in [&[][..], &[11], &[0, 2, 3, 7], &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11]] {
            let expected = runs.iter().map(|run| &all[*run as usize].run);
            assert!(read(store, &part, runs).unwrap().iter().eq(expected), "{runs:?}");
        }
    }
}

fn an_older_commit_changes_nothing(store: &Store, layouts: &[Layout]) {
    for layout in layouts {
        let sample = Sample::new(*layout, plain_lines(25), 10);
        for (newer, older) in [(7, 3), (10, 9), (14, 8), (25, 24)] {
            let part = sample.advance(store, &sample.empty, newer).unwrap();
            sample.advance(store, &sample.empty, older).unwrap();
            assert_eq!(sample.published(store), Some(part));
            sample.assert_stored(store, newer);
        }
    }
}

fn parts_are_listed_by_lane_range_and_order(store: &Store, layouts: &[Layout]) {
    let mut sample = Sample::new(layouts[0], plain_lines(1), 10);
    let (log, base) = (sample.empty.lane.log, sample.empty.number);
    let [low, high] = [0, u32::MAX].map(|master| Lane { log, master: MasterId(master) });
    for (lane, step) in [(high, 5), (low, 0), (low, 10), (low, 11), (low, 30)] {
        sample.empty.lane = lane;
        sample.empty.number = base + step;
        sample.store_all(store);
    }
    assert_eq!(store.events.lanes(log).unwrap(), [low.master, high.master]);
    assert_eq!(store.events.lanes(new_lane().log).unwrap(), []);
    let check = |numbers, order, limit, expected: &[u64]| {
        let parts = store.events.parts(low, numbers, order, limit).unwrap();
        assert_eq!(parts.iter().map(|part| part.number - base).collect::<Vec<_>>(), expected);
    };
    check(0..u64::MAX, Order::OldestFirst, usize::MAX, &[0, 10, 11, 30]);
    check(0..u64::MAX, Order::NewestFirst, 3, &[30, 11, 10]);
    check(base + 10..base + 30, Order::OldestFirst, 9, &[10, 11]);
    check(base + 10..base + 30, Order::NewestFirst, 9, &[11, 10]);
    check(base..base, Order::NewestFirst, 9, &[]);
    check(base + 30..base, Order::OldestFirst, 9, &[]);
    check(0..u64::MAX, Order::OldestFirst, 0, &[]);
}

fn filters_and_the_index_find_their_runs(store: &Store, layouts: &[Layout]) {
    let words = ["word5x", "word2405x", "page"].map(|word| filter::words_of(word, true, true)[0]);
    let mut parts = Vec::new();
    for layout in layouts {
        let sample = Sample::new(*layout, plain_lines(3000), 100);
        let open = sample.advance(store, &sample.empty, 2410).unwrap();
        let masks = store.events.probe(&open, &Vec::from_iter(0..25), &words).unwrap();
        assert!(
            masks[0] & 1 != 0 && masks[24] & 2 != 0 && masks.iter().all(|mask| mask & 4 != 0),
            "{masks:?}"
        );
        assert!(
            masks.iter().filter(|mask| **mask == 4).count() > 12,
            "the filters skip too little: {masks:?}"
        );
        parts.push(sample.advance(store, &open, 3000).unwrap());
    }
    parts.insert(0, Sample::new(layouts[0], plain_lines(200), 100).store_all(store));
    let parts: Vec<&Part> = parts.iter().collect();
    let check = |value, in_short: &[u32], in_long: &[u32]| {
        let found = store.events.lookup(&parts, Sample::term(value)).unwrap();
        assert_eq!(found, [vec![in_short], vec![in_long; layouts.len()]].concat());
    };
    check("105", &[1], &[1]);
    check("2999", &[], &[29]);
    check("KEY 200", &[0, 1], &Vec::from_iter(0..30));
    check("absent", &[], &[]);
}

fn a_discarded_part_is_gone_and_its_neighbour_stays(store: &Store, layouts: &[Layout]) {
    for layout in layouts {
        let (sample, mut next) =
            (Sample::new(*layout, plain_lines(90), 2), Sample::new(*layout, plain_lines(5), 2));
        next.empty.lane = sample.empty.lane;
        next.empty.number = sample.empty.number + 1000;
        let early = sample.advance(store, &sample.empty, 3).unwrap();
        let part = sample.advance(store, &early, 90).unwrap();
        next.store_all(store);
        for _ in 0..2 {
            store.events.discard(&early).unwrap();
            assert_eq!(sample.published(store), None);
            assert_fails(store.events.read(&part, &[44]), "Gone", "");
            assert_fails(store.events.descriptors(&part, &[0]), "Gone", "");
            assert_fails(store.events.probe(&part, &[0], &[]), "Gone", "");
            assert_fails(store.events.lookup(&[&part], 1), "Gone", "");
            next.assert_stored(store, 5);
        }
    }
}

fn a_rewrite_is_hidden_until_it_is_finished(store: &Store, layouts: &[Layout]) {
    for layout in layouts {
        let sample = Sample::new(*layout, plain_lines(30), 10);
        let old = sample.store_all(store);
        assert!(store.events.keeps(&old, Span::days(30)));
        let empty = Part { edition: u32::MAX, layout: layouts[0], ..sample.empty.clone() };
        let rewrite = Sample { empty, lines: plain_lines(20), run_lines: 7 };
        let half = rewrite.advance(store, &rewrite.empty, 14).unwrap();
        sample.assert_stored(store, 30);
        rewrite.advance(store, &half, 20).unwrap();
        assert_eq!(read(store, &old, &[2]).unwrap(), [sample.runs(30).remove(2).run]);
        sample.store_all(store);
        store.events.discard(&old).unwrap();
        rewrite.assert_stored(store, 20);
        assert_fails(store.events.read(&old, &[0]), "Gone", "");
    }
}

fn a_rewrite_that_is_given_up_leaves_the_part(store: &Store, layouts: &[Layout]) {
    for layout in layouts {
        let sample = Sample::new(*layout, plain_lines(30), 10);
        sample.store_all(store);
        let half = sample.advance(store, &Part { edition: 1, ..sample.empty.clone() }, 20).unwrap();
        store.events.discard(&half).unwrap();
        sample.assert_stored(store, 30);
        assert_fails(store.events.read(&half, &[0]), "Gone", "");
    }
}
