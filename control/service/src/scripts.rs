//! Whether scripts are restricted, which holds for a whole home and for good.
//!
//! An assistant may have a shell, so it starts with the first assistant as well as the first rule.

use std::{
    io,
    sync::atomic::{AtomicBool, Ordering},
};

use waxwing_api::Home;
use waxwing_policy::{Scripts, ScriptsConfig};

pub struct ScriptRestriction {
    home: Home,
    /// Holds also if the file in the home cannot be written, or is removed.
    is_on: AtomicBool,
}

impl ScriptRestriction {
    pub fn new(home: Home) -> Self {
        Self { home, is_on: AtomicBool::new(false) }
    }

    pub fn turn_on(&self) {
        if !self.is_on.swap(true, Ordering::SeqCst)
            && let Err(error) = self.home.restrict_scripts()
        {
            tracing::warn!(%error, "cannot record that scripts are restricted");
        }
    }

    pub fn scripts(&self, config: &ScriptsConfig) -> Scripts {
        // Any doubt about whether the file exists counts as yes.
        let has_file = || {
            let found = self.home.scripts_restricted().symlink_metadata();
            !found.is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
        };
        let is_on = self.is_on.load(Ordering::SeqCst) || has_file();
        self.is_on.fetch_or(is_on, Ordering::SeqCst);
        match (config.trusted, is_on) {
            (true, _) => Scripts::Trusted,
            (false, true) => Scripts::Restricted,
            (false, false) => Scripts::UntilFirstRule,
        }
    }
}
