//! What every store does with the catalog.

use logweir_model::Layout;
use logweir_store::Store;

use crate::fixture::new_lane;

crate::on_both_stores! {
    a_record_changes_only_from_the_expected_value,
    records_are_listed_by_prefix,
    racing_writers_lose_no_change,
}

fn a_record_changes_only_from_the_expected_value(store: &Store, _: &[Layout]) {
    let key = new_lane().to_string();
    let check = |expected: Option<&str>, value: Option<&str>, changes: bool| {
        let (before, value) = (store.catalog.get(&key).unwrap(), value.map(str::as_bytes));
        assert_eq!(store.catalog.compare_and_put(&key, expected.map(str::as_bytes), value).unwrap(), changes);
        assert_eq!(
            store.catalog.get(&key).unwrap().as_deref(),
            if changes { value } else { before.as_deref() }
        );
    };
    check(None, None, true);
    check(Some("a"), Some("b"), false);
    check(None, Some("a"), true);
    check(None, Some("a"), false);
    check(Some("a"), Some("a"), true);
    check(Some("a"), Some("b"), true);
    check(Some("a"), None, false);
    check(Some("b"), None, true);
    check(Some("b"), Some("c"), false);
    check(None, Some("c"), true);
    assert_eq!(store.catalog.get("").unwrap(), None);
    assert_eq!(store.catalog.get(&"x".repeat(100_000)).unwrap(), None);
}

fn records_are_listed_by_prefix(store: &Store, _: &[Layout]) {
    let base = new_lane().to_string();
    for name in ["/b", "/é", "/", "0", "/a", "", "/gone"] {
        assert!(store.catalog.compare_and_put(&format!("{base}{name}"), None, Some(b"v")).unwrap());
    }
    assert!(store.catalog.compare_and_put(&format!("{base}/gone"), Some(b"v"), None).unwrap());
    let expected = ["/", "/a", "/b", "/é"].map(|name| (format!("{base}{name}"), b"v".to_vec()));
    assert_eq!(store.catalog.list(&format!("{base}/")).unwrap(), expected);
    assert_eq!(store.catalog.list(&format!("{base}/x")).unwrap(), []);
}

fn racing_writers_lose_no_change(store: &Store, _: &[Layout]) {
    let key = new_lane().to_string();
    let add_one = || loop {
        let before = store.catalog.get(&key).unwrap();
        let after = [before.as_ref().map_or(1, |count| count[0] + 1)];
        if store.catalog.compare_and_put(&key, before.as_deref(), Some(&after)).unwrap() {
            break;
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..10).for_each(|_| add_one()));
        }
    });
    assert_eq!(store.catalog.get(&key).unwrap(), Some(vec![40]));
}
