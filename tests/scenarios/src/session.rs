//! A command at a terminal, which a story reads and types to while it runs.

use std::{
    fs::File,
    io::{Read, Write},
    process::{Child, Command},
    sync::{Arc, Mutex},
};

use rustix::termios::{LocalModes, tcgetattr};

use crate::{terminal, until};

pub struct Session {
    child: Child,
    keyboard: File,
    /// Kept open, so that the terminal's modes can be read after the command has ended.
    device: File,
    screen: Arc<Mutex<Vec<u8>>>,
    /// How much of the screen earlier waits have passed.
    seen: usize,
}

impl Session {
    pub fn start(mut command: Command) -> Self {
        let (keyboard, device) = terminal();
        let [input, output, errors] = [(); 3].map(|()| device.try_clone().unwrap());
        let child = command.stdin(input).stdout(output).stderr(errors).spawn().unwrap();
        let (keyboard, screen) = (File::from(keyboard), Arc::<Mutex<Vec<u8>>>::default());
        let (mut reader, shown) = (keyboard.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut piece = [0; 4096];
            while let Ok(length @ 1..) = reader.read(&mut piece) {
                shown.lock().unwrap().extend(&piece[..length]);
            }
        });
        Self { child, keyboard, device, screen, seen: 0 }
    }

    pub fn screen(&self) -> String {
        String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned()
    }

    /// Waits until `text` shows after what was last waited for, and returns the rest of its line.
    pub async fn until(&mut self, text: &str) -> String {
        let (rest, seen) = until(&format!("the command shows {text:?}"), async || {
            let screen = self.screen();
            let start = self.seen + screen[self.seen..].find(text)? + text.len();
            let (rest, _) = screen[start..].split_once('\n')?;
            Some((rest.trim().to_owned(), start))
        })
        .await;
        self.seen = seen;
        rest
    }

    pub fn type_in(&mut self, text: &str) {
        self.keyboard.write_all(text.as_bytes()).unwrap();
    }

    /// Waits for the exit status, and checks that the terminal was left fit for a shell.
    pub async fn exits(&mut self, code: i32) {
        let status = until("the command has ended", async || self.child.try_wait().unwrap()).await;
        assert_eq!(status.code(), Some(code));
        let usual = LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG;
        assert!(tcgetattr(&self.device).unwrap().local_modes.contains(usual));
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
        if std::thread::panicking() {
            eprintln!("the terminal:\n{}", self.screen());
        }
    }
}
