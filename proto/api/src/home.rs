//! Where waxwing keeps its files.

use std::{
    env, fs, io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{self, Path, PathBuf},
};

use etcetera::BaseStrategy;

use crate::Socket;

/// The one directory that holds everything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Home(PathBuf);

#[derive(Debug, thiserror::Error)]
#[error("cannot tell where to keep waxwing's files; set WAXWING_HOME or pass --home")]
pub struct NoHome;

impl Home {
    /// `chosen` if given, else `WAXWING_HOME`, else the platform's directory for application data.
    pub fn locate(chosen: Option<PathBuf>) -> Result<Self, NoHome> {
        let from_environment = || env::var_os("WAXWING_HOME").filter(|value| !value.is_empty());
        match chosen.or_else(|| from_environment().map(PathBuf::from)) {
            Some(root) => path::absolute(root).map(Self).map_err(|_| NoHome),
            None => Self::usual(),
        }
    }

    /// The home that is used when nobody names one.
    pub fn usual() -> Result<Self, NoHome> {
        let platform = etcetera::base_strategy::choose_native_strategy().map_err(|_| NoHome)?;
        Ok(Self(platform.data_dir().join("waxwing")))
    }

    /// Creates the directory, for its owner only, unless it exists.
    pub fn create(&self) -> io::Result<()> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.0)
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn socket(&self, socket: Socket) -> PathBuf {
        self.0.join(match socket {
            Socket::Owner => "owner.sock",
            Socket::Agent => "agent.sock",
        })
    }

    pub fn config(&self) -> PathBuf {
        self.0.join("config.toml")
    }

    /// Holds the service's process id, and is locked for as long as it runs.
    pub fn pid_file(&self) -> PathBuf {
        self.0.join("waxwing.pid")
    }

    /// Where a service that was started in the background writes its log.
    pub fn log(&self) -> PathBuf {
        self.0.join("service.log")
    }

    /// Written by `waxwing service install`: the command that starts the installed service, as a
    /// JSON array of strings.
    pub fn launcher(&self) -> PathBuf {
        self.0.join("launcher.json")
    }

    pub fn paused(&self) -> PathBuf {
        self.0.join("PAUSED")
    }

    pub fn never_send(&self) -> PathBuf {
        self.0.join("never-send.txt")
    }

    /// Exists from the first assistant or access rule on.
    pub fn scripts_restricted(&self) -> PathBuf {
        self.0.join("scripts-restricted")
    }

    /// From now on scripts see only what assistants see, unless `scripts.trusted` is set.
    pub fn restrict_scripts(&self) -> io::Result<()> {
        self.create()?;
        let path = self.scripts_restricted();
        fs::File::options().create(true).append(true).mode(0o600).open(path)?;
        fs::File::open(&self.0)?.sync_all()
    }

    pub fn accounts(&self) -> PathBuf {
        self.0.join("accounts")
    }

    /// The simulator's files, while there is a demo.
    pub fn demo(&self) -> PathBuf {
        self.0.join("demo")
    }

    /// Holds the time, in microseconds, at which the tour of a new demo ended.
    pub fn demo_tour_end(&self) -> PathBuf {
        self.demo().join("tour-ended")
    }
}
