//! The database file: opening it, refusing it, and the protocol state in it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use waxwing_archive::{Archive, Error};
use waxwing_store::{Batch, Space, Store, Value, Write};

use crate::fixture::*;

fn put(space: Space, key: &str) -> Write {
    Write::Put { space, key: key.into(), value: Value::new(key.into()) }
}

/// The directory of a closed archive that holds one message.
fn closed() -> tempfile::TempDir {
    Fixture::with([direct(ANA).says("A", 0, "hello")]).directory
}

#[test]
fn only_the_owner_can_open_its_files() {
    let directory = tempfile::tempdir().unwrap();
    let account = directory.path().join("account");
    let _open = Archive::open(&account).unwrap();
    for (name, mode) in [
        ("", 0o700),
        ("media", 0o700),
        ("archive.db", 0o600),
        ("archive.db-wal", 0o600),
        ("archive.db-shm", 0o600),
    ] {
        assert_eq!(
            fs::metadata(account.join(name)).unwrap().permissions().mode() & 0o777,
            mode,
            "{name}"
        );
    }
}

#[test]
fn a_newer_or_damaged_file_is_refused_untouched() {
    type Spoiler = fn(&mut Vec<u8>);
    let spoilers: [(Spoiler, &str); 5] = [
        (|file| file[63] = 99, "format 99"),
        (|file| file.clear(), "damaged"),
        (|file| file.truncate(file.len() / 2), "damaged"),
        (|file| file[..100].fill(b'x'), "damaged"),
        (|file| file[8192..20480].fill(0xff), "damaged"),
    ];
    for (spoil, complaint) in spoilers {
        let directory = closed();
        let path = directory.path().join("archive.db");
        let mut file = fs::read(&path).unwrap();
        spoil(&mut file);
        fs::write(&path, &file).unwrap();

        let error = Archive::open(directory.path()).err().expect("it opened").to_string();

        assert!(error.contains(complaint), "{error}");
        assert!(fs::read(&path).unwrap() == file);
    }
}

#[test]
fn another_tokenizers_index_is_rebuilt() {
    let fixture = Fixture::with([direct(ANA).says("A", 0, "hello")]);
    let outdate = "UPDATE setting SET value = 0 WHERE name = 'tokenizer'; INSERT INTO message_index (rowid, tokens) VALUES (5, 'stale')";
    fixture.write(|tx| Ok(tx.execute_batch(outdate)?));
    Archive::open(fixture.directory.path()).unwrap();
    assert_eq!((fixture.hits("hello"), fixture.hits("stale")), (1, 0));
}

#[test]
fn protocol_state_is_kept_by_space_and_scanned_by_prefix() {
    let archive = &Fixture::new().archive;
    let mut writes: Vec<_> =
        ["a.2", "a.é", "a.1", "a.gone", "b.1"].map(|key| put(Space::Session, key)).into();
    writes.extend([
        put(Space::Token, "a.3"),
        Write::Delete { space: Space::Session, key: "a.gone".into() },
        Write::Clear(Space::Token),
    ]);
    archive.commit(Batch { writes, events: Vec::new() }).unwrap();

    let keys: Vec<_> =
        archive.scan(Space::Session, "a.").unwrap().into_iter().map(|(key, _)| key).collect();
    assert_eq!(keys, ["a.1", "a.2", "a.é"]);
    assert_eq!(archive.get(Space::Session, "b.1").unwrap().unwrap().as_slice(), b"b.1");
    assert!(archive.get(Space::Token, "a.3").unwrap().is_none());
}

#[test]
fn on_a_full_disk_neither_keys_nor_messages_are_written_and_later_both_are() {
    let fixture = Fixture::new();
    let limit =
        |pages: u32| fixture.write(|tx| Ok(tx.pragma_update(None, "max_page_count", pages)?));
    let batch = || Batch {
        writes: vec![put(Space::Session, "a")],
        events: vec![direct(ANA).says("A", 0, &"long ".repeat(20_000))],
    };
    limit(1);
    assert_eq!(fixture.archive.commit(batch()).unwrap_err().0, Error::DiskFull.to_string());
    assert!(
        fixture.archive.get(Space::Session, "a").unwrap().is_none() && fixture.texts().is_empty()
    );

    limit(1 << 30);
    fixture.archive.commit(batch()).unwrap();
    assert_eq!(fixture.hits("long"), 1);
    fixture.assert_consistent();
}

#[test]
fn a_message_whose_rows_fail_is_kept_as_bytes_and_blocks_nothing() {
    let fixture = Fixture::new();
    let trap =
        "CREATE TRIGGER trap BEFORE INSERT ON detail BEGIN SELECT raise(ABORT, 'poison'); END";
    fixture.write(|tx| Ok(tx.execute_batch(trap)?));
    let ana = direct(ANA);
    fixture.commit([
        ana.says("A", 0, "before"),
        ana.sends("B", 1, poll("zugzwang", &["yes"])),
        history(
            conversation(ANA),
            [ana.past("D", -1, poll("quixotic", &["yes"])), ana.past("E", -2, text("earlier"))],
        ),
        ana.says("C", 2, "after"),
    ]);
    assert_eq!(fixture.texts(), ["earlier", "<Unsupported>", "before", "<Unsupported>", "after"]);
    assert!(fixture.on_disk("zugzwang") && fixture.on_disk("quixotic"));
    fixture.assert_consistent();
}

#[test]
fn a_restored_copy_has_the_messages_and_no_link() {
    let source = Fixture::with([direct(ANA).says("A", 0, "hello")]);
    source
        .archive
        .commit(Batch { writes: vec![put(Space::Device, "zugzwang")], events: Vec::new() })
        .unwrap();
    let Fixture { directory, .. } = source;
    let path = directory.path().join("archive.db");
    waxwing_archive::forget_link(&rusqlite::Connection::open(&path).unwrap()).unwrap();

    let restored = Fixture::new();
    restored.archive.replace_with(&path).unwrap();

    assert_eq!(restored.texts(), ["hello"]);
    assert!(!restored.on_disk("zugzwang"));
    assert_eq!(
        restored.select("SELECT value FROM setting WHERE name = 'unlinked_at'"),
        [NOW.to_string()]
    );
}

#[test]
fn a_healthy_archive_passes_its_check_after_searches_and_erasures() {
    let fixture =
        Fixture::with((0..99).map(|number| direct(ANA).says(&number.to_string(), 0, "hello")));
    fixture.commit([direct(BEN).says("B", 0, "hello"), direct(BEN).says("C", 0, "hello")]);
    assert_eq!(fixture.hits("hello"), 101);
    fixture.commit([direct(BEN).revokes(BEN, "B", 1)]);
    fixture.write(|tx| tx.chat(ANA).and_then(|chat| tx.erase_chat(chat)));
    fixture.archive.check().unwrap();
}

#[test]
fn a_message_that_trips_a_bug_is_kept_as_bytes_and_blocks_nothing() {
    let (directory, trips) = (tempfile::tempdir().unwrap(), Arc::new(AtomicI32::new(0)));
    let left = trips.clone();
    let clock = Arc::new(move || {
        assert!(left.fetch_sub(1, Ordering::Relaxed) <= 0, "a bug");
        NOW * 1_000_000
    });
    let archive = Archive::open_with_clock(directory.path(), clock).unwrap();
    // Once with the whole batch, and once by itself.
    trips.store(2, Ordering::Relaxed);
    let events = vec![direct(ANA).says("A", 0, "poison"), direct(ANA).says("B", 1, "behind it")];
    archive.commit(Batch { writes: Vec::new(), events }).unwrap();
    let texts = "SELECT group_concat(coalesce(text, 'unsupported'), ', ' ORDER BY id) FROM message";
    let texts = archive.read(|db| Ok::<String, Error>(db.query_row(texts, [], |row| row.get(0))?));
    assert_eq!(texts.unwrap(), "unsupported, behind it");
}

#[test]
fn only_so_many_messages_wait_for_the_index() {
    let fixture = Fixture::new();
    for number in 0..300 {
        fixture.commit_only([direct(ANA).says(&number.to_string(), number, "hello")]);
    }
    assert_eq!(fixture.select("SELECT count(*) FROM unindexed"), ["256"]);
    assert_eq!(fixture.hits("hello"), 300);
    fixture.assert_consistent();
}
