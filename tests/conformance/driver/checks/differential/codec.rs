use rand::seq::IndexedRandom;
use serde_json::{Map, json};
use waxwing_wire::{Content, Jid, Node, Spelling, decode, encode, encode_as};

use super::*;

with_each_peer!([baileys, whatsapp_rust] token_tables_are_the_same, nodes_survive_each_others_codec);

/// The single-byte table, then each page of the double-byte one.
fn tables(peer: &mut Peer) -> Vec<Vec<String>> {
    serde_json::from_value(peer.call("tokens", json!({}))).unwrap()
}

fn token_tables_are_the_same(program: Program) {
    let mut compared = 0;
    for (table, words) in tables(&mut Peer::start(program)).into_iter().enumerate() {
        for (index, word) in words.iter().enumerate().filter(|(_, word)| !word.is_empty()) {
            let page = table.checked_sub(1).map(|page| 236 + page as u8);
            let frame: Vec<u8> =
                [0, 0xF8, 1].into_iter().chain(page).chain([index as u8]).collect();
            assert_eq!(decode(frame.clone()).unwrap().tag, word);
            assert_eq!(encode(&Node::new(word)).unwrap(), frame, "{word}");
            compared += 1;
        }
    }
    assert_eq!(compared, 235 + 4 * 256);
}

fn nodes_survive_each_others_codec(program: Program) {
    let (mut peer, mut rng) = start(program);
    let words: Vec<_> =
        tables(&mut peer).concat().into_iter().filter(|word| is_plain(word)).collect();
    let mut nodes: Vec<_> = (0..300).map(|_| random_node(&mut rng, &words, 3)).collect();
    nodes.extend(
        [255, 256, (1 << 20) - 1, 1 << 20]
            .map(|length| Node::new("enc").with_bytes(vec![7; length])),
    );
    nodes.extend(
        [255, 256].map(|count| Node::new("list").with_children(vec![Node::new("item"); count])),
    );
    for node in nodes {
        let described = describe(&node);
        // The longer spellings are those with which the simulator varies its frames.
        for frame in
            [encode(&node), encode_as(&node, Spelling::Wide), encode_as(&node, Spelling::Literal)]
        {
            assert_eq!(
                peer.call("decode_node", json!({ "frame": hex::encode(frame.unwrap()) })),
                described
            );
        }
        let theirs = unhex(&peer.call("encode_node", json!({ "node": described })));
        assert_eq!(describe(&decode(theirs).unwrap()), described);
    }
}

/// Leaves out the tokens that JavaScript or an address parser would treat as more than a word.
fn is_plain(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && !word.contains(['@', '.'])
}

fn random_node(rng: &mut StdRng, words: &[String], depth: u32) -> Node {
    let mut node = Node::new(words.choose(rng).unwrap());
    for _ in 0..rng.random_range(0..5) {
        let name = words.choose(rng).unwrap();
        match rng.random_range(0..5) {
            0 => node.set(name, words.choose(rng).unwrap().as_str()),
            1 => node.set(name, random_text(rng, "0123456789-.")),
            2 => node.set(name, random_text(rng, "0123456789ABCDEF")),
            3 => node.set(name, random_text(rng, "abF0 é北😀")),
            _ => node.set(name, random_jid(rng)),
        }
    }
    match rng.random_range(0..3) {
        0 if depth > 0 => {
            let children: Vec<_> =
                (0..rng.random_range(1..4)).map(|_| random_node(rng, words, depth - 1)).collect();
            node.with_children(children)
        }
        1 => node.with_bytes(random_bytes(rng, 0..400)),
        _ => node,
    }
}

fn random_text(rng: &mut StdRng, alphabet: &str) -> String {
    let alphabet: Vec<_> = alphabet.chars().collect();
    (0..rng.random_range(1..140)).map(|_| alphabet.choose(rng).unwrap()).collect()
}

fn random_jid(rng: &mut StdRng) -> Jid {
    let (user, device) = (rng.random_range(1..1u64 << 50), rng.random_range(1..100));
    let forms = [
        format!("{user}@s.whatsapp.net"),
        format!("{user}:{device}@s.whatsapp.net"),
        format!("{user}@lid"),
        format!("{user}:{device}@lid"),
        format!("{user}:99@hosted"),
        format!("{user}:99@hosted.lid"),
        format!("{user}-{device}@g.us"),
        format!("{user}@newsletter"),
        "status@broadcast".into(),
    ];
    forms.choose(rng).unwrap().parse().unwrap()
}

fn describe(node: &Node) -> Value {
    let attrs: Map<_, _> =
        node.attrs.iter().map(|(name, value)| (name.to_string(), value.as_str().into())).collect();
    let content = match &node.content {
        Content::None => Value::Null,
        Content::Nodes(nodes) => nodes.iter().map(describe).collect(),
        Content::Bytes(_) | Content::Text(_) => hex::encode(node.bytes()).into(),
    };
    json!({ "tag": node.tag.as_str(), "attrs": attrs, "content": content })
}
