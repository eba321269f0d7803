//! Files as people write them, against a small directory.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const KNOWN: [(&str, &str); 9] = [
    ("12025550171@s.whatsapp.net 880171@lid", "Zora Quill"),
    ("12025550172@s.whatsapp.net 880172@lid", "Smith, John"),
    ("12025550173@s.whatsapp.net 880173@lid", "Mum"),
    ("12025550174@s.whatsapp.net 880174@lid", "Zoë Marsh"),
    ("1201@g.us", "Mum, Dad & us"),
    ("1202@g.us", "Flat #3"),
    ("1203@g.us", "#1 Fans"),
    ("1204@g.us", "Trip 2024 2025"),
    ("1205@g.us", "🎉"),
];

fn person(addresses: &str, name: Option<&str>) -> Person {
    let addresses = addresses.split(' ').map(str::to_owned).collect();
    Person { account: "main".into(), addresses, name: name.map(str::to_owned), ..Person::default() }
}

fn directory() -> Directory {
    let mut directory = Directory::default();
    KNOWN.iter().for_each(|(addresses, name)| directory.add(person(addresses, Some(name))));
    for (addresses, name) in [("880181@lid", "Zora"), ("880182@lid", "Quentin")] {
        directory.add(Person { self_chosen: vec![name.into()], ..person(addresses, None) });
    }
    directory
}

fn bars(file: impl AsRef<[u8]>, country: Option<&str>) -> Bars {
    Bars::of(&Ok(Some(file.as_ref().to_vec())), country, |_| Ok(directory()))
}

fn holds(bars: &Bars, address: &str) -> bool {
    bars.holds(&[address.parse().unwrap()])
}

/// The names of those known who are barred, each tried by their last address.
fn barred(file: &str) -> Vec<&'static str> {
    let bars = bars(file, None);
    assert_eq!((&bars.problem, &bars.unresolved[..]), (&None, &[][..]), "{file:?}");
    let is_barred = |addresses: &str| holds(&bars, addresses.rsplit(' ').next().unwrap());
    KNOWN.iter().filter(|(addresses, _)| is_barred(addresses)).map(|(_, name)| *name).collect()
}

#[test]
fn every_spelling_bars_that_number_and_no_other() {
    for file in [
        "+447700900123",
        "\u{feff}+44 7700 900123\r\n\r\n",
        "# Never write to these\n\n+44 (0)7700 900-123 # the landlord",
        "0044 7700 900123",
        "2. 07700 900123",
        "+44 7700 900123 (2)",
        "+44 7700 900123 - 2019",
        "07700 900123",
        "447700900123@s.whatsapp.net",
        "447700900123@c.us",
        "https://wa.me/447700900123",
        "name;number\r\"Sam\";\"+44 7700 900123\"\r",
        "Wer,Rufnummer privat\nSam,+447700900123",
        "Имя;Телефон\nSam;+447700900123",
        "First Name,Last Name,Phone 1 - Label,Phone 1 - Value\nSam,,Home,+447700900123",
        "Sam 07700 900123",
        "011 44 7700 900123",
        "#1 +447700900123",
        "+12025550100 Apt #B, +447700900123 # not +447700900124",
        "# list\u{2028}+447700900123",
        "+447700900123\n#+447700900124\n#447700900124\n# +447700900124",
        "| Name | Phone |\n|---|---|\n| Sam | +44 7700 900123 |",
        "1. Sam (flat 2): +44 7700 900123",
        "+447700900123 sam1990123@example.com 2026-01-31",
        "+12025550100 +447700900123",
        "\u{202a}+44\u{a0}7700\u{2011}900123\u{202c}",
        "＋４４７７００９００１２３",
    ] {
        for country in [None, Some("GB"), Some("US")] {
            let bars = bars(file, country);
            if country == Some("US") && file.contains("07700") {
                assert!(bars.problem.is_some(), "{file:?} is no American number");
                continue;
            }
            assert_eq!(bars.problem, None, "{file:?} {country:?}");
            assert!(holds(&bars, "447700900123@s.whatsapp.net"), "{file:?} {country:?}");
            assert!(!holds(&bars, "447700900124@s.whatsapp.net"), "{file:?} {country:?}");
        }
    }
}

#[test]
fn a_known_name_bars_whoever_has_it_whatever_is_in_it_or_around_it() {
    for (file, names) in [
        ("zoe  marsh", &["Zoë Marsh"][..]),
        ("- Zora Quill", &["Zora Quill"]),
        ("3) “Zora Quill” # moved away", &["Zora Quill"]),
        ("+12025550171 zora@example.com", &["Zora Quill"]),
        ("880171@lid", &["Zora Quill"]),
        ("202 555 0171", &["Zora Quill"]),
        ("\"Smith, John\"", &["Smith, John"]),
        ("Mum, Dad & us", &["Mum, Dad & us"]),
        ("Mum, Dad & us; Mum,,", &["Mum", "Mum, Dad & us"]),
        ("+12025550171, Mum", &["Zora Quill", "Mum"]),
        ("Flat #3 # noisy", &["Flat #3"]),
        ("#1 Fans", &["#1 Fans"]),
        ("#1 Fans # noisy", &["#1 Fans"]),
        ("#1 Fans, Zora Quill", &["Zora Quill", "#1 Fans"]),
        ("#2 Mum\n#3 is a rule", &["Mum"]),
        ("+12025550171\u{b}Mum", &["Zora Quill", "Mum"]),
        ("Trip 2024 2025", &["Trip 2024 2025"]),
        ("🎉", &["🎉"]),
        ("Name\tReason\nMum\tasked me not to", &["Mum"]),
        ("# Mum\n#Mum\n#+12025550171\n---\nPhone number", &[]),
    ] {
        assert_eq!(barred(file), names, "{file:?}");
    }
    assert!(holds(&bars("Quentin", None), "880182@lid"));
    assert!(holds(&bars("202-555-0171 (2)", None), "880171@lid"));
}

#[test]
fn a_twin_number_is_barred() {
    assert!(holds(&bars("+55 11 95550 0123", None), "551155500123@s.whatsapp.net"));
    assert!(holds(&bars("+55 11 5550 0123", None), "5511955500123@s.whatsapp.net"));
}

#[test]
fn any_other_entry_bars_everyone_and_is_named() {
    for entry in [
        "4.477009E+11",
        "Sam;4,477009E+11",
        "447700900123.0",
        "+1 202 555 017",
        "+44 7700 90012",
        "+44",
        "+12025550171, +44 770",
        "1209@g.us",
        "Zora Quil",
        "Zora",
        "Mum, Zora Quil",
        "Flat #4",
        "Do not write to these",
        "zora@example.com",
        "12345",
        "202 555 017",
        "202-555-071",
        "202 5555 0171",
        "Zora Quill - blocked 31 01 2026",
        "Zora Quil,,20260131",
        "Class of 2019-2020",
        "Zora Q (ex), do not contact",
    ] {
        let problem = bars(format!("# a list\n{entry}\nMum,+12025550173"), None).problem;
        let is_named =
            matches!(&problem, Some(Problem::Unknown { line: 2, text, .. }) if text == entry);
        assert!(is_named, "{entry:?}: {problem:?}");
    }
    assert!(bars("07700 9001233", Some("GB")).problem.is_some());
    let problem = bars("Zora Quil", None).problem.unwrap();
    assert!(problem.to_string().contains("\"Zora Quill\" (+12025550171)"), "{problem}");
    assert!(!problem.in_public().contains("Zora"));
    assert!(matches!(bars(b"\xff\x00\x80", None).problem, Some(Problem::Unreadable(_))));
}

#[test]
fn a_number_is_unresolved_until_its_lid_is_known() {
    let bars = bars("+12025550171\n+12025550199\n07700 900123", None);
    let unresolved = Vec::from_iter(bars.unresolved.iter().map(|it| (it.line, it.number.clone())));
    assert_eq!(unresolved, [(2, Some(Jid::pn("12025550199"))), (3, None)]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_stands_around_an_entry_it_is_barred_or_nothing_is_sent(
        entry in prop::sample::select(&["Zora Quill", "+1 202 555 0171", "880171@lid"][..]),
        before in "[-*a-c\"'(\\[ ,;|\t]{0,6}",
        after in "[a-c\"')\\] ,;|\t#]{0,6}",
    ) {
        let bars = bars(format!("{before} {entry} {after}"), None);
        prop_assert!(bars.problem.is_some() || holds(&bars, "880171@lid"));
    }
}
