//! Finds the devices that a message goes to, and opens the sessions that it needs.

use waxwing_wire::Jid;

use crate::{
    Error,
    keys::bundle::{self, DEVICE_IS_GONE},
    live::Live,
    people::devices,
};

pub struct Reach {
    /// All but this one, with or without a session.
    pub devices: Vec<Jid>,
    /// Why the server gave no keys, if it refused. The other devices can still be written to.
    pub refusal: Option<Error>,
}

/// `needing_sessions` picks the devices that get a copy of their own.
pub async fn reach(
    live: &Live,
    people: &[Jid],
    with_hosted: bool,
    needing_sessions: impl Fn(&[Jid]) -> Vec<Jid>,
) -> Result<Reach, Error> {
    let mut may_ask_again = true;
    loop {
        devices::refresh(live, people).await?;
        let all = people.iter().flat_map(|person| devices::of(live, person, with_hosted));
        let devices: Vec<_> = all.filter(|device| !live.me.is_this(device)).collect();
        let refusal = match bundle::ensure_sessions(live, &needing_sessions(&devices)).await {
            Ok(()) => None,
            // The stale lists have been dropped, so the next round has new ones.
            Err(Error::Refused { code: DEVICE_IS_GONE, .. }) if may_ask_again => {
                may_ask_again = false;
                continue;
            }
            Err(refusal @ Error::Refused { .. }) => Some(refusal),
            Err(error) => return Err(error),
        };
        return Ok(Reach { devices, refusal });
    }
}
