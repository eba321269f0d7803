//! What each case prepares, what it times and what it checks.

use std::collections::HashSet;
use std::time::Duration;

use rand::RngExt;
use waxwing_simulator::{Say, Simulator};

use super::{Contestant, Kind, Outcome};
use crate::corpus::{Writer, address, number, skewed};
use crate::measure::Samples;

/// In every measured message, so that one search counts them.
const MARK: &str = "measured";
/// How many queued messages whatsapp-rust commits together. It waits three seconds for fewer.
const PEER_BATCH: usize = 400;
const GROUPS: usize = 10;
const GROUP_SIZE: usize = 30;
/// Between live messages, so that each finds the client at rest.
const PAUSE: Duration = Duration::from_millis(2);

/// A person as the simulator names them, who has a profile name from now on.
fn introduce(sim: &Simulator, writer: &Writer, person: usize) -> String {
    sim.set_push_name(&number(person), &writer.name(person)).unwrap();
    number(person)
}

fn marked(writer: &mut Writer, from: &str, chat: usize) -> Say {
    Say::text(from, &format!("{} {MARK}", writer.text(chat)))
}

/// Opens a session with each of `count` people, who have had an answer and so will step its ratchet.
async fn acquaint(client: &mut Contestant, writer: &Writer, count: usize) {
    for person in 0..count {
        client.sim().say(Say::text(&introduce(client.sim(), writer, person), "hello")).unwrap();
    }
    client.settle();
    for person in 0..count {
        client.send(&address(person), "hello to you").await;
    }
    client.sim().wait_until("everyone has an answer", |sim| sim.inbox().len() == count).unwrap();
}

/// Queues `size` messages while the client is away, and times it until it has confirmed them all.
async fn drain(client: &mut Contestant, size: usize, mut next: impl FnMut() -> Say) -> Outcome {
    // Streamed, the end of the queue would reach whatsapp-rust before it has worked through the
    // rest, which it would then commit one by one. So the end waits, and no batch is left open.
    client.sim().configure(|settings| settings.delays_backlog_end = true);
    let size = if client.kind == Kind::Baileys { size } else { size.next_multiple_of(PEER_BATCH) };
    client.stop().await;
    let first = jiff::Timestamp::now().as_second() - size as i64;
    for place in 0..size {
        client.sim().say(next().at(first + place as i64)).unwrap();
    }
    let (start, cpu_before) = client.start().await;
    client.settle();
    let (wall, cpu) = (start.elapsed().as_secs_f64(), client.process().cpu() - cpu_before);
    client.check_arrival(MARK, size).await;
    Outcome { wall: wall * 1e6 / size as f64, cpu: cpu * 1e6 / size as f64, p99: None }
}

/// People write in bursts, and the owner answers from the phone.
pub async fn backlog_direct(client: &mut Contestant, writer: &mut Writer, size: usize) -> Outcome {
    let people = size.div_ceil(500).max(10);
    acquaint(client, writer, people).await;
    let (mut person, mut owners_turn) = (0, false);
    drain(client, size, || {
        match writer.rng.random_range(0..6) {
            0 => (person, owners_turn) = (skewed(&mut writer.rng, people), false),
            1 | 2 => owners_turn = !owners_turn,
            _ => {}
        }
        match owners_turn {
            true => marked(writer, "me", person).to(&number(person)),
            false => marked(writer, &number(person), person),
        }
    })
    .await
}

/// Every member has written before, so their sender keys are known.
pub async fn backlog_group(client: &mut Contestant, writer: &mut Writer, size: usize) -> Outcome {
    let sim = client.sim();
    let mut groups = Vec::new();
    for group in 0..(size / 1000).clamp(1, GROUPS) {
        let people = (0..GROUP_SIZE).map(|member| group * GROUP_SIZE + member);
        let members = Vec::from_iter(people.map(|person| introduce(sim, writer, person)));
        let everyone = Vec::from_iter(members.iter().map(String::as_str).chain(["me"]));
        let id = sim.create_group(&format!("Club {group}"), &everyone).unwrap().to_string();
        for member in &members {
            sim.say(Say::text(member, "hello").to(&id)).unwrap();
        }
        groups.push((id, members));
    }
    let (mut group, mut member) = (0, 0);
    drain(client, size, || {
        if writer.rng.random_ratio(1, 8) {
            group = skewed(&mut writer.rng, groups.len());
        }
        if writer.rng.random_ratio(2, 3) {
            member = skewed(&mut writer.rng, GROUP_SIZE);
        }
        let (id, members) = &groups[group];
        marked(writer, &members[member], group).to(id)
    })
    .await
}

pub async fn backlog_new(client: &mut Contestant, writer: &mut Writer, size: usize) -> Outcome {
    let (sim, mut person) = (client.sim().clone(), 0);
    // A client uploads its one-time keys a moment after it has gone online.
    std::thread::sleep(Duration::from_millis(500));
    drain(client, size, || {
        person += 1;
        let sender = introduce(&sim, writer, person);
        marked(writer, &sender, person)
    })
    .await
}

/// The clock is the server's, so that the time in which the simulator encrypts a message is left out.
pub async fn live_latency(client: &mut Contestant, writer: &mut Writer, size: usize) -> Outcome {
    const PEOPLE: usize = 10;
    acquaint(client, writer, PEOPLE).await;
    client.stop().await;
    client.start().await;
    client.settle();
    std::thread::sleep(Duration::from_millis(500));
    let (mut times, cpu_before) = (Samples::default(), client.process().cpu());
    for person in (0..PEOPLE).cycle().take(size) {
        client.sim().say(marked(writer, &number(person), person)).unwrap();
        client.sim().wait_acknowledged().unwrap();
        times.0.push(client.sim().last_answer_time().unwrap().as_secs_f64() * 1e3);
        std::thread::sleep(PAUSE);
    }
    let cpu = (client.process().cpu() - cpu_before) * 1e3 / size as f64;
    client.check_arrival(MARK, size).await;
    Outcome { wall: times.median(), cpu, p99: Some(times.quantile(0.99)) }
}

/// Each member has a phone and a companion. The clock stops when the server has the stanza, before
/// the simulator spends time on decrypting every copy.
pub async fn group_fanout(client: &mut Contestant, devices: usize) -> Outcome {
    let sim = client.sim().clone();
    let members = Vec::from_iter((0..devices.div_ceil(2)).map(number));
    members.iter().for_each(|member| drop(sim.add_device(member).unwrap()));
    let everyone = Vec::from_iter(members.iter().map(String::as_str).chain(["me"]));
    let group = sim.create_group("Everyone", &everyone).unwrap();
    client.settle();
    std::thread::sleep(Duration::from_millis(500));

    let cpu_before = client.process().cpu();
    let start = client.send(group.as_str(), MARK).await;
    let readers = |sim: &Simulator| {
        let copies = sim.received().into_iter().filter(|copy| copy.group.is_some());
        HashSet::<_>::from_iter(copies.map(|copy| copy.reader)).len()
    };
    // The owner's phone reads it too.
    sim.wait_until("every device has read it", |sim| readers(sim) == 2 * members.len() + 1)
        .unwrap();
    let wall = sim.last_message_arrival().unwrap() - start;
    let cpu = client.process().cpu() - cpu_before;
    Outcome { wall: wall.as_secs_f64() * 1e3, cpu: cpu * 1e3, p99: None }
}
