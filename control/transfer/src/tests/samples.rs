//! Exports from other parsers' test suites, which are not part of this repository.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use waxwing_api::{DateOrder, ImportRequest};

use super::{Account, seconds, zip};
use crate::Error;
use crate::record::is_notice;

type Resave = fn(&str) -> String;

const RESAVED: [(&str, Resave); 4] = [
    ("as it is", |text| text.into()),
    ("with CRLF", |text| text.replace("\r\n", "\n").replace('\n', "\r\n")),
    ("with a byte-order mark", |text| format!("\u{feff}{text}")),
    ("with blank lines", |text| format!("\n{}\n\n", text.replace('\n', "\n\n"))),
];

#[test]
fn every_sample_gives_its_expected_values_however_it_was_saved() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/exports");
    let Ok(expected) = fs::read_to_string(folder.join("expected.tsv")) else {
        let is_set = |name| std::env::var_os(name).is_some();
        assert!(!is_set("CI") || is_set("WAXWING_WITHOUT_SHARED"), "CI expects ../shared/exports");
        // Written past the test harness, which would swallow `eprintln!`.
        let skipped = b"SKIPPED: the sample exports are not in ../shared/exports\n";
        return std::io::Write::write_all(&mut std::io::stderr(), skipped).unwrap();
    };
    let rows: Vec<Vec<&str>> =
        expected.lines().skip(1).map(|row| row.split('\t').collect()).collect();
    assert!(!rows.is_empty());
    for row in rows {
        let [name, messages, senders, first, last, order, ..] = row[..] else { panic!("{row:?}") };
        for (how, resave) in RESAVED {
            let account = Account::new();
            let path = account.file(name, resaved(&folder.join(name), resave));
            let mut outcome = account.import_with(&path, ImportRequest::default());
            if order == "ambiguous" {
                assert!(matches!(outcome, Err(Error::AmbiguousDates { .. })), "{name} {how}");
                let day_first =
                    ImportRequest { date_order: DateOrder::Dmy.into(), ..<_>::default() };
                outcome = account.import_with(&path, day_first);
            }
            let summary = outcome.unwrap_or_else(|error| panic!("{name} {how}: {error}"));
            let mut written = account.messages();
            written.retain(|message| !is_notice(message.kind()));
            let names: HashSet<_> = written.iter().map(|message| &message.sender).collect();
            let times = [written.first(), written.last()]
                .map(|message| message.unwrap().time.unwrap().seconds);
            assert_eq!(
                (
                    written.len().to_string(),
                    names.len().to_string(),
                    times,
                    summary.date_order().as_str_name()
                ),
                (
                    messages.into(),
                    senders.into(),
                    [first, last].map(seconds),
                    &*format!("DATE_ORDER_{}", order.replace("ambiguous", "DMY"))
                ),
                "{name} {how}"
            );
            assert_eq!(
                (summary.messages, summary.skipped),
                (written.len() as u64, vec![]),
                "{name} {how}"
            );
        }
    }
}

fn resaved(path: &Path, resave: Resave) -> Vec<u8> {
    let Ok(mut original) = zip::ZipArchive::new(File::open(path).unwrap()) else {
        return resave(&fs::read_to_string(path).unwrap()).into();
    };
    let entry = |index| {
        let (mut entry, mut bytes) = (original.by_index(index).unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        let name = entry.name().unwrap().into_owned();
        let is_chat = name == "_chat.txt";
        (name, if is_chat { resave(str::from_utf8(&bytes).unwrap()).into() } else { bytes })
    };
    let count = zip::ZipArchive::new(File::open(path).unwrap()).unwrap().len();
    let entries: Vec<(String, Vec<u8>)> = (0..count).map(entry).collect();
    zip(&entries.iter().map(|(name, bytes)| (&**name, &**bytes)).collect::<Vec<_>>())
}
