//! The `model` setting, against a tiny model and a stand-in for the hub.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use super::found;
use crate::support::*;

/// A model of four words, of which two mean much the same.
fn tiny_model() -> [(&'static str, Vec<u8>); 2] {
    let vocab = json!({"car": 0, "automobile": 1, "soup": 2, "red": 3});
    let tokenizer = json!({"model": {"type": "WordPiece", "vocab": vocab}});
    let tensor = json!({"dtype": "F32", "shape": [4, 3], "data_offsets": [0, 48]});
    let header = json!({"embeddings.word_embeddings.weight": tensor}).to_string();
    let rows = [[1.0, 0.0, 0.0], [0.9, 0.1, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0_f32]];
    let mut weights = (header.len() as u64).to_le_bytes().to_vec();
    weights
        .extend(header.bytes().chain(rows.iter().flatten().flat_map(|value| value.to_le_bytes())));
    [("tokenizer.json", tokenizer.to_string().into_bytes()), ("model.safetensors", weights)]
}

/// Serves the tiny model as `acme/tiny`, and with its files cut short as `acme/cut`.
fn hub() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: String = lines.take_while(|line| !line.is_empty()).collect();
            let cut = head.contains("/acme/cut/");
            let file = tiny_model()
                .into_iter()
                .find(|(name, _)| head.contains(&format!("/resolve/main/{name} ")));
            let (status, body) = match file {
                Some((_, body)) if cut || head.contains("/acme/tiny/") => ("200 OK", body),
                _ => ("404 Not Found", Vec::new()),
            };
            let length = body.len() + usize::from(cut);
            let head = format!(
                "HTTP/1.1 {status}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n"
            );
            stream.write_all(&[head.into_bytes(), body].concat()).unwrap();
        }
    });
    address
}

#[test]
fn a_model_from_a_folder_matches_words_by_meaning_until_it_is_unset() {
    let li = Home::new("li");
    li.add("t", "red car");
    assert!(found(&li, "automobile").is_empty());
    for (name, bytes) in tiny_model() {
        li.write(&format!("tiny/{name}"), bytes);
    }
    li.ok("config set model tiny");
    assert_eq!(found(&li, "automobile"), ["red car"]);
    li.ok("config set model none");
    assert!(found(&li, "automobile").is_empty());
}

#[test]
fn a_model_is_fetched_from_the_hub_and_a_failure_changes_nothing() {
    let (li, hub) = (Home::new("li"), hub());
    li.add("t", "red car");
    let set = |name: &str| {
        let mut command = li.command(["config", "set", "model", name]);
        Outcome::of(command.env("HF_ENDPOINT", &hub).env("NO_PROXY", "127.0.0.1"), b"")
    };
    set("acme/tiny").exits(0);
    li.write("empty/README", "");
    for (name, code, why) in [
        ("acme/absent", 3, "no public model"),
        ("acme/cut", 1, "cannot fetch"),
        ("../acme?x", 2, "neither a folder"),
        ("empty", 2, "tokenizer.json"),
    ] {
        let refused = set(name).exits(code);
        assert!(refused.stderr.contains(why), "{}", refused.stderr);
    }
    assert_eq!(li.ok("config get model").trim(), "acme/tiny");
    assert_eq!(found(&li, "automobile"), ["red car"]);
}
