//! Signal's messages and stored records, and WhatsApp's own cryptography around them.

#![no_main]

mod app_state;
mod cipher;
mod sessions;

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use waxwing_fuzz::{protobuf, write_seeds};

/// The input's first byte picks one.
const PARSERS: [&[Parser]; 3] = [&sessions::PARSERS, &app_state::PARSERS, &cipher::PARSERS];

struct Parser {
    check: fn(&[u8]),
    seeds: fn() -> Vec<Vec<u8>>,
    /// The type of protobuf that it takes, if it takes one.
    schema: Option<&'static str>,
}

fn parsers() -> impl Iterator<Item = &'static Parser> {
    PARSERS.into_iter().flatten()
}

fn seeds() -> impl Iterator<Item = (u8, Vec<u8>)> {
    let numbered = (0..).zip(parsers());
    numbered.flat_map(|(choice, parser)| (parser.seeds)().into_iter().map(move |it| (choice, it)))
}

fuzz_target!(init: write_seeds(seeds()), |input: &[u8]| {
    if let [choice, bytes @ ..] = input
        && let Some(parser) = parsers().nth((*choice).into())
    {
        (parser.check)(bytes);
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    protobuf::mutate(data, size, max_size, seed, |choice| parsers().nth(choice.into())?.schema)
});
