//! Two settings of the bundled SQLite.
//!
//! Both are usually flags for its compiler, which `cargo install --git` has no way to pass on.
#![expect(unsafe_code, reason = "neither setting has a safe interface")]

use rusqlite::ffi;

/// Stops SQLite from locking a global counter at each allocation.
/// Call it at the start of `main`, while there is only one thread.
pub fn configure() {
    // SAFETY: the option takes one `int`. A call that comes after SQLite's first use is refused.
    unsafe { ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0) };
}

/// Takes the place of the C library's `fsync` in this executable, which also waits for the log's
/// modification time at each commit. `fdatasync` waits for the content and for all that is needed
/// to read it back, such as a file's length or a directory's names.
#[cfg(target_os = "linux")]
#[unsafe(no_mangle)]
extern "C" fn fsync(descriptor: std::ffi::c_int) -> std::ffi::c_int {
    unsafe extern "C" {
        safe fn fdatasync(descriptor: std::ffi::c_int) -> std::ffi::c_int;
    }
    fdatasync(descriptor)
}

// Shared libraries keep the real one.
#[cfg(target_os = "linux")]
std::arch::global_asm!(".hidden fsync");
