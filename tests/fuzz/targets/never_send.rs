//! never-send.txt, against a few known people.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use waxwing_archive::{Error, NameKind};
use waxwing_fuzz::{ANA, ANA_LID, Account, CHOIR, write_seeds};
use waxwing_policy::never_send::{Bars, Directory};

const COUNTRIES: [Option<&str>; 4] = [None, Some("US"), Some("GB"), Some("BR")];
const ANAS_ENTRIES: [&str; 4] = ["Ana Lee", "+1 202 555 0101", ANA_LID, "2025550101"];

static ACCOUNT: LazyLock<Account> = LazyLock::new(|| {
    let account = Account::create();
    let named = account.archive.write::<_, Error>(|tx| {
        tx.join(ANA, ANA_LID)?;
        let (ana, choir) = (tx.chat(ANA)?, tx.chat(CHOIR)?);
        tx.set_name(ana, NameKind::Saved, "Ana Lee")?;
        tx.set_name(choir, NameKind::Subject, "#1 Mum, Dad & us")
    });
    named.unwrap();
    account
});

// The first byte picks the country and Ana's entry, which goes on a line of its own at the first `%`.
fuzz_target!(init: write_seeds(SEEDS.map(|seed| (0, seed))), |input: &[u8]| {
    let [choice, bytes @ ..] = input else { return };
    let country = COUNTRIES[usize::from(choice & 3)];
    bars(bytes, country);

    let entry = ANAS_ENTRIES[usize::from(choice >> 2 & 3)];
    let text = String::from_utf8_lossy(bytes);
    let (before, after) = text.split_once('%').unwrap_or((&text, ""));
    let bars = bars(format!("{before}\n{entry}\n{after}").as_bytes(), country);
    let is_barred = bars.holds(&[ANA_LID.parse().unwrap()]);
    assert!(is_barred || bars.problem.is_some(), "other lines lifted a bar");
});

fn bars(file: &[u8], country: Option<&str>) -> Bars {
    Bars::of(&Ok(Some(file.to_vec())), country, |with_people| {
        let mut directory = Directory::default();
        let read = |db: &_| Ok::<_, Error>(directory.add_account("main", db, with_people)?);
        ACCOUNT.archive.read(read).unwrap();
        Ok(directory)
    })
}

const SEEDS: [&str; 5] = [
    "# a list\r\n+44 (0)7700 900-123 # the landlord%- “Ana Lee”\n#1 Mum, Dad & us",
    "sep=;\nName;Phone 1;Reason\n\"Lee, Ana\";07700 900123 (2);2026-01-31%",
    "Wer,Rufnummer\nSam,https://wa.me/447700900123%4.477009E+11",
    "| Notes | Number |\n|---|---|%2. 447700900123@c.us sam@example.com",
    "120363000000000001@g.us\t+55 11 95550 0123 Apt #B, 011 44 7700 900123",
];
