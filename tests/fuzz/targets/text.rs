//! Search queries against texts, and phone numbers and times as people type them.

#![no_main]

use jiff::Timestamp;
use jiff::tz::TimeZone;
use libfuzzer_sys::fuzz_target;
use waxwing_fuzz::{NOW, write_seeds};
use waxwing_text::{Need, Pattern, fold, index_terms, phone, time};

const COUNTRIES: [&str; 8] = ["", "US", "GB", "IT", "BR", "AR", "MX", "DE"];
const ZONES: [&str; 4] = ["UTC", "Europe/Berlin", "Pacific/Apia", "America/Sao_Paulo"];

// The low two bits of the first byte pick the parser, and the other bits its options.
fuzz_target!(init: write_seeds(seeds()), |input: &[u8]| {
    let [choice, bytes @ ..] = input else { return };
    let (options, text) = (usize::from(choice >> 2), &*String::from_utf8_lossy(bytes));
    let (first_line, rest) = text.split_once('\n').unwrap_or((text, ""));
    match choice & 3 {
        0 => search(first_line, rest, options),
        // A text that holds the query is far more likely to match.
        1 => search(first_line, &rest.replacen('\n', first_line, 1), options),
        2 => number(text, COUNTRIES[options % COUNTRIES.len()]),
        _ => moment(text, ZONES[options % ZONES.len()]),
    }
});

fn search(query: &str, text: &str, options: usize) {
    let Ok(pattern) = Pattern::parse(query, options & 1 != 0) else { return };
    let pattern = pattern.any_word(options & 2 != 0);
    // The longest decomposition, of U+FDFA, takes 33 bytes for 3.
    assert!(fold(text).len() <= 11 * text.len());
    let mut terms = String::new();
    index_terms(text, &mut terms);
    if pattern.matches(text) {
        assert!(meets(&pattern.need(), &terms), "the index would miss a match");
    }
    let snippet = pattern.snippet(text);
    assert!(text.contains(snippet.text.trim_matches('…')));
    assert!(snippet.highlights.iter().all(|place| snippet.text.get(place.clone()).is_some()));
    assert!(snippet.highlights.is_sorted_by(|one, next| one.end < next.start));
}

fn meets(need: &Need, terms: &str) -> bool {
    match need {
        Need::Term(term) => terms.split(' ').any(|held| held == term),
        Need::Prefix(prefix) => terms.split(' ').any(|held| held.starts_with(prefix)),
        Need::All(needs) => needs.iter().all(|need| meets(need, terms)),
        Need::Any(needs) => needs.iter().any(|need| meets(need, terms)),
    }
}

fn number(text: &str, country: &str) {
    let Ok(digits) = phone::parse(text, Some(country)) else { return };
    assert!((7..=15).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit()));
    assert_eq!(phone::parse(&phone::display(&digits), Some(country)), Ok(digits));
}

fn moment(text: &str, zone: &str) {
    let now = Timestamp::from_second(NOW).unwrap().to_zoned_datetime(TimeZone::get(zone).unwrap());
    if let Ok(moment) = time::parse(text, &now) {
        assert_eq!(time::parse(&moment.to_string(), &now), Ok(moment));
    }
}

fn seeds() -> Vec<(u8, String)> {
    let short = [
        (0, "cafe \"see you\" -june c++\nI'll *see* you at the Café, in C++"),
        (0, "+44 7700 900123\nring 0044 (0)7700-900.123 2 times"),
        (1, "图书 ข้าว 학교\n在\n馆 ｶﾞｽ 👍🏽 🇩🇪🇸🇪 مَرْحَبًا ٠١٢ שָׁלוֹם कुल Привет ﷺ ½ ﬁ e\u{301}\u{200d}"),
        (2, "tel:+1 (202) 555-0101"),
        (2, "+44 07700 900123"),
        (10, "07700 900123"),
        (3, "2026-12-01 18:30"),
        (3, "2026-12-01T18:30:00+01:00"),
        (7, "last friday at 6:30pm"),
        (7, "yesterday"),
        (7, "3mo 2w ago"),
    ];
    let mut seeds: Vec<_> = short.map(|(choice, text)| (choice, text.to_owned())).into();
    seeds.push((1, format!("Straße\n{}\n{}", "ä ".repeat(60), " o".repeat(90))));
    seeds
}
