//! `waxwing doctor --report`: all that the maintainers need, and nothing private.

use std::fs;

use waxwing_scenarios::World;
use waxwing_simulator::{GroupChange, OWNER, Say};
use waxwing_wire::Node;

use super::ANA;

#[tokio::test]
async fn a_failed_link_names_the_report_which_shows_what_the_server_said() {
    let world = World::new().await;
    world.sim.configure(|settings| settings.query_errors.insert("md".into(), 429));
    world.cli(&["link", "--phone", OWNER]).exits(1).says("doctor --report");

    let written = world.cli(&["doctor", "--report"]).exits(0).stderr;
    let name = written.split([' ', ',']).find(|word| word.starts_with("waxwing-report-")).unwrap();
    let report = fs::read_to_string(world.path(name)).unwrap();
    for expected in [
        waxwing_api::VERSION,
        "web version 2.3000.",
        "stage=companion_hello",
        "<error code=429",
        "the link failed",
    ] {
        assert!(report.contains(expected), "no {expected:?} in {report}");
    }
    assert!(!report.contains(&OWNER[1..]), "{report}");
    world.cli(&["doctor", "--report", name]).exits(1).says(name);
    assert_eq!(fs::read_to_string(world.path(name)).unwrap(), report, "never written over");
}

#[tokio::test]
async fn a_report_holds_no_name_number_text_id_or_path_and_is_not_for_restricted_callers() {
    let world = World::new().await;
    world.cli(&["config", "set", "connection.device_name", "quillpen"]).ok();
    world.link_account("zora", &world.sim).await;
    world.sim.set_push_name(ANA, "ana@marmalade.example").unwrap();
    let group = world.sim.create_group("saltmarsh", &[ANA, "me"]).unwrap();
    world.sim.change_group("saltmarsh", ANA, GroupChange::Subject("heronry".into())).unwrap();
    let sent = world.sim.say(Say::text(ANA, "zugzwang").to("heronry")).unwrap();
    world.sim.wait_acknowledged().unwrap();
    world.cli(&["doctor", "--live", "--report", "live"]).ok();
    let ban = Node::new("failure").with("reason", 403).with("message", "appeal for 12025550100");
    world.sim.end_stream(ban);
    world.owner().await.until_state(waxwing_api::LinkState::Banned).await;
    fs::write(world.home.config(), "send.command = [\"nightjar\n").unwrap();

    world.cli(&["doctor", "--live", "--report", "banned"]).exits(1);
    let report =
        ["live", "banned"].map(|name| fs::read_to_string(world.path(name)).unwrap()).concat();
    for expected in
        ["type=skmsg", "online", "stopped: banned", "configuration: Error", "round trip: Ok"]
    {
        assert!(report.contains(expected), "no {expected:?} in {report}");
    }
    let lid = world.sim.addresses(ANA).unwrap().1;
    let words =
        "2025550 zora quillpen marmalade saltmarsh heronry zugzwang nightjar /tmp 127.0.0.1"
            .split(' ');
    for private in words.chain([group.user(), lid.user(), &sent.id]) {
        assert!(!report.contains(private), "{private:?} is in {report}");
    }

    world.cli(&["deny", ANA]).ok();
    world.script(&["doctor", "--report", "denied"]).exits(4);
    assert!(!world.path("denied").exists());
}
