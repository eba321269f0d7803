//! Voice notes. The ignored story needs espeak-ng, opusenc and the model; `tests/speech/run` runs it.

use std::{path::PathBuf, process::Command};

use waxwing_api::TranscribeRequest;
use waxwing_scenarios::World;
use waxwing_simulator::Settings;

use super::{ANA, receive};

#[tokio::test]
async fn without_a_model_the_error_says_what_is_needed_and_nothing_is_downloaded() {
    let world = World::linked().await;
    let note = receive(&world, &world.file("note.ogg", b"OggS")).await;
    world.cli(&["allow", ANA]).ok();

    let request = TranscribeRequest { message: note.id.clone(), all: false };
    let mut steps =
        world.assistant("helper").await.files().transcribe(request).await.unwrap().into_inner();
    assert!(steps.message().await.unwrap_err().message().contains("`waxwing transcribe"));
    assert!(!world.home.root().join("models").exists());

    world
        .cli(&["transcribe", &note.id])
        .exits(1)
        .says("cannot download the speech model openai/whisper-small");
    world
        .cli(&["config", "set", "transcribe.model", "whisper"])
        .exits(2)
        .says("neither a model's name");
    world.cli(&["config", "set", "transcribe.model", world.path("empty").to_str().unwrap()]).ok();
    world.cli(&["transcribe", &note.id]).exits(1).says("has no config.json");
}

/// `text` is SSML.
fn record(world: &World, name: &str, voice: &str, text: &str) -> PathBuf {
    let (speech, note) = (world.path("speech.wav"), world.path(name));
    let run = |command: &mut Command| assert!(command.status().unwrap().success());
    run(Command::new("espeak-ng").args(["-m", "-s", "150", "-v", voice, text, "-w"]).arg(&speech));
    run(Command::new("opusenc").args(["--quiet", "--bitrate", "24"]).args([&speech, &note]));
    note
}

#[tokio::test]
#[ignore = "downloads openai/whisper-tiny"]
async fn voice_notes_become_searchable_text() {
    let mut world = World::stopped(Settings::default());
    // This service alone may reach beyond loopback, for the model. Its account is the simulator's.
    let network =
        std::env::vars().filter(|(name, _)| name.starts_with("SSL_CERT_") || name == "HF_ENDPOINT");
    world.start_with(|service| _ = service.env_remove("ALL_PROXY").envs(network)).await;
    world.link().await;
    let owner = world.owner().await;
    world.cli(&["config", "set", "transcribe.model", "openai/whisper-tiny"]).ok();

    let flowers =
        receive(&world, &record(&world, "a.ogg", "en-us", "Thank you so much for the flowers."))
            .await;
    assert!(!world.home.root().join("models").exists());
    world
        .cli(&["transcribe", &flowers.id])
        .exits(0)
        .says("openai/whisper-tiny (15")
        .says("flowers");
    world.cli(&["read", ANA]).says("flowers").says("machine");
    world.cli(&["export", "--format", "txt"]).says("flowers");
    assert_eq!(owner.search("flowers").await[0].id, flowers.id);

    let pause = r#"<break time="10s"/>"#;
    let silence = receive(&world, &record(&world, "b.ogg", "en-us", pause)).await;
    let german = receive(
        &world,
        &record(
            &world,
            "c.ogg",
            "de",
            "Kannst du auf dem Weg nach Hause noch Brot und Milch kaufen?",
        ),
    )
    .await;
    let filler = format!(
        "We should leave early tomorrow because the traffic will be terrible near the airport. {pause}"
    );
    let long = receive(
        &world,
        &record(
            &world,
            "d.ogg",
            "en-us",
            &(filler.repeat(25) + "And do not forget your umbrella."),
        ),
    )
    .await;
    let damaged = receive(&world, &world.file("e.ogg", b"OggS")).await;
    world
        .cli(&["transcribe", "--all"])
        .exits(0)
        .says("Transcribed 3 voice notes")
        .says("1 could not be");
    world.cli(&["transcribe", "--all"]).exits(0).says("Transcribed 0 voice notes");
    world.cli(&["transcribe", &damaged.id]).exits(1).says("only Ogg Opus");

    let messages = owner.messages(ANA).await;
    let heard = |id: &str| {
        messages.iter().find(|message| message.id == id).unwrap().transcript.to_lowercase()
    };
    assert_eq!(heard(&silence.id), "");
    assert!(heard(&german.id).contains("nach hause"), "{}", heard(&german.id));
    assert!(heard(&long.id).contains("umbrella"), "{}", heard(&long.id));
    assert!(heard(&long.id).matches("traffic").count() >= 23, "{}", heard(&long.id));

    world.cli(&["config", "set", "transcribe.auto", "true"]).ok();
    receive(&world, &record(&world, "f.ogg", "en-us", "Call me back when you get this.")).await;
    owner.until_message(ANA, |message| message.transcript.contains("back")).await;

    world.play(&serde_json::json!({"do": "revoke", "from": ANA, "target": "a.ogg"}).to_string());
    assert!(owner.search("flowers").await.is_empty());
}
