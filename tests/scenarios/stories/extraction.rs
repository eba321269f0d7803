//! Attachments become searchable text, and a bad one costs only itself.

mod files;
mod speech;

use std::path::Path;

use serde_json::json;
use waxwing_api::{Message, ReadDocumentRequest, SearchRequest};
use waxwing_scenarios::{World, until};

const ANA: &str = "+12025550101";

/// Ana sends `file`, which later events can name by its file name.
async fn receive(world: &World, file: &Path) -> Message {
    let name = file.file_name().unwrap().to_str().unwrap();
    let voice = name.ends_with(".ogg");
    world.play(
        &json!({"do": "say", "from": ANA, "file": file, "voice": voice, "ref": name}).to_string(),
    );
    world.owner().await.messages(ANA).await.pop().unwrap()
}

/// Waits until the message's file has text, or a reason for having none, and returns that reason.
async fn until_read(world: &World, message: &Message) -> String {
    let owner = world.owner().await;
    let read = owner.until_message(ANA, |now| {
        let file = now.attachment.as_ref().filter(|_| now.id == message.id);
        file.is_some_and(|file| {
            file.pages > 0 || !["", "not extracted yet"].contains(&file.text_absent_reason.as_str())
        })
    });
    read.await.attachment.unwrap().text_absent_reason
}

#[tokio::test]
async fn a_search_hit_names_the_file_and_the_page() {
    let world = World::linked().await;
    let documents = [
        ("invoice.pdf", files::pdf(&["Dear Ana", "Invoice RE-20417 is due"]), "RE-20417", 2),
        ("lease.docx", files::docx(), "lighthouse", 2),
        ("lease-again.docx", files::docx(), "Harbour Lettings", 1),
        ("talk.pptx", files::pptx(), "opening", 1),
        ("costs.xlsx", files::xlsx(), "kayak 1250.5", 1),
        (
            "notes.txt",
            "\u{feff}Grüße\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect(),
            "grüße",
            1,
        ),
    ];
    for (name, bytes, query, page) in documents {
        let message = receive(&world, &world.file(name, bytes)).await;
        assert_eq!(until_read(&world, &message).await, "", "{name}");
        let request = SearchRequest { query: query.to_owned(), ..Default::default() };
        let found = world.owner().await.reading().search(request).await.unwrap().into_inner();
        assert_eq!((&found.messages[0].id, found.hits[0].page), (&message.id, page), "{name}");
        world.script(&["search", query]).says(name);
    }
}

#[tokio::test]
async fn a_documents_text_obeys_the_rules_and_goes_with_its_message() {
    let mut world = World::linked().await;
    let message = receive(
        &world,
        &world.file("code.pdf", files::pdf(&["the safe opens with quetzalcoatlus"])),
    )
    .await;
    until_read(&world, &message).await;
    let assistant = world.assistant("helper").await;
    let request = ReadDocumentRequest { message: message.id, page: 1 };

    assert!(assistant.search("quetzalcoatlus").await.is_empty());
    assert_eq!(
        assistant.reading().read_document(request.clone()).await.unwrap_err().code(),
        tonic::Code::NotFound
    );
    world.cli(&["allow", ANA]).ok();
    let page = assistant.reading().read_document(request).await.unwrap().into_inner();
    assert_eq!(page.text, "the safe opens with quetzalcoatlus");

    world.play(&json!({"do": "revoke", "from": ANA, "target": "code.pdf"}).to_string());
    assert!(assistant.search("quetzalcoatlus").await.is_empty());
    world.stop().await;
    let stored = std::fs::read(world.home.accounts().join("default/archive.db")).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains("quetzalcoatlus"));
}

#[tokio::test]
async fn a_damaged_or_huge_file_costs_only_itself() {
    let world = World::linked().await;
    let mut bad = vec![
        ("cut.pdf", files::pdf(&["whole"])[..60].to_vec(), "damaged"),
        (
            "bomb.docx",
            files::zip(&[("word/document.xml", &" ".repeat(101 << 20))]),
            "unpacks to more than",
        ),
        ("blank.pdf", files::pdf(&[""]), "no text"),
    ];
    if cfg!(target_os = "linux") {
        // Well within the limit on size, and each element costs far more memory than its four bytes.
        let elements = format!("<a>{}</a>", "<b/>".repeat(20 << 20));
        bad.push(("greedy.docx", files::zip(&[("word/document.xml", &elements)]), "memory"));
    }
    for (name, bytes, cause) in bad {
        let reason = until_read(&world, &receive(&world, &world.file(name, bytes)).await).await;
        assert!(reason.contains(cause), "{name}: {reason}");
    }
    receive(&world, &world.file("fine.pdf", files::pdf(&["still reading"]))).await;
    let owner = world.owner().await;
    until("the next file is read", async || owner.search("reading").await.pop()).await;
}
