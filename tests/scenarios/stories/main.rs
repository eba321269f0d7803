//! Stories that drive the executable against the simulator. They are one program, linked once.

mod access;
mod assistant;
mod cast;
mod cli;
mod demo;
mod export;
mod extraction;
mod import;
mod link;
mod receiving;
#[cfg(target_os = "linux")]
mod reliability;
mod search;
mod send;
