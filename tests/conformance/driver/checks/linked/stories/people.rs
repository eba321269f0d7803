//! Who is in a group, and who is blocked.

use waxwing_simulator::{GroupChange, OWNER};

use super::*;

pub fn group_administration(kind: Kind, sim: &Simulator) -> Client {
    let mut client = Client::link(kind, sim, Method::Qr);
    hears(&mut client, Say::text(ADA, "hello"));
    hears(&mut client, Say::text(BEN, "hello"));
    // A group lists its members by LID.
    let [ada, ben] = [ADA, BEN].map(|who| sim.addresses(who).unwrap().1.to_string());
    let group = client.does("create_group", json!({ "text": "Ferry", "members": [ada] }));
    assert_eq!(sim.group("Ferry").unwrap().id.as_str(), group);
    tells(&mut client, &group, "welcome");

    let mut change = |change: &str, text: &str| {
        client.does("change_group", json!({ "chat": group, "change": change, "text": text }));
        client.settle();
        sim.group(&group).unwrap()
    };
    assert_eq!(change("rename", "Harbour").subject, "Harbour");
    assert_eq!(change("add", &ben).members, [OWNER, ADA, BEN]);
    assert_eq!(change("promote", &ben).admins, [OWNER, BEN]);
    assert_eq!(change("demote", &ben).admins, [OWNER]);
    assert_eq!(change("remove", &ben).members, [OWNER, ADA]);
    assert_eq!(change("leave", "").members, [ADA]);

    let other = sim.create_group("Lighthouse", &[ADA, BEN]).unwrap();
    client.does("join_group", json!({ "text": sim.group("Lighthouse").unwrap().invite_code }));
    client.settle();
    tells(&mut client, other.as_str(), "thank you for the link");
    client
}

/// Someone else is the admin.
pub fn group_changes(kind: Kind, sim: &Simulator) -> Client {
    let mut client = Client::link(kind, sim, Method::Qr);
    let group = sim.create_group("Ferry", &[ADA, "me"]).unwrap();
    let group = group.as_str();
    tells(&mut client, group, "just us");

    sim.change_group(group, ADA, GroupChange::Add(BEN)).unwrap();
    sim.change_group(group, ADA, GroupChange::Subject("Harbour".into())).unwrap();
    client.sees("subject", group, "Harbour");
    hears(&mut client, Say::text(BEN, "hello").to(group));
    let id = tells(&mut client, group, "welcome").id;
    sim.wait_until("Ben has it", |sim| readers(sim, &id) == [ADA_JID, BEN_JID]).unwrap();

    sim.change_group(group, ADA, GroupChange::Remove(BEN)).unwrap();
    hears(&mut client, Say::text(ADA, "Ben has left").to(group));
    // These two keep the sender key that Ben holds, which the simulator does not allow.
    if !client.is(Program::Whatsmeow) && !client.is(Program::Baileys) {
        let next = tells(&mut client, group, "just us again").id;
        assert_ne!(sender_key_of(sim, &id), sender_key_of(sim, &next));
    }
    client
}

/// The start of a group message's ciphertext: a version, and most of its sender key's id.
fn sender_key_of(sim: &Simulator, id: &str) -> Vec<u8> {
    let transcript = sim.transcript();
    let message = transcript.iter().find(|it| it.tag == "message" && it.attr("id") == Some(id));
    message.unwrap().child("enc").unwrap().bytes()[..6].to_vec()
}

pub fn blocking(kind: Kind, sim: &Simulator) -> Client {
    let mut client = Client::link(kind, sim, Method::Qr);
    hears(&mut client, Say::text(ADA, "hello"));
    client.does("block", json!({ "chat": ADA_JID }));
    assert_eq!(sim.blocked(), [ADA]);
    client.does("unblock", json!({ "chat": ADA_JID }));
    assert!(sim.blocked().is_empty());
    client
}
