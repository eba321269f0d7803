//! A bar or a denial follows a number to its LID, and a number that changes hands takes no rights along.

use std::fs;

use tonic::Code;
use waxwing_api::{Guard, LinkState, ResolveRequest};
use waxwing_scenarios::{Api, World, until};
use waxwing_simulator::{Addressing, Say};
use waxwing_whatsapp as wa;

use crate::cast::*;

const CLINIC: &str = "+12025550151";
const PLUMBER: &str = "+12025550152";

/// Someone writes under their LID alone, which this returns.
fn masked(world: &World, number: &str, words: &str) -> String {
    world.sim.set_addressing(number, Addressing::LidOnly).unwrap();
    world.sim.say(Say::text(number, words)).unwrap();
    world.sim.wait_acknowledged().unwrap();
    world.sim.addresses(number).unwrap().1.to_string()
}

async fn look_up(api: &Api, number: &str) -> Result<bool, Code> {
    let reply = api.accounts().resolve(ResolveRequest { number: number.to_owned() }).await;
    reply.map(|reply| reply.get_ref().registered).map_err(|status| status.code())
}

#[tokio::test]
async fn a_listed_number_without_a_country_bars_hidden_numbers_until_it_has_one() {
    let world = ready().await;
    let [clinic, plumber] = [CLINIC, PLUMBER].map(|number| masked(&world, number, "hello"));
    fs::write(world.home.never_send(), "202 555 0151").unwrap();
    for to in [&clinic, &plumber] {
        world.cli(&["send", to, "one"]).exits(4).says("never-send.txt");
    }
    world.cli(&["status"]).says("202 555 0151").says("default_country");
    world.cli(&["send", "Ilse", "two"]).ok();

    set(&world, "default_country", "US");
    world.cli(&["send", &clinic, "three"]).exits(4).says("is listed");
    world.cli(&["send", &plumber, "four"]).ok();
    assert_eq!(inbox(&world), ["two", "four"]);
    assert_eq!(world.owner().await.status().await.warnings, [""; 0]);
}

#[tokio::test]
async fn a_listed_number_beyond_the_budget_still_counts_and_goes_before_other_look_ups() {
    let world = ready().await;
    let (owner, clinic) = (world.owner().await, masked(&world, CLINIC, "hello"));
    let absent = (0..30).map(|index| format!("+4477009002{index:02}\n"));
    fs::write(world.home.never_send(), String::from_iter(absent) + CLINIC).unwrap();
    assert_eq!(guard(&send(&owner, text(&clinic, "hi")).await), Guard::NeverSend);
    world.cli(&["status"]).says("line 31").says("minutes");
    assert_eq!(look_up(&owner, PLUMBER).await, Err(Code::ResourceExhausted));
    assert!(inbox(&world).is_empty());
}

#[tokio::test]
async fn a_number_denied_while_offline_hides_every_hidden_number_until_it_is_looked_up() {
    let world = ready().await;
    let (owner, assistant) = (world.owner().await, world.assistant("claude").await);
    let [_, _, friend] =
        [(CLINIC, "note results"), (PLUMBER, "note valve"), ("+12025550153", "note tea")]
            .map(|(number, words)| masked(&world, number, words));
    world.cli(&["allow", "--all"]).ok();
    world.cli(&["allow", &friend]).ok();
    let seen =
        async || Vec::from_iter(assistant.search("note").await.into_iter().map(|it| it.text));

    world
        .sim
        .configure(|settings| settings.login_failure = [("reason".into(), "503".into())].into());
    world.sim.drop_connection();
    owner.until_state(LinkState::Connecting).await;
    world.cli(&["deny", CLINIC]).ok();
    assert_eq!(seen().await, ["note tea"]);
    world.cli(&["status"]).says(CLINIC).says("once waxwing is connected");
    assert!(!format!("{:?}", assistant.status().await).contains("0151"));

    world.sim.configure(|settings| settings.login_failure.clear());
    world.cli(&["reconnect"]);
    until("it is looked up", async || (seen().await.len() > 1).then_some(())).await;
    assert_eq!(seen().await, ["note tea", "note valve"]);
}

#[tokio::test]
async fn an_assistant_looks_up_only_what_a_rule_names_and_the_budget_outlives_a_restart() {
    let mut world = ready().await;
    let assistant = world.assistant("claude").await;
    world.cli(&["allow", "--all"]).ok();
    world.cli(&["allow", PLUMBER]).ok();
    for number in [CLINIC, ILSE] {
        assert_eq!(look_up(&assistant, number).await, Err(Code::PermissionDenied));
    }
    for _ in 0..30 {
        assert_eq!(look_up(&assistant, PLUMBER).await, Ok(false));
    }
    restart(&mut world).await;
    assert_eq!(look_up(&world.owner().await, ILSE).await, Err(Code::ResourceExhausted));
    world.sim.addresses(CLINIC).unwrap();
    world.cli(&["send", CLINIC, "hi", "--first-contact"]).exits(4).says("look-ups");
}

/// Returns the LID of the number's old holder.
fn pass_on(world: &World, number: &str) -> String {
    let old = world.sim.addresses(number).unwrap().1.to_string();
    world.sim.pass_number_on(number).unwrap();
    world.sim.say(Say::text(number, "who is this")).unwrap();
    world.sim.wait_acknowledged().unwrap();
    old
}

#[tokio::test]
async fn a_numbers_new_holder_gets_neither_the_chat_nor_the_rule_nor_what_waits() {
    let world = ready().await;
    let (owner, assistant) = (world.owner().await, world.assistant("claude").await);
    world.cli(&["allow", "Ilse", "--send"]).ok();
    let pending = send(&assistant, text("Ilse", "the key is under the mat")).await;
    let old = pass_on(&world, ILSE);

    assert_eq!(owner.texts(ILSE).await, ["who is this"]);
    assert_eq!(owner.texts(&old).await, ["hello from Ilse"]);
    assert_eq!(assistant.texts("Ilse").await, ["hello from Ilse"]);
    assert!(assistant.search("who").await.is_empty());
    assert_eq!(guard(&send(&assistant, text(ILSE, "hi")).await), Guard::Access);
    world.cli(&["approve", &pending.id]).exits(4);
    assert!(inbox(&world).is_empty());
}

#[tokio::test]
async fn a_denial_and_a_bar_stay_on_both_holders_of_a_number() {
    let world = ready().await;
    let assistant = world.assistant("claude").await;
    world.cli(&["allow", "--all"]).ok();
    world.cli(&["deny", "Ilse"]).ok();
    fs::write(world.home.never_send(), format!("{ILSE}\nKofi")).unwrap();
    for number in [ILSE, KOFI] {
        let old = pass_on(&world, number);
        for to in [number, &old] {
            world.cli(&["send", to, "hi"]).exits(4).says("is listed");
            assert_eq!(assistant.texts(to).await.is_empty(), number == ILSE, "{to}");
        }
    }
}

#[tokio::test]
async fn a_lid_that_the_phone_says_was_replaced_stays_one_person() {
    let world = ready().await;
    world.cli(&["allow", "Ilse"]).ok();
    let old = pass_on(&world, ILSE);
    let (number, new) = world.sim.addresses(ILSE).unwrap();
    let [pn, assigned_lid, latest_lid] =
        [number.user(), old.trim_end_matches("@lid"), new.user()].map(|digits| digits.parse().ok());
    let mapping = wa::LidMigrationMapping { pn, assigned_lid, latest_lid };
    world.sim.say(Say::lid_migration(vec![mapping])).unwrap();
    world.sim.wait_acknowledged().unwrap();
    let texts = world.assistant("claude").await.texts(ILSE).await;
    assert_eq!(texts, ["hello from Ilse", "who is this"]);
}
