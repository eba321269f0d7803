//! What other users of the machine can reach by default: nothing.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::cast::ready;

#[tokio::test]
async fn every_file_is_the_owners_alone() {
    let world = ready().await;
    let (mut paths, mut count) = (vec![world.home.root().to_owned()], 0);
    while let Some(path) = paths.pop() {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
        paths.extend(fs::read_dir(path).into_iter().flatten().map(|entry| entry.unwrap().path()));
        count += 1;
    }
    assert!(count > 7, "the sockets, the settings and the archive were all looked at");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn nothing_listens_on_tcp() {
    const LISTENING: &str = "0A";
    let world = ready().await;
    let descriptors = fs::read_dir(format!("/proc/{}/fd", world.pid())).unwrap();
    let open: Vec<_> =
        descriptors.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok()).collect();
    let tables = ["tcp", "tcp6"]
        .map(|table| fs::read_to_string(format!("/proc/net/{table}")).unwrap_or_default());
    let rows = tables
        .iter()
        .flat_map(|table| table.lines())
        .map(|row| row.split_whitespace().collect::<Vec<_>>());
    let own = rows.filter(|row| open.contains(&format!("socket:[{}]", row[9]).into()));
    let states: Vec<_> = own.map(|row| row[3]).collect();
    assert!(!states.is_empty(), "its connection to the simulator is in the table");
    assert!(!states.contains(&LISTENING));
}
