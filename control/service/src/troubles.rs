//! What an account holds back or misses, for `status` and `doctor`. It concerns hidden chats too.

use tonic::Status;
use waxwing_outbox::UnresolvedNumber;

use crate::{account::Account, downloads};

/// Of a long list of numbers, this many are named.
const NAMED: usize = 10;

pub struct Trouble {
    pub check: &'static str,
    pub detail: String,
    pub remedy: String,
}

pub async fn of(account: &Account) -> Vec<Trouble> {
    find(account).await.unwrap_or_else(|error| {
        let (detail, remedy) = (error.message().to_owned(), "Run `waxwing doctor`".to_owned());
        vec![Trouble { check: "database", detail, remedy }]
    })
}

async fn find(account: &Account) -> Result<Vec<Trouble>, Status> {
    let mut unresolved = account.outbox.unresolved_numbers().await?;
    if let Some(more @ 1..) = unresolved.len().checked_sub(NAMED) {
        unresolved.truncate(NAMED);
        unresolved[NAMED - 1].detail +=
            &format!(", or one of {more} more listed or denied numbers");
    }
    let trouble =
        |UnresolvedNumber { detail, remedy }| Trouble { check: "hidden numbers", detail, remedy };
    let mut troubles = Vec::from_iter(unresolved.into_iter().map(trouble));
    troubles.extend(account.read(|db| Ok(downloads::missed(db)?)).await?);
    Ok(troubles)
}
