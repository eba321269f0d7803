//! Word, PowerPoint, Excel and plain-text files, turned into pages.

#![no_main]

// The readers are private to `extract`, so their source is compiled in here.
#[path = "../../../control/extract/src/documents/mod.rs"]
mod documents;

use std::sync::LazyLock;
use std::{fs, panic};

use libfuzzer_sys::fuzz_target;
use tempfile::TempDir;
use waxwing_fuzz::{write_seeds, zip};

/// What the readers take from the root of their own crate.
type Answer = Result<Vec<String>, Failure>;

#[allow(dead_code)]
enum Failure {
    File(String),
}

impl Failure {
    fn damaged(cause: impl std::fmt::Display) -> Self {
        Self::File(cause.to_string())
    }
}

static DIRECTORY: LazyLock<TempDir> = LazyLock::new(waxwing_fuzz::directory);

fuzz_target!(init: start(), |input: &[u8]| {
    let (label, content) = match input {
        [0, text @ ..] => ("a.txt", text.into()),
        [1, files @ ..] => ("a.docx", zip(files)),
        [2, files @ ..] => ("a.pptx", zip(files)),
        [3, files @ ..] => ("a.xlsx", zip(files)),
        _ => return,
    };
    let path = DIRECTORY.path().join("file");
    fs::write(&path, &content).unwrap();
    let Ok(Ok(pages)) = panic::catch_unwind(|| documents::pages(&path, label)) else { return };
    assert!((1..=20 << 20).contains(&pages.iter().map(String::len).sum::<usize>()));
    if label == "a.txt" {
        let visible = |text: &str| text.replace(char::is_whitespace, "");
        assert!(pages.iter().all(|page| page.len() <= 4_000));
        assert_eq!(visible(&pages.concat()), visible(&encoding_rs::UTF_8.decode(&content).0));
    }
});

/// A panic in calamine is not ours to mend, and in the product costs only the worker process.
fn start() {
    let long = "Café 北 ".repeat(500);
    write_seeds(SEEDS.into_iter().chain([(0, long.as_str())]));
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("/calamine-")) {
            report(panic);
        }
    }));
}

const SEEDS: [(u8, &str); 4] = [
    (0, "\u{feff}Café 北\nsecond line"),
    (
        1,
        "word/document.xml\0<d><p><t>one</t><tab/><br type='page'/><noBreakHyphen/><cr/></p>\
         <lastRenderedPageBreak/><Fallback><t>old</t></Fallback><t>two &amp;</t></d>\
         \0word/header1.xml\0<p><t>top</t></p>",
    ),
    (
        2,
        "ppt/_rels/presentation.xml.rels\0<r><l Id='a' Target='s.xml'/><l Id='b' Target='/ppt/s.xml'/></r>\
         \0ppt/presentation.xml\0<p xmlns:r='r'><sldId r:id='a'/><sldId r:id='b'/></p>\
         \0ppt/s.xml\0<p><t>slide</t></p>",
    ),
    (
        3,
        "_rels/.rels\0<Relationships><Relationship Id='w' Target='xl/workbook.xml' \
         Type='http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument'/></Relationships>\
         \0xl/_rels/workbook.xml.rels\0<Relationships><Relationship Id='a' Target='worksheets/s.xml' \
         Type='http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet'/></Relationships>\
         \0xl/workbook.xml\0<workbook><sheets><sheet name='S' r:id='a'/></sheets></workbook>\
         \0xl/styles.xml\0<styleSheet><cellXfs><xf numFmtId='14'/></cellXfs></styleSheet>\
         \0xl/sharedStrings.xml\0<sst><si><t>word</t></si></sst>\
         \0xl/worksheets/s.xml\0<worksheet><sheetData><row r='1'><c r='A1' t='s'><v>0</v></c>\
         <c r='B1' s='0'><v>44647.5</v></c></row><row><c t='b'><v>1</v></c></row></sheetData></worksheet>",
    ),
];
