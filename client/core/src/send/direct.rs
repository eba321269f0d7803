//! A message to one person: a copy for each of their devices and each of the owner's others.

use waxwing_wire::Node;

use super::{
    Draft,
    fan_out::{Copies, for_own_devices},
    reach::{Reach, reach},
};
use crate::{
    Addressing, Error,
    keys::sessions,
    live::Live,
    people::{addresses, tokens},
};

pub(super) async fn seal(live: &Live, to: &Addressing, draft: &Draft<'_>) -> Result<Node, Error> {
    let to_self = live.me.is_owner(&to.chat);
    let people = [to.own.clone(), to.chat.clone()];
    let people = &people[..if to_self { 1 } else { 2 }];
    let Reach { devices, refusal } = reach(live, people, true, <[_]>::to_vec).await?;
    let lacks_phone = || people.iter().any(|phone| !sessions::load(live, phone).is_open());
    if let Some(refusal) = refusal.filter(|_| lacks_phone()) {
        return Err(refusal);
    }
    let (ours, theirs): (Vec<_>, Vec<_>) =
        devices.into_iter().partition(|device| live.me.is_owner(&addresses::person(device)));

    let mut copies = Copies::default();
    copies.add(live, &theirs, &draft.plaintext, &draft.label);
    if to_self || !copies.sealed.is_empty() {
        copies.add(live, &ours, &for_own_devices(&draft.plaintext, &to.chat), &draft.label);
    }
    if copies.sealed.is_empty() {
        return Err(Error::NoDevices);
    }
    let phone = addresses::other_name(live, &to.chat).filter(|_| to.chat.is_lid());
    Ok(draft
        .label
        .stanza(draft.id, &to.chat)
        .with_optional("peer_recipient_pn", phone)
        .with_children(copies.addressed(live, None))
        .with_children(draft.reporting(&to.own, &to.chat))
        .with_children(draft.label.meta())
        .with_children(tokens::for_message(live, &to.chat).filter(|_| !to_self)))
}
