//! What the owner does besides writing.

use waxwing_api::GetSendingRequest;
use waxwing_scenarios::World;

use crate::cast::*;

fn read_receipts(world: &World) -> usize {
    world
        .sim
        .transcript()
        .iter()
        .filter(|node| node.tag == "receipt" && node.attr("type") == Some("read"))
        .count()
}

#[tokio::test]
async fn only_what_others_can_notice_needs_sending_to_be_on() {
    let world = ready().await;
    let owner = world.owner().await;
    world.cli(&["sending", "off"]).ok();
    for marks in [["Ilse", "pinned"], ["Ilse", "muted"], ["Kofi", "archived"]] {
        world.cli(&["mark", marks[0], marks[1]]).ok();
    }
    let chat = async |name| owner.chats().await.into_iter().find(|chat| chat.name == name).unwrap();
    assert!(chat("Ilse").await.pinned && chat("Ilse").await.muted && chat("Kofi").await.archived);
    world.cli(&["mark", "Ilse", "read"]).exits(4);
    world.cli(&["mark", "Kofi", "blocked"]).exits(4);
    world.cli(&["group", "create", "Choir", "Ilse"]).exits(4);
    world.cli(&["group", "join", "https://chat.whatsapp.com/AbC123"]).exits(4);
    assert_eq!((read_receipts(&world), chat("Ilse").await.unread), (0, 1));

    world.cli(&["sending", "on"]).ok();
    world.cli(&["mark", "Ilse", "read"]).ok();
    assert_eq!((read_receipts(&world), chat("Ilse").await.unread), (1, 0));
    world.cli(&["mark", "Kofi", "blocked"]).ok();
    assert_eq!(world.sim.blocked(), [KOFI]);
}

#[tokio::test]
async fn adding_someone_to_a_group_counts_as_a_message_to_them() {
    let world = ready().await;
    let stranger = "+12025550151";
    world.sim.addresses(stranger).unwrap();
    let used = async || {
        let state = world
            .owner()
            .await
            .sending()
            .get_sending(GetSendingRequest {})
            .await
            .unwrap()
            .into_inner();
        (state.day.unwrap().used, state.first_contacts.unwrap().used)
    };
    set(&world, "send.per_day", "1");
    world.cli(&["group", "create", "Choir", "Ilse", "Kofi"]).exits(4).says("send.per_day");
    assert_eq!(used().await, (0, 0));
    set(&world, "send.per_day", "30");
    world.cli(&["group", "create", "Choir", "Ilse", "Kofi"]).ok();

    world.cli(&["group", "add", "Choir", stranger]).exits(4).says("--first-contact");
    std::fs::write(world.home.never_send(), stranger).unwrap();
    world
        .cli(&["group", "add", "Choir", stranger, "--first-contact"])
        .exits(4)
        .says("never-send.txt");
    std::fs::remove_file(world.home.never_send()).unwrap();
    world.cli(&["group", "add", "Choir", stranger, "--first-contact"]).ok();
    assert_eq!(used().await, (3, 1));

    world.cli(&["group", "promote", "Choir", "Ilse"]).ok();
    world.cli(&["group", "remove", "Choir", "Kofi"]).ok();
    world.cli(&["group", "rename", "Choir", "Singers"]).ok();
    let group = world.sim.group("Singers").unwrap();
    assert_eq!(group.members.len(), 3);
    world.cli(&["group", "leave", group.id.as_str()]).ok();
    assert_eq!(world.sim.group("Singers").unwrap().members.len(), 2);
}

#[tokio::test]
async fn a_group_is_joined_by_its_link() {
    let world = ready().await;
    world.sim.create_group("Rowing", &[ILSE, KOFI]).unwrap();
    let code = world.sim.group("Rowing").unwrap().invite_code;
    world.cli(&["group", "join", "https://example.com/rowing"]).says("not an invitation");
    world.cli(&["group", "join", &format!("https://chat.whatsapp.com/{code}?mode=share")]).ok();
    world.cli(&["send", "Rowing", "hello all"]).ok();
    assert_eq!(inbox(&world), ["hello all"]);
}
