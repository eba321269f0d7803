//! One home with its service, beside one simulator.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use waxwing_api::{Home, Identity, LinkRequest, LinkState, Socket, link_step::Step};
use waxwing_simulator::{Settings, Simulator};

use crate::{Api, Output, Session, command, deadline::Deadline, until};

pub struct World {
    pub sim: Simulator,
    pub home: Home,
    /// Added to the next `waxwing serve`.
    pub serve_arguments: Vec<String>,
    service: Option<Child>,
    directory: TempDir,
    _deadline: Deadline,
}

impl World {
    /// A running service with no account. The phone has only the chats that a story gives it.
    pub async fn new() -> Self {
        Self::with(Settings::without_chats()).await
    }

    pub async fn with(settings: Settings) -> Self {
        let mut world = Self::stopped(settings);
        world.start().await;
        world
    }

    /// A running service whose account `default` is linked, online and has its first history.
    pub async fn linked() -> Self {
        let world = Self::new().await;
        world.link().await;
        world
    }

    /// An empty home, and no service yet.
    pub fn stopped(settings: Settings) -> Self {
        // Not the usual temporary directory: on macOS that leaves no room for a socket's name.
        let directory = TempDir::with_prefix_in("waxwing-", "/tmp").unwrap();
        let home = Home::locate(Some(directory.path().join("home"))).unwrap();
        let sim = Simulator::start(settings).unwrap();
        let pid_file = home.pid_file();
        let _deadline = Deadline::start(move || {
            let pid = fs::read_to_string(pid_file).ok().and_then(|text| text.trim().parse().ok());
            pid.and_then(Pid::from_raw).map(|pid| kill_process(pid, Signal::KILL));
        });
        Self { sim, home, serve_arguments: Vec::new(), service: None, directory, _deadline }
    }

    /// Starts the service, and waits until it answers.
    pub async fn start(&mut self) {
        self.start_with(|_| {}).await;
    }

    pub async fn start_with(&mut self, adjust: impl FnOnce(&mut Command)) {
        self.spawn(adjust);
        self.until_it_answers().await;
    }

    /// Starts the service, and does not wait.
    pub fn spawn(&mut self, adjust: impl FnOnce(&mut Command)) {
        let log = File::options().create(true).append(true).open(self.path("serve.log")).unwrap();
        let mut command = self.command(&["serve"]);
        adjust(command.args(&self.serve_arguments).stderr(log));
        self.service = Some(command.spawn().unwrap());
    }

    pub async fn until_it_answers(&mut self) {
        until("the service answers", async || {
            let service = self.service.as_mut().expect("the service was started");
            assert!(service.try_wait().unwrap().is_none(), "the service exited: {}", self.log());
            let connection =
                waxwing_api::connect_running(&self.home, Socket::Owner, Identity::default());
            Api(connection.await.ok()?)
                .daemon()
                .get_version(waxwing_api::GetVersionRequest {})
                .await
                .ok()
        })
        .await;
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        if let Some(mut service) = self.service.take() {
            service.kill().unwrap();
            service.wait().unwrap();
        }
    }

    /// SIGTERM, which must end it cleanly.
    pub async fn stop(&mut self) {
        let mut service = self.service.take().expect("the service runs");
        kill_process(Pid::from_child(&service), Signal::TERM).unwrap();
        let status = until("the service has exited", async || service.try_wait().unwrap()).await;
        assert!(status.success(), "{status}: {}", self.log());
    }

    /// Stops the service if it runs, and starts it again.
    pub async fn restart(&mut self) {
        if self.service.is_some() {
            self.stop().await;
        }
        self.start().await;
    }

    pub fn pid(&self) -> u32 {
        self.service.as_ref().expect("the service runs").id()
    }

    /// What every service that [`World::start`] ran has logged.
    pub fn log(&self) -> String {
        fs::read_to_string(self.path("serve.log")).unwrap_or_default()
    }

    /// Links the account `default` by pairing code.
    pub async fn link(&self) {
        self.link_account("default", &self.sim).await;
    }

    /// Links `account` to the phone of `sim`, which may be another of the simulator's accounts.
    pub async fn link_account(&self, account: &str, sim: &Simulator) {
        let api = self.owner_of(account).await;
        let mut steps = api.accounts().link(Self::link_request(sim)).await.unwrap().into_inner();
        while let Some(step) = steps.message().await.unwrap() {
            if let Some(Step::PairingCode(code)) = step.step {
                sim.type_code(&code).unwrap();
            }
        }
        api.until_state(LinkState::Connected).await;
    }

    /// Asks for a pairing code; with `phone` emptied, for a QR code.
    pub fn link_request(sim: &Simulator) -> LinkRequest {
        let info = sim.info();
        LinkRequest { phone: info.number, endpoint: info.endpoint, root_key: info.root_key }
    }

    /// Plays `waxwing demo play` lines, and waits until the client has acknowledged them.
    pub fn play(&self, lines: &str) {
        self.sim.play(lines).unwrap();
        self.sim.wait_acknowledged().unwrap();
    }

    pub async fn api(&self, socket: Socket, identity: Identity) -> Api {
        Api(waxwing_api::connect_running(&self.home, socket, identity).await.unwrap())
    }

    pub async fn owner(&self) -> Api {
        self.api(Socket::Owner, Identity::default()).await
    }

    pub async fn owner_of(&self, account: &str) -> Api {
        self.api(
            Socket::Owner,
            Identity { account: Some(account.to_owned()), ..Identity::default() },
        )
        .await
    }

    /// A caller on `owner.sock` that has no terminal.
    pub async fn scripted(&self) -> Api {
        self.api(Socket::Owner, Identity { script: true, ..Identity::default() }).await
    }

    pub async fn assistant(&self, name: &str) -> Api {
        self.api(
            Socket::Agent,
            Identity { assistant: Some(name.to_owned()), ..Identity::default() },
        )
        .await
    }

    /// The executable in this home, with no standard input. A link that named no endpoint would
    /// reach the simulator, and anything that left loopback would meet a proxy that is not there.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(command::executable());
        let info = self.sim.info();
        command.args(arguments).current_dir(self.directory.path()).stdin(Stdio::null()).env_clear();
        command.envs(std::env::vars_os().filter(|(name, _)| name == "PATH"));
        command
            .env("WAXWING_HOME", self.home.root())
            .env("HOME", self.directory.path())
            .env("TZ", "UTC");
        command.env("WAXWING_ENDPOINT", info.endpoint).env("WAXWING_ROOT_KEY", info.root_key);
        command.env("ALL_PROXY", "http://127.0.0.1:1");
        command
    }

    /// Runs a command as the owner: its standard input is a terminal, on which "y" has been typed.
    pub fn cli(&self, arguments: &[&str]) -> Output {
        let (keyboard, input) = command::terminal();
        rustix::io::write(&keyboard, b"y\n").unwrap();
        Output::of(self.command(arguments).stdin(input))
    }

    /// Starts a command as the owner, with no colours.
    pub fn session(&self, arguments: &[&str]) -> Session {
        let mut command = self.command(arguments);
        command.env("NO_COLOR", "1");
        Session::start(command)
    }

    /// Runs a command as a script.
    pub fn script(&self, arguments: &[&str]) -> Output {
        Output::of(&mut self.command(arguments))
    }

    /// A path outside the home, in the directory where commands run.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Writes a file at [`World::path`].
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap())
            .and_then(|()| fs::write(&path, content))
            .unwrap();
        path
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.kill();
        // A command may have started a service, or the demo's simulator, in the background.
        self.command(&["stop"]).output().ok();
        let log = self.log();
        if std::thread::panicking() {
            eprintln!("the service's log:\n{log}");
        } else {
            assert!(!log.contains("panicked"), "{log}");
        }
    }
}
