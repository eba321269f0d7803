//! One admitted call: who makes it, on which account, and how it reads the archive.

use std::sync::Arc;

use tonic::Status;
use waxwing_api::DEMO_ACCOUNT;
use waxwing_archive::{MediaSource, media_source};
use waxwing_policy::Caller;
use waxwing_query::Reader;

use crate::{account::Account, config::InForce, errors::Failure, leftover_demo, service::Service};

#[derive(Clone)]
pub struct Call {
    pub caller: Caller,
    pub account: Arc<Account>,
    pub service: Arc<Service>,
}

impl Call {
    pub fn config(&self) -> Arc<InForce> {
        self.service.config.current()
    }

    pub fn sees_everything(&self) -> bool {
        self.service.sees_everything(&self.caller)
    }

    /// Notes in the audit log that the caller has done `action`, to the chat at `address` if any.
    pub async fn audit(&self, action: &str, address: &str) {
        self.account.outbox.note(&self.caller, action, address, "done").await;
    }

    pub async fn media_of(&self, message: String) -> Result<MediaSource, Status> {
        let row = self.read(move |reader| reader.locate(&message)).await?.row;
        let source = self.account.read(move |db| Ok(media_source(db, row)?)).await?;
        source.ok_or_else(|| Status::not_found("that message has no file"))
    }

    /// Reads what the caller may see. Rules and settings are looked up afresh each time, so that a
    /// change reaches open streams too. This blocks; [`Call::read`] does not.
    pub fn read_blocking<T>(
        &self,
        work: impl FnOnce(&Reader<'_>) -> waxwing_query::Result<T>,
    ) -> Result<T, Status> {
        let config = self.config();
        let settings = config.for_reading(&self.account.client.state());
        let outcome = self.account.archive.read(|db| {
            let scope = waxwing_policy::scope(
                db,
                &self.caller,
                self.service.restriction.scripts(&config.config.scripts),
            )?;
            Ok::<_, Failure>(work(
                &Reader::new(db, &scope, &settings).keeping(&self.account.names)?,
            )?)
        });
        Ok(outcome?)
    }

    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Reader<'_>) -> waxwing_query::Result<T> + Send + 'static,
    ) -> Result<T, Status> {
        let call = self.clone();
        blocking(move || call.read_blocking(work)).await
    }
}

/// A call that links, imports or restores, on an account that it may have created.
pub struct Target {
    pub call: Call,
    pub created: bool,
}

impl Target {
    /// Success clears a leftover demo away, and gives a sentence about that. Failure leaves no empty
    /// account behind.
    pub async fn settle(self, succeeded: bool) -> Option<&'static str> {
        let (accounts, account) = (&self.call.service.accounts, &self.call.account);
        let simulated = account.client.endpoint().is_some_and(|endpoint| endpoint.is_simulated());
        if succeeded && account.name != DEMO_ACCOUNT && !simulated {
            return leftover_demo::clear_away(&self.call.service).await;
        } else if !succeeded && self.created && self.is_untouched().await {
            accounts.remove(Some(&account.name)).await.ok();
        }
        None
    }

    /// Another call may have started to fill the account meanwhile.
    async fn is_untouched(&self) -> bool {
        let filled = self.call.account.read(|db| {
            Ok(db.query_row("SELECT EXISTS (SELECT 1 FROM message)", [], |row| {
                row.get::<_, bool>(0)
            })?)
        });
        matches!(filled.await, Ok(false))
            && self.call.account.state().connection == waxwing_core::Connection::Unlinked
    }
}

/// Runs `work` off the runtime's threads.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Status> + Send + 'static,
) -> Result<T, Status> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|_| Status::internal("the call failed; see the service's log"))?
}
