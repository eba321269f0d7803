//! A network that cuts, stalls, repeats and reorders, and a clock that jumps.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use rand::{RngExt, seq::IndexedRandom};
use waxwing_api::{LinkRequest, LinkState, link_step::Step};
use waxwing_scenarios::{World, until};
use waxwing_simulator::{Fault, Settings};

use super::{disk::on_a_faulty_disk, ledger::*, support::*};

/// Ends whichever connection carries the byte that comes `after` so many in one direction.
#[derive(Clone, Copy)]
struct Trap {
    to_server: bool,
    after: usize,
    /// The connection stays open, and carries nothing more that way.
    stalls: bool,
}

/// Stands between the client and the simulator.
#[derive(Clone, Default)]
struct Relay(Arc<Mutex<Option<Trap>>>);

impl Relay {
    /// Returns the address that stands for `server`.
    fn serve(&self, server: String) -> String {
        let (listener, relay) = (TcpListener::bind("127.0.0.1:0").unwrap(), self.clone());
        let address = listener.local_addr().unwrap().to_string();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(&server) else { return };
                for (from, to, to_server) in [(&client, &server, true), (&server, &client, false)] {
                    let (from, to, relay) =
                        (from.try_clone().unwrap(), to.try_clone().unwrap(), relay.clone());
                    thread::spawn(move || relay.carry(from, to, to_server));
                }
            }
        });
        address
    }

    fn carry(&self, mut from: TcpStream, mut to: TcpStream, to_server: bool) {
        let mut buffer = [0; 4096];
        to.set_nodelay(true).ok();
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let sprung = self.0.lock().unwrap().take_if(|trap| {
                let springs = trap.to_server == to_server && trap.after < length;
                trap.after -= if trap.to_server == to_server && !springs { length } else { 0 };
                springs
            });
            let written = to.write_all(&buffer[..sprung.map_or(length, |trap| trap.after)]);
            if sprung.is_some_and(|trap| trap.stalls) {
                std::io::copy(&mut from, &mut std::io::sink()).ok();
            }
            if sprung.is_some() || written.is_err() {
                break;
            }
        }
        to.shutdown(Shutdown::Both).ok();
    }

    fn set(&self, trap: Option<Trap>) {
        *self.0.lock().unwrap() = trap;
    }

    fn has_sprung(&self) -> bool {
        self.0.lock().unwrap().is_none()
    }
}

async fn behind_a_relay() -> (World, Relay, Ledger) {
    let (mut world, relay, mut ledger) =
        (World::stopped(Settings::without_chats()), Relay::default(), Ledger::default());
    loosen_guards(&world);
    world.start().await;
    let endpoint = format!("ws://{}/ws/chat", relay.serve(world.sim.info().media_host));
    let request = LinkRequest { endpoint, ..World::link_request(&world.sim) };
    let mut steps = world.owner().await.accounts().link(request).await.unwrap().into_inner();
    while let Some(step) = steps.message().await.unwrap() {
        if let Some(Step::PairingCode(code)) = step.step {
            world.sim.type_code(&code).unwrap();
        }
    }
    ledger.introduce(&world);
    (world, relay, ledger)
}

async fn catch_up(world: &World, ledger: &mut Ledger) {
    ledger.say(world, 1);
    hurry(&world.owner().await, "it has caught up", || world.sim.pending() == 0).await;
    ledger.check(world).await;
}

/// With `ROUNDS=2000` that is every byte of the upgrade, the handshake, the login and a backlog.
#[tokio::test]
async fn cuts_at_any_byte_of_a_connection_lose_nothing() {
    const REACH: usize = 2000;
    let (world, relay, mut ledger) = behind_a_relay().await;
    let (api, mut rng, step) = (world.owner().await, seeded(), (REACH / rounds(15)).max(1));
    let ledger_in_use = std::cell::RefCell::new(&mut ledger);
    for start in (0..REACH).step_by(step) {
        for to_server in [true, false] {
            world.sim.drop_connection();
            relay.set(Some(Trap {
                to_server,
                after: start + rng.random_range(0..step),
                stalls: false,
            }));
            hurry(&api, "the connection is cut", || {
                if world.sim.pending() == 0 {
                    ledger_in_use.borrow_mut().say(&world, 10);
                }
                relay.has_sprung()
            })
            .await;
        }
    }
    catch_up(&world, &mut ledger).await;
    assert_nothing_was_asked_for_again(&world);
    println!("{} connections, {} messages", world.sim.connections(), ledger.owed.len());
}

#[tokio::test]
async fn a_send_that_is_cut_short_and_repeated_is_seen_at_most_once() {
    let (world, relay, mut ledger) = behind_a_relay().await;
    let (api, mut rng) = (world.owner().await, seeded());
    for (round, to) in [ILSE, CHOIR, KOFI].into_iter().cycle().take(12).enumerate() {
        let (text, to_server) = (ledger.text(), round % 2 == 0);
        let after = rng.random_range(0..if to_server { 500 } else { 100 });
        for trap in [Some(Trap { to_server, after, stalls: false }), None] {
            relay.set(trap);
            ledger.send(&api, to, &text).await;
            relay.set(None);
            catch_up(&world, &mut ledger).await;
        }
    }
    assert!(ledger.sends.values().any(|went| !went) && !world.sim.inbox().is_empty());
}

#[tokio::test]
async fn a_stall_in_the_middle_of_a_frame_is_given_up_in_either_direction() {
    let (world, relay, mut ledger) = behind_a_relay().await;
    world.cli(&["config", "set", "connection.keepalive_seconds", "1"]).ok();
    for to_server in [true, false] {
        let connections = world.sim.connections();
        relay.set(Some(Trap { to_server, after: 17, stalls: true }));
        catch_up(&world, &mut ledger).await;
        assert!(world.sim.connections() > connections);
    }
}

#[tokio::test]
async fn a_server_that_never_answers_holds_up_neither_reads_nor_stopping() {
    let (mut world, _, mut ledger) = behind_a_relay().await;
    let connections = world.sim.connections();
    world.sim.configure(|settings| settings.answers_handshakes = false);
    world.sim.drop_connection();
    world.sim.wait_until("it dials again", |sim| sim.connections() > connections).unwrap();
    assert_eq!(world.owner().await.status().await.state(), LinkState::Connecting);
    assert_eq!(world.owner().await.search("ordeal").await.len(), ledger.owed.len());
    world.stop().await;
    world.sim.configure(|settings| settings.answers_handshakes = true);
    world.start().await;
    catch_up(&world, &mut ledger).await;
}

#[tokio::test]
async fn repeated_and_reordered_stanzas_are_stored_once() {
    let (world, _, mut ledger) = behind_a_relay().await;
    let mut rng = seeded();
    for _ in 0..rounds(400) {
        let say = ledger.line();
        let fault = [Some(Fault::Hold), Some(Fault::Twice), None].choose(&mut rng).unwrap();
        world.sim.say(fault.iter().fold(say, |say, fault| say.fault(*fault))).unwrap();
        if rng.random_ratio(1, 30) {
            world.sim.release();
        }
    }
    world.sim.release();
    catch_up(&world, &mut ledger).await;
    assert_nothing_was_asked_for_again(&world);
}

#[tokio::test]
async fn a_jumping_clock_loses_no_message_and_frees_no_quota() {
    const DAY: i64 = 24 * 60 * 60;
    let (world, faults, mut ledger) = on_a_faulty_disk().await;
    let api = world.owner().await;
    for offset in [2 * DAY, -400 * DAY, 400 * DAY, 0] {
        let text = ledger.text();
        ledger.send(&api, ILSE, &text).await;
        let before = world.sim.connections();
        faults.set("clock", offset);
        if offset > 0 {
            // It takes the jump for a sleep.
            until("it reconnects", async || (world.sim.connections() > before).then_some(())).await;
        }
        catch_up(&world, &mut ledger).await;
    }
    assert_eq!(world.sim.inbox().len(), 4);
}
