//! `waxwing link`: the risk, the code, the first sync, and what to do next.

mod passkey;

use std::io::Write;
use std::path::PathBuf;

use waxwing_api::link_step::Step;
use waxwing_api::{HistoryProgress, LinkRequest};

use self::passkey::PasskeyDialog;
use crate::terminal::progress::Progress;
use crate::terminal::qr::Qr;
use crate::terminal::{Page, bold, good, note, plain, warn, words};
use crate::{Context, Failure, Result};

const RISK: &str = "WhatsApp's terms forbid unofficial clients such as waxwing, and accounts that \
    use one do get restricted or banned. Link only an account that you can afford to lose. \
    Ctrl-C stops here; `waxwing import` needs no link at all.";

const HISTORY_TAKES_TIME: &str = "Keep WhatsApp open on the phone: it sends its history in stages, \
    over minutes or hours, and only while it is awake. Ctrl-C leaves that running.";

#[derive(clap::Args)]
pub struct Link {
    /// Your own number with its country code, for a code to type instead of one to scan
    #[arg(long, value_name = "+NUMBER")]
    phone: Option<String>,
    /// Also save the QR code as a PNG, renewed with each code
    #[arg(long, value_name = "PATH", conflicts_with = "phone")]
    qr_file: Option<PathBuf>,
    /// A simulator's address, on loopback or under .test
    #[arg(long, hide = true, value_name = "URL", env = "WAXWING_ENDPOINT", requires = "root_key")]
    endpoint: Option<String>,
    /// That simulator's certificate root
    #[arg(long, hide = true, value_name = "HEX", env = "WAXWING_ROOT_KEY", requires = "endpoint")]
    root_key: Option<String>,
}

impl Link {
    pub async fn run(self, context: &Context) -> Result {
        Page::aside()
            .hanging(&[warn("Before you link: ")], plain(""), plain, RISK)
            .blank()
            .eprint();
        let request = LinkRequest {
            phone: self.phone.unwrap_or_default(),
            endpoint: self.endpoint.unwrap_or_default(),
            root_key: self.root_key.unwrap_or_default(),
        };
        let mut accounts = context.accounts().await?;
        let mut screen = Screen { context, qr_file: self.qr_file, qr_rows: 0, progress: None };
        screen.progress = Some(context.progress("Connecting"));
        let mut steps = context.open(accounts.link(request).await?);
        let (mut linked, mut history) = (false, HistoryProgress::default());
        let mut dialog: Option<PasskeyDialog> = None;
        loop {
            let step = match &mut dialog {
                None => steps.message().await?,
                Some(dialog) => tokio::select! {
                    step = steps.message() => step?,
                    answer = dialog.read() => {
                        dialog.send(answer?).await?;
                        continue;
                    }
                },
            };
            let Some(step) = step else { break };
            match (&step.step, &mut dialog) {
                (Some(Step::Passkey(_)), Some(dialog)) => dialog.await_assertion(),
                (Some(Step::Passkey(request)), None) => {
                    dialog = Some(PasskeyDialog::open(context, request)?)
                }
                (Some(Step::CompareCode(_)), Some(dialog)) => dialog.await_comparison(),
                (Some(Step::Linked(_)), _) => (linked, dialog) = (true, None),
                (Some(Step::History(progress)), _) => history = progress.clone(),
                _ => {}
            }
            if let (Some(Step::Qr(code)), Some(path)) = (&step.step, &screen.qr_file) {
                Qr::new(code)?.save_png(path)?;
            }
            match &step.step {
                Some(step) if !context.json => screen.show(step)?,
                _ => context.print_item(&step, |_, _| ())?,
            }
        }
        drop(screen);
        if !linked {
            return Err(Failure::failed("linking was interrupted; run `waxwing link` again"));
        }
        if context.json { Ok(()) } else { next_steps(&history) }
    }
}

struct Screen<'a> {
    context: &'a Context,
    qr_file: Option<PathBuf>,
    /// The height of a QR code that is on the screen and can be drawn over.
    qr_rows: u32,
    progress: Option<Progress>,
}

impl Screen<'_> {
    fn show(&mut self, step: &Step) -> Result {
        if let (Step::History(history), Some(progress)) = (step, &self.progress) {
            progress.label(format!("{}; {}", tally(history), history.summary));
            progress.set(history.percent.into(), 100);
            return Ok(());
        }
        self.progress = None;
        if self.qr_rows > 0 {
            write!(std::io::stdout(), "\x1b[{}F\x1b[J", std::mem::take(&mut self.qr_rows))?;
        }
        let mut page = Page::new();
        match step {
            Step::Qr(code) => return self.show_qr(&Qr::new(code)?),
            Step::PairingCode(code) => {
                page.line([plain("Your pairing code: "), bold(code)]).blank();
                page.say("On the phone, open WhatsApp and tap:");
                page.say("  1. Settings (iPhone) or ⋮ (Android), then Linked devices");
                page.say("  2. Link a device");
                page.say("  3. Link with phone number instead, and type the code");
                page.blank().print()?;
                self.progress = Some(self.context.progress("Waiting for the phone"));
            }
            Step::Linked(account) => {
                let as_account = format!(" {} as the account {}.", account.number, account.name);
                page.line([good("Linked"), plain(as_account)]);
                page.say(HISTORY_TAKES_TIME).print()?;
                self.progress = Some(self.context.progress("Waiting for the history"));
            }
            Step::Notice(notice) => page.hanging(&[], plain(""), warn, notice).print()?,
            Step::Passkey(request) => passkey::explain(request)?,
            Step::CompareCode(code) => passkey::ask_to_compare(code)?,
            Step::History(_) => {}
        }
        Ok(())
    }

    fn show_qr(&mut self, qr: &Qr) -> Result {
        let (columns, rows) = qr.size();
        let mut page = Page::new();
        qr.print()?;
        page.say("Scan it in WhatsApp: Settings or ⋮ > Linked devices > Link a device").print()?;
        match rustix::termios::tcgetwinsize(std::io::stdout()) {
            Ok(window)
                if u32::from(window.ws_row) > rows + 1 && u32::from(window.ws_col) >= columns =>
            {
                self.qr_rows = rows + page.height();
            }
            Ok(_) => note(format!(
                "The code needs a window of {columns} by {}. Enlarge it, or use --phone or --qr-file.",
                rows + 2
            )),
            Err(_) => {}
        }
        Ok(())
    }
}

fn tally(history: &HistoryProgress) -> String {
    let messages = words::count(history.messages, "message");
    format!("{messages} in {}", words::count(history.chats, "chat"))
}

fn next_steps(history: &HistoryProgress) -> Result {
    let mut page = Page::new();
    page.say(match history.complete {
        true => format!("Stored {}.", tally(history)),
        false => format!(
            "Stored {} so far, and the phone has paused ({}). Keep WhatsApp open on it; \
             `waxwing status` follows the rest.",
            tally(history),
            history.summary
        ),
    });
    page.blank().say("Next:").suggest(&[
        ("waxwing chats", "see what is there"),
        ("waxwing search WORDS", "find anything"),
        ("waxwing service install", "keep receiving after a reboot"),
        ("waxwing allow CHAT", "let assistants read a chat"),
        ("waxwing sending on", "sending is off until you say so"),
    ]);
    page.print()
}
