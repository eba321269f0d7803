//! What the fuzz targets share. `tests/fuzz/run` builds and runs them.

mod account;
pub mod protobuf;

use std::io::{Cursor, Write};
use std::path::Path;
use std::{env, fs};

use flate2::{Compression, write::ZlibEncoder};
use rand::{SeedableRng, rngs::StdRng};
use tempfile::TempDir;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

pub use account::Account;

pub const NOW: i64 = 1_750_000_000;
pub const ME: &str = "12025550100@s.whatsapp.net";
pub const MY_LID: &str = "880000000000100@lid";
pub const ANA: &str = "12025550101@s.whatsapp.net";
pub const ANA_LID: &str = "880000000000101@lid";
pub const CHOIR: &str = "120363000000000001@g.us";

/// The same numbers every time, so that a finding can be repeated.
pub fn rng() -> StdRng {
    StdRng::seed_from_u64(1)
}

/// Writes each seed, after the byte that picks its parser, to the corpus that `run` names.
pub fn write_seeds<S: AsRef<[u8]>>(seeds: impl IntoIterator<Item = (u8, S)>) {
    let Some(corpus) = env::var_os("WAXWING_FUZZ_CORPUS") else { return };
    for (number, (choice, seed)) in seeds.into_iter().enumerate() {
        let path = Path::new(&corpus).join(format!("seed-{number}"));
        fs::write(path, [&[choice], seed.as_ref()].concat()).unwrap();
    }
}

/// Inside one that `run` removes, since libFuzzer exits without dropping anything.
pub fn directory() -> TempDir {
    let parent = env::var_os("WAXWING_FUZZ_SCRATCH").map_or_else(env::temp_dir, Into::into);
    TempDir::new_in(parent).unwrap()
}

/// A zlib stream that holds `bytes` as they are.
pub fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A zip of `name\0content\0name\0content…`. Mutating a zip itself mostly breaks its checksums.
pub fn zip(files: &[u8]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored);
    let mut parts = files.split(|byte| *byte == 0);
    while let (Some(name), Some(content)) = (parts.next(), parts.next()) {
        if zip.start_file(String::from_utf8_lossy(name), options).is_ok() {
            zip.write_all(content).unwrap();
        }
    }
    zip.finish().unwrap().into_inner()
}
