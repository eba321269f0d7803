//! A contact's devices and identity key change while the client has sessions with them.

use super::*;

const ADA_LAPTOP: &str = "12025550101:1@s.whatsapp.net";

pub fn device_changes(kind: Kind, sim: &Simulator) -> Client {
    let mut client = Client::link(kind, sim, Method::Qr);
    let group = sim.create_group("Ferry", &[ADA, "me"]).unwrap();
    hears(&mut client, Say::text(ADA, "hello"));
    let reaches = |client: &mut Client, text: &str, devices: &[&str]| {
        client.settle();
        // whatsmeow keeps device lists by LID and looks for a notice's by number, so it learns of a
        // change only from the server's answer to a message.
        if client.is(Program::Whatsmeow) {
            tells(client, ADA_JID, &format!("before {text}"));
        }
        for chat in [ADA_JID, group.as_str()] {
            let id = tells(client, chat, &format!("{text} in {chat}")).id;
            sim.wait_until(text, |sim| readers(sim, &id) == devices).unwrap();
        }
    };
    reaches(&mut client, "one device", &[ADA_JID]);

    let laptop = sim.add_device(ADA).unwrap();
    hears(&mut client, Say::text(&laptop, "from the laptop"));
    hears(&mut client, Say::text(&laptop, "from the laptop to all").to("Ferry"));
    reaches(&mut client, "two devices", &[ADA_LAPTOP, ADA_JID]);

    sim.remove_device(&laptop).unwrap();
    hears(&mut client, Say::text(ADA, "the laptop is gone"));
    reaches(&mut client, "one device again", &[ADA_JID]);

    let tablet = sim.add_device("me").unwrap();
    hears(&mut client, Say::text(&tablet, "from my tablet").to(ADA));
    // Baileys takes no notice of a change to the account's own devices.
    if client.is(Program::Baileys) {
        return client;
    }
    client.settle();
    let id = tells(&mut client, ADA_JID, "with a copy for my tablet").id;
    let is_copy = |it: &Received| it.sent.id == id && it.reader.device() > 0;
    sim.wait_until("the tablet has it", |sim| sim.received().iter().any(is_copy)).unwrap();
    client
}

pub fn identity_change(kind: Kind, sim: &Simulator) -> Client {
    let mut client = Client::link(kind, sim, Method::Qr);
    let group = sim.create_group("Ferry", &[ADA, "me"]).unwrap();
    hears(&mut client, Say::text(ADA, "from the first phone"));
    tells(&mut client, ADA_JID, "to the first phone");
    tells(&mut client, group.as_str(), "to the first phone, in a group");

    sim.remove_device(ADA).unwrap();
    hears(&mut client, Say::text(ADA, "from the second phone"));
    hears(&mut client, Say::text(ADA, "from the second phone, in a group").to("Ferry"));
    tells(&mut client, ADA_JID, "to the second phone");

    // This time the client speaks first, with only the server's notice to go by.
    sim.remove_device(ADA).unwrap();
    client.settle();
    tells(&mut client, ADA_JID, "to the third phone");
    tells(&mut client, group.as_str(), "to the third phone, in a group");
    client
}
