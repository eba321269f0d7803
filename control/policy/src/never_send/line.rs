//! Reads the lines of never-send.txt.
//!
//! A name can hold commas, quotes and `#`, so a line is tried in every way that it could be meant,
//! and each reading in which all of it is known counts.

use std::ops::Range;

use waxwing_query::comparable;
use waxwing_text::fold;

use super::Directory;
use super::numbers::{Finder, Target};

const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
/// Word processors and notes apps use the unusual ones.
const LINE_ENDS: [char; 7] = ['\n', '\r', '\u{c}', '\u{b}', '\u{85}', '\u{2028}', '\u{2029}'];
const QUOTES: [char; 7] = ['"', '\'', '“', '”', '„', '«', '»'];
/// The most cells, and the most `#`, that one name is taken to have.
const MOST_PARTS: usize = 8;
const EXCERPT_CHARS: usize = 100;

/// A header names a column of names or numbers. Its other columns hold notes.
const NAME_WORDS: &str = "name names contact contacts chat id jid nom nombre nome naam";
const NUMBER_WORDS: &str = "number numbers phone phones telephone tel mobile cell whatsapp nummer numer numero \
    telefon telefono telefone telefoon handy celular movil puhelin телефон номер τηλεφωνο 电话 電話 手机 전화 هاتف رقم טלפון";
const OTHER_HEADER_WORDS: &str = "first last full display group or and note notes comment comments reason why \
    date added label tag email e mail country value type 1 2 3";

#[derive(Default)]
pub struct Line {
    /// From 1.
    pub number: usize,
    text: String,
    pub targets: Vec<Target>,
    /// The names that it bars, as they are compared.
    pub names: Vec<String>,
    /// Every known name in it, also if the line is not understood.
    pub mentioned: Vec<String>,
    /// What to find the nearest names to.
    pub unknown: Vec<String>,
    /// All of it is names.
    pub is_name: bool,
    pub is_understood: bool,
}

impl Line {
    pub fn excerpt(&self) -> String {
        self.text.chars().take(EXCERPT_CHARS).collect()
    }
}

pub fn read(text: &str, country: Option<&str>, directory: &Directory) -> Vec<Line> {
    let text = text.replace("\r\n", "\n");
    let mut reader = Reader { finder: Finder { country, directory }, note_columns: Vec::new() };
    let written = (1..).zip(text.split(LINE_ENDS)).filter(|(_, line)| !line.trim().is_empty());
    let mut lines = Vec::from_iter(written.map(|(number, line)| reader.line(number, line)));

    // A header with words that we do not know is told by its word for the number below it.
    let mut rows = lines.iter_mut().filter(|line| !is_blank(body(&fold(&line.text))));
    if let (Some(first), Some(second)) = (rows.next(), rows.next()) {
        let (above, below) = (fold(&first.text), fold(&second.text));
        let (heads, values) = (cells(&above), cells(&below));
        let heads_number = |(head, value): (&Range<usize>, &Range<usize>)| {
            let mut words = words(&above[head.clone()]);
            words.any(|word| NUMBER_WORDS.split(' ').any(|own| word.contains(own)))
                && reader.finder.targets(&below[value.clone()]).is_some_and(|it| !it.is_empty())
        };
        first.is_understood |= heads.len() > 1
            && heads.iter().zip(&values).any(heads_number)
            && above.matches(char::is_numeric).count() <= heads.len()
            && first.mentioned.is_empty()
            && !first.unknown.iter().any(|cell| directory.has_name_like(cell));
    }
    lines
}

struct Reader<'a> {
    finder: Finder<'a>,
    /// For each column of the last header, whether it holds notes.
    note_columns: Vec<bool>,
}

impl Reader<'_> {
    fn line(&mut self, number: usize, written: &str) -> Line {
        let mut line =
            Line { number, text: written.trim_matches(' ').to_owned(), ..Line::default() };
        let folded = fold(written);
        let (whole, body) = (folded.trim_matches(' '), without_bullet(body(&folded)));
        let ends = comment_marks(whole).take(MOST_PARTS).chain([whole.len()]);
        line.targets = self.targets_after_doubtful_mark(whole);
        if is_blank(body) {
            // A group can be called "#1 Fans".
            let is_numbered = without_bullet(whole) != whole && whole.starts_with('#');
            for reading in ends.map(|end| &whole[..end]) {
                let parts = if is_numbered { cells(reading) } else { Vec::new() };
                self.take_labels(&mut line, reading, &parts);
                for text in [reading, without_bullet(reading)] {
                    self.take_labels(&mut line, text, &[Range { start: 0, end: text.len() }]);
                }
            }
            return Line { is_understood: true, ..line };
        }
        for reading in ends.flat_map(|end| [&whole[..end], without_bullet(&whole[..end])]) {
            self.take_names(&mut line, reading);
        }
        line.is_name = !line.names.is_empty();

        let parts = cells(body);
        let (mut is_sound, mut targets) = (true, Vec::new());
        // Quotes may hold several numbers.
        for cell in body.split(SEPARATORS) {
            let found = self.finder.targets(cell);
            is_sound &= found.is_some();
            targets.extend(found.into_iter().flatten());
        }
        if !targets.is_empty() {
            self.take_labels(&mut line, body, &parts);
        }
        let has_words = body.contains(char::is_alphabetic);
        let is_entry = targets.iter().any(|it| !has_words || self.finder.is_surely_someone(it));
        line.targets.extend(targets);
        line.is_understood =
            line.is_name || is_sound && (is_entry || self.take_header(body, &parts));
        if !line.is_understood {
            let texts = parts.iter().take(MOST_PARTS).map(|part| &body[part.clone()]).chain([body]);
            let short = |text: &str| unquoted(text).chars().take(EXCERPT_CHARS).collect();
            line.unknown = texts.map(short).filter(|text: &String| !text.is_empty()).collect();
        }
        line
    }

    /// The `#` of "#1 +1202…" or of "Apt #B, +1202…" may not start a comment.
    fn targets_after_doubtful_mark(&self, whole: &str) -> Vec<Target> {
        let rest = without_bullet(whole);
        let start = comment_marks(rest).next().filter(|_| !whole.starts_with('#')).unwrap_or(0);
        let is_sure = |at: &usize| is_blank(&rest[..*at]) || rest[*at..].starts_with("# ");
        let end = comment_marks(rest).find(is_sure).unwrap_or(rest.len());
        if !whole.contains('#') || start == 0 && !whole.starts_with('#') {
            return Vec::new();
        }
        let found = rest[start..end].split(SEPARATORS).filter_map(|cell| self.finder.targets(cell));
        found.flatten().filter(|it| self.finder.is_surely_someone(it)).collect()
    }

    /// Takes the names of `reading`, if every cell of it is part of one.
    fn take_names(&self, line: &mut Line, reading: &str) {
        let parts = cells(reading);
        let is_note = |at: usize| {
            is_blank(&reading[parts[at].clone()]) || self.note_columns.get(at) == Some(&true)
        };
        let known = spans(reading, &parts, |name| !self.finder.directory.called(name).is_empty());
        line.mentioned.extend(known.iter().map(|(_, name)| name.clone()));
        let notes = (0..parts.len()).filter(|at| is_note(*at)).map(|at| at..at + 1);
        let mut steps = Vec::from_iter(known.iter().map(|(span, _)| span.clone()).chain(notes));
        steps.sort_by_key(|step| step.start);

        // Whether the cells before each place, and those from it on, are all covered.
        let (mut before, mut after) = (vec![false; parts.len() + 1], vec![false; parts.len() + 1]);
        (before[0], after[parts.len()]) = (true, true);
        steps.iter().for_each(|step| before[step.end] |= before[step.start]);
        steps.iter().rev().for_each(|step| after[step.start] |= after[step.end]);
        let fitting = known.into_iter().filter(|(span, _)| before[span.start] && after[span.end]);
        line.names.extend(fitting.map(|(_, name)| name));
    }

    /// A label that is a known name may as well be an entry of its own.
    fn take_labels(&self, line: &mut Line, text: &str, parts: &[Range<usize>]) {
        let is_known = |name: &str| !self.finder.directory.surely_called(name).is_empty();
        for (_, name) in spans(text, parts, is_known) {
            line.mentioned.push(name.clone());
            line.names.push(name);
        }
    }

    fn take_header(&mut self, body: &str, parts: &[Range<usize>]) -> bool {
        let is_in = |list: &str, word: &str| list.split(' ').any(|own| own == word);
        let is_column_word = |word: &str| is_in(NAME_WORDS, word) || is_in(NUMBER_WORDS, word);
        let names_column = |text: &str| words(text).any(is_column_word);
        let is_header = names_column(body)
            && words(body).all(|it| is_column_word(it) || is_in(OTHER_HEADER_WORDS, it));
        if is_header {
            let is_note =
                |cell: &str| !names_column(cell) && !cell.contains("group") && !is_blank(cell);
            self.note_columns = parts.iter().map(|part| is_note(&body[part.clone()])).collect();
        }
        is_header
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Where a comment could start. In "Flat #3" none does.
fn comment_marks(line: &str) -> impl Iterator<Item = usize> {
    let marks = line.match_indices('#').map(|(at, _)| at);
    marks.filter(|at| *at == 0 || !line[at + 1..].starts_with(|c: char| c.is_ascii_digit()))
}

/// Without its comment.
fn body(line: &str) -> &str {
    let line = line.trim_matches(' ');
    let is_quoted_comment = line.trim_start_matches(['"', '\t']).starts_with('#');
    if is_quoted_comment { "" } else { &line[..comment_marks(line).next().unwrap_or(line.len())] }
}

/// Rules and empty rows are, and so is the line by which a spreadsheet learns the separator.
fn is_blank(text: &str) -> bool {
    let text = text.strip_prefix("sep=").unwrap_or(text);
    text.chars().all(|c| c.is_whitespace() || c.is_ascii_punctuation() || QUOTES.contains(&c))
}

/// Without the "- ", "2. ", "#2 " or "[x] " of a list.
fn without_bullet(line: &str) -> &str {
    let Some((first, rest)) = line.trim_start().split_once(' ') else { return line };
    let count = first.strip_suffix(['.', ')']).filter(|count| count.len() <= 3);
    let count = count.or(first.strip_prefix('#').filter(|count| count.len() <= 2));
    let is_bullet = ["-", "*", "•", "·", "◦", "[x]"].contains(&first)
        || count
            .is_some_and(|count| !count.is_empty() && count.bytes().all(|it| it.is_ascii_digit()));
    if is_bullet { rest.trim_start() } else { line }
}

/// The places of the cells. A separator inside double quotes ends none.
fn cells(line: &str) -> Vec<Range<usize>> {
    let (mut cells, mut start, mut is_quoted) = (Vec::new(), 0, false);
    for (at, character) in line.char_indices() {
        is_quoted ^= character == '"';
        if !is_quoted && SEPARATORS.contains(&character) {
            cells.push(start..at);
            start = at + 1;
        }
    }
    cells.push(start..line.len());
    cells
}

fn unquoted(text: &str) -> String {
    let text = text.trim();
    let inner = text.strip_prefix(QUOTES).and_then(|text| text.strip_suffix(QUOTES));
    comparable(&inner.map_or(text.to_owned(), |inner| inner.replace("\"\"", "\"")))
}

/// Each run of cells that is a known name, with or without quotes around it.
fn spans(
    line: &str,
    cells: &[Range<usize>],
    is_known: impl Fn(&str) -> bool,
) -> Vec<(Range<usize>, String)> {
    let mut found = Vec::new();
    for (first, start) in cells.iter().enumerate() {
        for (last, end) in cells.iter().enumerate().skip(first).take(MOST_PARTS) {
            let text = &line[start.start..end.end];
            let mut names = vec![comparable(text), unquoted(text)];
            names.dedup();
            names.retain(|name| !name.is_empty() && is_known(name));
            found.extend(names.into_iter().map(|name| (first..last + 1, name)));
        }
    }
    found
}
