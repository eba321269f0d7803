//! Makes, removes and lists access rules.

use std::collections::BTreeMap;

use waxwing_api::{AccessRule, AccessRules, AllowRequest, DenyRequest, ForgetRequest};
use waxwing_policy::rules::{self, ALL, Level, Rules};
use waxwing_policy::{Caller, audit};

use crate::error::ensure;
use crate::party::label;
use crate::view::View;
use crate::{Error, Outbox, Result};

const DAMAGED: &str = "A stored rule cannot be read, so assistants see nothing until it is made again or a backup is restored.";

impl Outbox {
    pub async fn allow(&self, request: AllowRequest) -> Result<AccessRules> {
        let (level, power) = match (request.send, request.no_confirm) {
            (false, false) => (Level::Read, "read"),
            (true, false) => (Level::Send, "read and, with your approval, send to"),
            (true, true) => (Level::SendUnconfirmed, "read and, without approval, send to"),
            (false, true) => return Err(Error::invalid("--no-confirm needs --send")),
        };
        self.write(&Caller::Owner, move |view| {
            let (address, name) = view.subject(&request.chat, request.all)?;
            view.set_rule("allow", &address, level)?;
            view.rules(format!("Assistants may {power} {name}."))
        })
        .await
    }

    pub async fn deny(&self, caller: &Caller, request: DenyRequest) -> Result<AccessRules> {
        let rules = self.write(caller, move |view| {
            let (address, name) = view.subject(&request.chat, false)?;
            view.set_rule("deny", &address, Level::Deny)?;
            // The rule may have narrowed this very caller's view.
            let rules = View::new(view.db, view.parts, view.caller.clone())?
                .rules(format!("{name} is hidden from assistants."))?;
            Ok(rules)
        });
        let rules = rules.await?;
        // The rule stands whether or not this succeeds, and hides every chat that could be theirs.
        self.look_up_barred().await.ok();
        Ok(rules)
    }

    pub async fn forget(&self, request: ForgetRequest) -> Result<AccessRules> {
        self.write(&Caller::Owner, move |view| {
            let (address, name) = view.subject(&request.chat, request.all)?;
            if !rules::forget(view.db, &address)? {
                return Err(Error::NotFound(format!(
                    "there is no rule for {name}; `waxwing access` lists them"
                )));
            }
            view.audit(audit::Entry {
                action: "forget",
                address: &address,
                outcome: "done",
                ..Default::default()
            })?;
            view.rules(format!("The rule for {name} is gone."))
        })
        .await
    }

    pub async fn rules(&self, caller: &Caller) -> Result<AccessRules> {
        self.read(caller, |view| view.rules(String::new())).await
    }
}

impl View<'_> {
    /// The address that a rule is stored under, and how a sentence names it.
    fn subject(&self, chat: &str, all: bool) -> Result<(String, String)> {
        ensure(all == chat.trim().is_empty(), "name one chat, or give --all")?;
        if all {
            return Ok((ALL.to_owned(), "all chats that are not denied or locked".to_owned()));
        }
        // A rule can outlive its imported chat, whose id then resolves no more.
        let is_stored = self.caller.is_owner() && Rules::load(self.db)?.naming(&[chat]).is_some();
        let party = if is_stored { self.stored_party(chat) } else { self.party(chat) }?;
        Ok((party.shown.chat.clone(), label(&party.shown)))
    }

    fn set_rule(&self, action: &str, address: &str, level: Level) -> Result<()> {
        rules::set(self.db, address, level)?;
        let detail = match level {
            Level::Deny => "",
            Level::Read => "read",
            Level::Send => "send",
            Level::SendUnconfirmed => "send without approval",
        };
        self.audit(audit::Entry { action, address, outcome: "done", detail, ..Default::default() })
    }

    fn rules(&self, detail: String) -> Result<AccessRules> {
        let stored = Rules::load(self.db)?;
        let detail =
            if stored.damaged { format!("{detail} {DAMAGED}").trim().to_owned() } else { detail };
        let mut named = BTreeMap::new();
        for rule in &stored.named {
            let party = self.stored_party(&rule.address)?;
            let level = stored.naming(&party.addresses).unwrap_or(rule.level);
            if !party.veiled {
                let order = (party.shown.name.to_lowercase(), party.shown.chat.clone());
                named.insert(
                    order,
                    AccessRule { chat: Some(party.shown), all: false, level: level as i32 },
                );
            }
        }
        let all = stored.all.map(|level| AccessRule { chat: None, all: true, level: level as i32 });
        Ok(AccessRules {
            rules: all.into_iter().chain(named.into_values()).collect(),
            scripts_restricted: waxwing_policy::scripts_restricted(self.db, self.settings.scripts)?,
            detail,
        })
    }
}
