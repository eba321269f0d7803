//! From no account to a linked one, and the ways in which that can fail.

use tonic::{Code, Status};
use waxwing_api::{GetStatusRequest, LinkRequest, LinkState, link_step::Step};
use waxwing_scenarios::World;
use waxwing_simulator::{Say, Simulator};
use waxwing_wire::{Jid, Node};

use super::{ANA, FUTURE_REVISION};

/// Links with `phone` as the number, or with none by QR code. `shown` gets each code.
async fn link(world: &World, phone: &str, shown: impl Fn(&str)) -> Result<(), Status> {
    let request = LinkRequest { phone: phone.to_owned(), ..World::link_request(&world.sim) };
    let mut steps = world.owner().await.accounts().link(request).await?.into_inner();
    while let Some(step) = steps.message().await? {
        if let Some(Step::Qr(code) | Step::PairingCode(code)) = step.step {
            shown(&code);
        }
    }
    Ok(())
}

async fn scan(world: &World, phone: &Simulator) -> Result<(), Status> {
    link(world, "", |code| phone.scan_qr(code).unwrap()).await
}

async fn assert_nothing_is_linked(world: &World) {
    let status =
        world.owner().await.accounts().get_status(GetStatusRequest {}).await.unwrap().into_inner();
    assert!(
        status.accounts.iter().all(|account| account.state() == LinkState::NotLinked),
        "{status:?}"
    );
    assert!(!world.sim.info().linked);
}

fn code_requests(sim: &Simulator) -> Vec<Node> {
    let hello = |stanza: &Node| {
        stanza
            .child("link_code_companion_reg")
            .filter(|it| it.attr("stage") == Some("companion_hello"))
            .cloned()
    };
    sim.transcript().iter().filter_map(hello).collect()
}

#[tokio::test]
async fn a_scanned_code_links_and_the_client_logs_in_by_itself_after_the_restart() {
    let world = World::new().await;
    scan(&world, &world.sim).await.unwrap();
    let status = world.owner().await.status().await;
    assert_eq!((status.state(), status.number), (LinkState::Connected, world.sim.info().number));
    let is_login: Vec<_> =
        world.sim.logins().iter().map(|login| login.payload.username.is_some()).collect();
    assert_eq!(is_login, [false, true]);
    assert_eq!(scan(&world, &world.sim).await.unwrap_err().code(), Code::AlreadyExists);
}

#[tokio::test]
async fn a_number_is_taken_as_people_write_it_but_needs_its_country() {
    let world = World::new().await;
    let refusal = link(&world, "07700 900123", |_| panic!("a code was shown")).await.unwrap_err();
    assert!(
        refusal.code() == Code::InvalidArgument && refusal.message().contains("country"),
        "{refusal}"
    );
    assert_eq!(world.sim.connections(), 0);

    let phone = world.sim.account("+447700900123").unwrap();
    link(&world, "+44 7700 900123", |code| phone.type_code(code).unwrap()).await.unwrap();
    let asked_for: Vec<_> =
        code_requests(&phone).iter().map(|request| request.jid("jid").unwrap()).collect();
    assert_eq!(asked_for, [Jid::pn("447700900123")]);
}

#[tokio::test]
async fn a_mistyped_code_can_be_typed_again() {
    let world = World::new().await;
    link(&world, &world.sim.info().number, |code| {
        world.sim.type_code("AAAA-AAAA").ok();
        let finished = |stanza: &Node| {
            stanza.descendant(&["link_code_companion_reg", "companion_identity_public"]).is_some()
        };
        world
            .sim
            .wait_until("the wrong code is answered", |sim| sim.transcript().iter().any(finished))
            .unwrap();
        world.sim.type_code(code).unwrap();
    })
    .await
    .unwrap();
    assert_eq!(code_requests(&world.sim).len(), 1);
}

#[tokio::test]
async fn throttling_and_expiry_are_explained_and_not_looped_on() {
    let world = World::new().await;
    let number = world.sim.info().number;
    let expired = link(&world, &number, |_| world.sim.drop_connection()).await.unwrap_err();
    assert!(expired.message().contains("expired"), "{expired}");

    world.sim.configure(|settings| settings.query_errors.insert("md".into(), 429));
    let throttled = link(&world, &number, |_| panic!("a code was shown")).await.unwrap_err();
    assert!(
        throttled.code() == Code::ResourceExhausted && throttled.message().contains("QR"),
        "{throttled}"
    );
    assert_eq!((code_requests(&world.sim).len(), world.sim.connections()), (2, 2));
    assert_nothing_is_linked(&world).await;
}

#[tokio::test]
async fn the_current_version_is_fetched_before_linking() {
    let world = World::new().await;
    world.sim.configure(|settings| settings.oldest_revision = FUTURE_REVISION);
    scan(&world, &world.sim).await.unwrap();
    assert_eq!(world.sim.logins().len(), 2, "registered and logged in, never refused");
}

#[tokio::test]
async fn a_server_without_the_pinned_root_hears_nothing_about_the_device() {
    let world = World::new().await;
    let request = LinkRequest { root_key: "09".repeat(32), ..World::link_request(&world.sim) };
    let mut steps = world.owner().await.accounts().link(request).await.unwrap().into_inner();
    let refusal = steps.message().await.unwrap_err();
    assert!(refusal.message().contains("could not prove"), "{refusal}");
    assert!(world.sim.logins().is_empty());
}

#[tokio::test]
async fn the_archive_outlives_a_link_and_takes_only_its_own_number_again() {
    let mut world = World::linked().await;
    world.sim.say(Say::text(ANA, "from the first link")).unwrap();
    world.sim.wait_acknowledged().unwrap();
    world.cli(&["unlink"]).ok();
    assert_nothing_is_linked(&world).await;
    let connections = world.sim.connections();
    world.restart().await;
    assert_nothing_is_linked(&world).await;
    assert_eq!(world.sim.connections(), connections, "an unlinked account dials nothing");

    let stranger = world.sim.account("+12025550149").unwrap();
    let by_qr = scan(&world, &stranger).await.unwrap_err();
    let by_code = link(&world, "+12025550149", |_| panic!("a code was shown")).await.unwrap_err();
    for refusal in [by_qr, by_code] {
        assert!(refusal.message().contains("another phone number"), "{refusal}");
    }
    assert!(!stranger.info().linked);
    // The simulator's phone counts a refusal of its honest offer against the client.
    world
        .sim
        .wait_until("the refusal has arrived", |sim| sim.take_violations().len() == 1)
        .unwrap();

    world.link().await;
    world.sim.say(Say::text(ANA, "from the second")).unwrap();
    world.sim.wait_acknowledged().unwrap();
    assert_eq!(world.owner().await.texts(ANA).await, ["from the first link", "from the second"]);
}
