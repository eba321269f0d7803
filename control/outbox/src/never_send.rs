//! never-send.txt as it stands for a whole home, worked out again when it or anyone's name changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use waxwing_api::{Guard, Home};
use waxwing_archive::{Archive, Error};
use waxwing_policy::Caller;
use waxwing_policy::guard::Refusal;
use waxwing_policy::guard_file::{Content, GuardFile, Snapshot};
use waxwing_policy::never_send::{Bars, Binding, Directory, version};
use waxwing_policy::rules::{Level, Rules};

use crate::Result;
use crate::party::Party;
use crate::view::{View, being_saved};

pub struct NeverSend {
    file: GuardFile,
    archives: Mutex<BTreeMap<String, Archive>>,
    kept: Mutex<Option<(Inputs, Arc<Bars>)>>,
}

#[derive(PartialEq)]
struct Inputs {
    content: Arc<Content>,
    country: Option<String>,
    versions: Vec<(String, [i64; 4])>,
}

impl NeverSend {
    pub fn new(home: &Home) -> Self {
        let file = GuardFile::open(home.never_send());
        Self { file, archives: Mutex::default(), kept: Mutex::default() }
    }

    /// Makes the people of an account count as known, or with `None` no longer.
    pub fn set_archive(&self, account: &str, archive: Option<Archive>) {
        let mut archives = self.archives.lock();
        archives.remove(account);
        archives.extend(archive.map(|archive| (account.to_owned(), archive)));
    }

    pub(crate) fn is_being_saved(&self) -> bool {
        !self.file.snapshot().is_settled
    }

    pub(crate) fn is_in_place(&self) -> bool {
        self.file.is_in_place()
    }

    /// Blocks. Also says whether the file has settled.
    pub(crate) fn current(&self, country: Option<&str>) -> (Arc<Bars>, bool) {
        let Snapshot { content, is_settled } = self.file.snapshot();
        let archives = self.archives.lock().clone();
        let version_of = |(name, archive): (&String, &Archive)| {
            Some((name.clone(), archive.read(|db| Ok::<_, Error>(version(db)?)).ok()?))
        };
        // Without a file, no change to anyone matters.
        let relevant = archives.iter().filter(|_| *content != Ok(None));
        let inputs = relevant.map(version_of).collect::<Option<_>>().map(|versions| Inputs {
            content: content.clone(),
            country: country.map(str::to_owned),
            versions,
        });
        let kept = self.kept.lock();
        if let Some((_, bars)) = kept.as_ref().filter(|(known, _)| Some(known) == inputs.as_ref()) {
            return (bars.clone(), is_settled);
        }
        drop(kept);
        let bars = Arc::new(Bars::of(&content, country, |with_people| {
            let mut directory = Directory::default();
            for (name, archive) in &archives {
                let read = archive
                    .read(|db| Ok::<_, Error>(directory.add_account(name, db, with_people)?));
                match read {
                    Err(_) if with_people => return Err("an account's archive fails".to_owned()),
                    _ => {}
                }
            }
            Ok(directory)
        }));
        *self.kept.lock() = inputs.map(|inputs| (inputs, bars.clone()));
        (bars, is_settled)
    }

    /// Blocks, and must not be called inside a write. What fails is tried again at the next call.
    pub fn bind(&self, country: Option<&str>) {
        let (bars, is_settled) = self.current(country);
        let stale = if is_settled { &bars.stale_bindings[..] } else { &[] };
        if bars.new_bindings.is_empty() && stale.is_empty() {
            return;
        }
        let archives = self.archives.lock().clone();
        for (name, archive) in archives {
            let is_own = |binding: &&Binding| binding.account == name;
            let stored = archive.write(|tx| {
                stale.iter().filter(is_own).try_for_each(|binding| binding.delete(tx))?;
                Ok::<_, Error>(
                    bars.new_bindings.iter().filter(is_own).try_for_each(|it| it.save(tx))?,
                )
            });
            stored.inspect_err(|error| tracing::warn!(%error, "cannot bind a barred name")).ok();
        }
        self.kept.lock().take();
    }
}

impl View<'_> {
    /// What never-send.txt comes to, and whether it has settled.
    pub fn bars(&self) -> (Arc<Bars>, bool) {
        self.parts.never_send.current(self.settings.reading.default_country.as_deref())
    }

    /// Why never-send.txt bars `party`, if it does or might.
    pub fn barred(&self, party: &Party) -> Result<Option<Refusal>> {
        let (bars, is_settled) = self.bars();
        if let Some(refusal) = barred_by(&bars, is_settled, &self.caller, party) {
            return Ok(Some(refusal));
        }
        let could_be_listed = party.hides_number()
            && !party.veiled
            && bars.unresolved.iter().any(|listed| listed.account == self.parts.account)
            && Rules::load(self.db)?.naming(&party.addresses) <= Some(Level::Deny);
        let reason = "this chat's number is hidden, and could be one in never-send.txt that has not been \
                      looked up; `waxwing status` shows the owner which, and what to do";
        Ok(could_be_listed.then(|| Refusal::new(Guard::NeverSend, reason)))
    }
}

/// What the list alone says of `party`.
pub fn barred_by(bars: &Bars, is_settled: bool, caller: &Caller, party: &Party) -> Option<Refusal> {
    let reason = match &bars.problem {
        _ if !is_settled => {
            return Some(Refusal { guard: Guard::NeverSend, ..being_saved("never-send.txt") });
        }
        Some(problem) => problem.shown_to(caller),
        None if bars.holds(&party.addresses) => "the recipient is listed in never-send.txt".into(),
        None => return None,
    };
    Some(Refusal::new(Guard::NeverSend, reason))
}
