//! Cuts the part of a text that shows why it was found.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::fold;

/// In graphemes.
const LENGTH: usize = 160;
const LEAD_IN: usize = 40;

#[derive(Debug, PartialEq, Eq)]
pub struct Snippet {
    pub text: String,
    /// Bytes of `text`, in order and apart.
    pub highlights: Vec<Range<usize>>,
}

impl Snippet {
    /// `find` is given the folded text and returns places in that.
    pub(crate) fn cut(text: &str, find: impl FnOnce(&str) -> Vec<Range<usize>>) -> Self {
        let folded = fold(text);
        let mut places = find(&folded);
        places.sort_by_key(|place| place.start);
        if !text.is_ascii() {
            unfold(text, &folded, &mut places);
        }
        let first = places.first().map_or(0, |place| place.start);
        let window = window(text, first);
        let lead = if window.start > 0 { "…" } else { "" };
        let trail = if window.end < text.len() { "…" } else { "" };

        let mut highlights: Vec<Range<usize>> = Vec::new();
        for place in places.into_iter().filter(|place| place.start < window.end) {
            let [start, end] =
                [place.start, place.end.min(window.end)].map(|at| at - window.start + lead.len());
            match highlights.last_mut() {
                Some(last) if start <= last.end => last.end = last.end.max(end),
                _ => highlights.push(start..end),
            }
        }
        Self { text: [lead, &text[window], trail].concat(), highlights }
    }
}

fn window(text: &str, first: usize) -> Range<usize> {
    if text.len() <= LENGTH || text.chars().count() <= LENGTH {
        return 0..text.len();
    }
    let start = text[..first].grapheme_indices(true).nth_back(LEAD_IN).map_or(0, |(at, _)| at);
    start..text[start..].grapheme_indices(true).nth(LENGTH).map_or(text.len(), |(at, _)| start + at)
}

/// Turns sorted places in the folded text into whole graphemes of the original.
fn unfold(text: &str, folded: &str, places: &mut [Range<usize>]) {
    let furthest = places.iter().map(|place| place.end).max().unwrap_or(0);
    let folded_length = |part: &str| if part.is_ascii() { part.len() } else { fold(part).len() };
    // Cutting into graphemes is slow, so the words before the first place are passed over whole.
    let nearest = places.first().map_or(0, |place| place.start);
    let (mut skipped, mut folded_end) = (0, 0);
    for word in text.split_inclusive(' ') {
        let is_same = folded.get(folded_end..).is_some_and(|rest| rest.starts_with(word));
        let end = folded_end + if is_same { word.len() } else { folded_length(word) };
        if end > nearest {
            break;
        }
        (skipped, folded_end) = (skipped + word.len(), end);
    }
    let mut graphemes = Vec::new();
    for (at, grapheme) in text[skipped..].grapheme_indices(true) {
        if folded_end >= furthest {
            break;
        }
        folded_end += folded_length(grapheme);
        graphemes.push((folded_end, skipped + at..skipped + at + grapheme.len()));
    }
    let holding = |byte: usize| {
        let at = graphemes.partition_point(|(end, _)| *end <= byte);
        graphemes.get(at).map_or(text.len()..text.len(), |(_, place)| place.clone())
    };
    for place in places {
        *place = holding(place.start).start..holding(place.end.saturating_sub(1)).end;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use crate::Pattern;

    #[test]
    fn a_late_match_is_shown_in_its_own_spelling() {
        let text = format!("{} zur Großen Straße {}", "ä ".repeat(200), "ö ".repeat(200));
        let snippet = Pattern::parse("strasse grossen", false).unwrap().snippet(&text);
        let marked: Vec<&str> =
            snippet.highlights.iter().map(|place| &snippet.text[place.clone()]).collect();
        assert_eq!(marked, ["Großen", "Straße"]);
        assert!(
            snippet.text.starts_with('…')
                && snippet.text.ends_with('…')
                && snippet.text.len() < 400
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn highlights_are_places_in_the_snippet(text in "(?s).{0,300}", from in 0..300usize, length in 1..6usize, substring: bool) {
            let query: String = text.chars().skip(from).take(length).collect();
            let snippet = Pattern::parse(&query, substring).unwrap().snippet(&text);
            prop_assert!(snippet.highlights.iter().all(|place| snippet.text.get(place.clone()).is_some()));
        }
    }
}
