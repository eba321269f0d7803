//! A worker process, started when there is a job and kept for a while in case of another.

use std::{io, os::unix::process::ExitStatusExt, path::Path, process::Stdio, time::Duration};

use rustix::process::Signal;
use serde::de::DeserializeOwned;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
    sync::Mutex,
    time::{Instant, timeout},
};
use tonic::Status;
use waxwing_extract::{Failure, Job};

const IDLE_LIFE: Duration = Duration::from_secs(20);

/// Jobs take turns.
#[derive(Default)]
pub struct Worker(Mutex<Option<(Process, Instant)>>);

struct Process {
    child: Child,
    jobs: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Worker {
    /// The outer error says nothing about the file. Dropping the future kills the process.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        program: &Path,
        job: &Job,
        limit: Duration,
    ) -> Result<Result<T, Failure>, Status> {
        let broken =
            |error: io::Error| Status::internal(format!("cannot run the worker process: {error}"));
        let mut idle = self.0.lock().await;
        let mut process = idle
            .take()
            .map_or_else(|| Process::start(program), |(process, _)| Ok(process))
            .map_err(broken)?;
        let Ok(answer) = timeout(limit, process.ask(job)).await else {
            return Ok(Err(Failure::File(format!(
                "reading it took more than {} s",
                limit.as_secs()
            ))));
        };
        if let Some(answer) = answer.map_err(broken)? {
            *idle = Some((process, Instant::now()));
            return Ok(answer);
        }
        let ended_by = process.child.wait().await.map_err(broken)?.signal();
        if [Signal::TERM, Signal::INT, Signal::HUP]
            .iter()
            .any(|asked| ended_by == Some(asked.as_raw()))
        {
            return Err(Status::unavailable("the worker process was told to stop"));
        }
        Ok(Err(Failure::File(
            "reading it failed: it is damaged, or needs more memory than allowed".to_owned(),
        )))
    }

    /// Gives the memory of an idle process back.
    pub fn retire_if_idle(&self) {
        if let Ok(mut idle) = self.0.try_lock() {
            idle.take_if(|(_, since)| since.elapsed() > IDLE_LIFE);
        }
    }
}

impl Process {
    fn start(program: &Path) -> io::Result<Self> {
        let mut command = Command::new(program);
        // A parser's last words may quote the document, and must not reach the log.
        command
            .arg(waxwing_extract::COMMAND)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.kill_on_drop(true).spawn()?;
        let (jobs, answers) = child.stdin.take().zip(child.stdout.take()).expect("both were piped");
        Ok(Self { child, jobs, answers: BufReader::new(answers) })
    }

    /// `None` if the process died over it.
    async fn ask<T: DeserializeOwned>(&mut self, job: &Job) -> io::Result<Option<T>> {
        self.jobs.write_all(format!("{}\n", serde_json::to_string(job)?).as_bytes()).await?;
        let mut line = String::new();
        self.answers.read_line(&mut line).await?;
        Ok(line.ends_with('\n').then(|| serde_json::from_str(&line)).transpose()?)
    }
}
