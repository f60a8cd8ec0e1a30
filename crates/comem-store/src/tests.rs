use std::{fs, ops::ControlFlow};

use super::*;

fn put(store: &Store, key: &[u8], value: Option<Vec<u8>>) {
    store.commit(Batch::from([(key.to_vec(), value)])).unwrap();
}

fn sizes(store: &Store, order: Order) -> Vec<usize> {
    let mut sizes = Vec::new();
    let mut visit = |_: &[u8], value: &[u8]| {
        sizes.push(value.len());
        ControlFlow::Continue(())
    };
    store.scan(b"a", b"z", order, &mut visit).unwrap();
    sizes
}

#[test]
fn values_of_any_size_survive_reopening_and_stay_out_of_unsynced_files() {
    let dir = tempfile::tempdir().unwrap();
    let large: Vec<u8> = (0..1 << 20).map(|at| (at % 251) as u8).collect();
    let store = Store::open(dir.path()).unwrap();
    put(&store, b"b", Some(large.clone()));
    put(&store, b"c", Some(Vec::new()));
    put(&store, b"d", Some(large.clone()));
    put(&store, b"d", Some(vec![1; 5000]));
    drop(store);

    let store = Store::open(dir.path()).unwrap();
    assert_eq!(store.get(b"b").unwrap(), Some(large));
    assert_eq!(sizes(&store, Order::Ascending), [1 << 20, 0, 5000]);
    assert_eq!(sizes(&store, Order::Descending), [5000, 0, 1 << 20]);
    assert_eq!(fs::read_dir(dir.path().join("blobs")).unwrap().count(), 0);

    [b"b", b"c", b"d"].into_iter().for_each(|key| put(&store, key, None));
    assert_eq!(
        store.with(|engine| Ok(engine.db.len())).unwrap(),
        1,
        "only the count of commits is left"
    );
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("format"), "2\n").unwrap();
    assert!(matches!(Store::open(dir.path()), Err(OpenError::Newer { found: 2, .. })));
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
}

#[test]
fn a_file_that_was_cut_short_is_not_taken_for_an_older_store() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    (0..50u8).for_each(|number| put(&store, &[b'k', number], Some(vec![number; 1000])));
    drop(store);
    fs::File::options().write(true).open(dir.path().join("db")).unwrap().set_len(20_000).unwrap();
    assert!(matches!(Store::open(dir.path()), Err(OpenError::Damaged { .. })));
}
