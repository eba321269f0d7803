//! `export`, `backup` and `restore`.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use tonic::{Code, Streaming};
use waxwing_api::{BackupRequest, ExportFormat, ExportRequest, FileChunk, RestoreRequest};

use crate::commands::for_service;
use crate::terminal::{Page, dim, note, plain, print_json, prompt, words};
use crate::{Context, Failure, Result};

#[derive(clap::Args)]
pub struct Export {
    /// Leave it out for every chat
    chat: Option<String>,
    /// [default: the output's extension, or jsonl]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// Write to this file instead of standard output
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// One message a line; `waxwing import` reads it back
    Jsonl,
    /// For spreadsheets
    Csv,
    /// As WhatsApp's "Export chat" writes it
    Txt,
    /// One page, with its pictures in it
    Html,
}

impl Export {
    pub async fn run(self, context: &Context) -> Result {
        let by_extension =
            || Format::from_str(self.output.as_ref()?.extension()?.to_str()?, true).ok();
        let format = match self.format.or_else(by_extension).unwrap_or(Format::Jsonl) {
            Format::Jsonl => ExportFormat::Jsonl,
            Format::Csv => ExportFormat::Csv,
            Format::Txt => ExportFormat::Txt,
            Format::Html => ExportFormat::Html,
        };
        let request = ExportRequest { chat: self.chat.unwrap_or_default(), format: format.into() };
        let mut chunks = context.open(context.transfer().await?.export(request).await?);
        match self.output {
            Some(path) => save(context, chunks, &path).await,
            None if io::stdout().is_terminal() => show(chunks, format).await,
            None => copy(&mut chunks, &mut io::stdout(), |_| ()).await.map(drop),
        }
    }
}

#[derive(clap::Args)]
pub struct Backup {
    /// The file to write
    path: PathBuf,
    /// Encrypt it with age, to a passphrase that is asked for
    #[arg(long)]
    encrypt: bool,
    /// Encrypt it to the passphrase on the first line of this file
    #[arg(long, value_name = "PATH")]
    passphrase_file: Option<PathBuf>,
}

impl Backup {
    pub async fn run(self, context: &Context) -> Result {
        // Whoever calls a file `.age` takes it to be encrypted.
        let encrypt =
            self.encrypt || self.path.extension().is_some_and(|extension| extension == "age");
        let passphrase = match self.passphrase_file {
            Some(file) => read_passphrase(&file)?,
            None if encrypt => {
                let passphrase = non_empty(prompt::secret("Passphrase:")?)?;
                if prompt::secret("Again:")? != passphrase {
                    return Err(Failure::usage("the two passphrases differ"));
                }
                passphrase
            }
            None => String::new(),
        };
        let chunks =
            context.open(context.transfer().await?.backup(BackupRequest { passphrase }).await?);
        save(context, chunks, &self.path).await
    }
}

#[derive(clap::Args)]
pub struct Restore {
    /// The file that `waxwing backup` wrote
    path: PathBuf,
    /// Take the passphrase from the first line of this file instead of asking
    #[arg(long, value_name = "PATH")]
    passphrase_file: Option<PathBuf>,
}

impl Restore {
    pub async fn run(self, context: &Context) -> Result {
        let path = for_service(&self.path)?;
        let restore = async |passphrase| -> Result<_> {
            let mut transfer = context.transfer().await?;
            let _progress = context.progress("Restoring");
            Ok(transfer.restore(RestoreRequest { path: path.clone(), passphrase }).await)
        };
        let given = self.passphrase_file.as_deref().map(read_passphrase).transpose()?;
        let may_ask = given.is_none() && prompt::attended();
        let reply = match restore(given.unwrap_or_default()).await? {
            Err(status) if status.code() == Code::Unauthenticated && may_ask => {
                restore(prompt::secret("Passphrase:")?).await?
            }
            reply => reply,
        };
        context.show(reply?, |reply, page| {
            page.say(format!(
                "Restored {} in {}, with {} and the access rules. Sending is off.",
                words::count(reply.messages, "message"),
                words::count(reply.chats, "chat"),
                words::count(reply.media, "media file")
            ));
            if !reply.note.is_empty() {
                page.say(&reply.note);
            }
            page.footnote("A backup holds no keys, so run `waxwing link` to carry on.");
        })
    }
}

fn read_passphrase(file: &Path) -> Result<String> {
    let text = fs::read_to_string(file).map_err(Failure::at(file))?;
    non_empty(text.trim_start_matches('\u{feff}').lines().next().unwrap_or_default().into())
}

fn non_empty(passphrase: String) -> Result<String> {
    if passphrase.is_empty() {
        Err(Failure::usage("the passphrase is empty"))
    } else {
        Ok(passphrase)
    }
}

async fn copy(
    chunks: &mut Streaming<FileChunk>,
    out: &mut impl Write,
    report: impl Fn(u64),
) -> Result<u64> {
    let mut size = 0;
    while let Some(chunk) = chunks.message().await? {
        out.write_all(&chunk.data)?;
        size += chunk.data.len() as u64;
        report(size);
    }
    out.flush()?;
    Ok(size)
}

/// The file appears whole or not at all, and only its owner can read it.
async fn save(context: &Context, mut chunks: Streaming<FileChunk>, path: &Path) -> Result {
    let progress = context.progress("Writing");
    let report = |size| progress.label(format!("Writing, {}", words::bytes(size)));
    // Through a link, the file that it leads to is the one replaced.
    let target =
        path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(Failure::at(path))?;
    let size = if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        copy(&mut chunks, &mut File::create(path).map_err(Failure::at(path))?, report).await?
    } else {
        let partial = target.with_added_extension(format!("{}.partial", std::process::id()));
        let file = File::options().write(true).create_new(true).mode(0o600).open(&partial);
        let mut file = file.map_err(Failure::at(path))?;
        let written = copy(&mut chunks, &mut file, report).await.and_then(|size| {
            file.sync_all()
                .and_then(|()| fs::rename(&partial, &target))
                .map_err(Failure::at(path))?;
            Ok(size)
        });
        written.inspect_err(|_| _ = fs::remove_file(&partial))?
    };
    drop(progress);
    note(format!("Wrote {} ({}).", path.display(), words::bytes(size)));
    Ok(())
}

/// Prints whole lines, without anything in them that a terminal would obey.
async fn show(mut chunks: Streaming<FileChunk>, format: ExportFormat) -> Result {
    let mut pending = Vec::new();
    while let Some(chunk) = chunks.message().await? {
        let whole = chunk
            .data
            .iter()
            .rposition(|byte| *byte == b'\n')
            .map_or(0, |at| pending.len() + at + 1);
        pending.extend(chunk.data);
        let mut page = Page::new();
        for line in String::from_utf8_lossy(&pending[..whole]).lines() {
            match format {
                ExportFormat::Jsonl => print_json(line)?,
                ExportFormat::Txt => _ = page.hanging(&[], dim(""), plain, line),
                // A break of ours would change the data.
                _ => _ = page.line([plain(line)]),
            }
        }
        page.print()?;
        pending.drain(..whole);
    }
    Ok(())
}
