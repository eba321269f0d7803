//! waxwing, judged by three clients that work on the real service.
//!
//! Each check's name ends with the peer that it needs, so that `run` can select by peer.

/// Turns each `fn(Program)` into one test for each of the peers in brackets, or else for all three.
macro_rules! with_each_peer {
    (@program baileys) => { waxwing_conformance::Program::Baileys };
    (@program whatsapp_rust) => { waxwing_conformance::Program::WhatsappRust };
    (@program whatsmeow) => { waxwing_conformance::Program::Whatsmeow };
    (@check $check:ident [$($peer:ident),+]) => {
        mod $check {$(
            #[test]
            fn $peer() {
                super::$check(with_each_peer!(@program $peer));
            }
        )+}
    };
    ($($check:ident),+ $(,)?) => {
        with_each_peer!([baileys, whatsapp_rust, whatsmeow] $($check),+);
    };
    ($peers:tt $($check:ident),+ $(,)?) => {
        $(with_each_peer!(@check $check $peers);)+
    };
}

mod differential;
mod linked;
mod production;
mod samples;
mod schema;

/// Fixes our side of every random check. The peers draw their own keys.
fn seed() -> u64 {
    std::env::var("SEED").map_or(1, |seed| seed.parse().expect("SEED is a number"))
}
