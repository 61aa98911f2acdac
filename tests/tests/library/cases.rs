//! The descriptor cases, through the `replay` command.

use std::{fs, process::Command};

use serde_json::Value;

fn json_lines(bytes: &[u8]) -> Vec<Value> {
    serde_json::Deserializer::from_slice(bytes)
        .into_iter()
        .map(Result::unwrap)
        .collect()
}

fn replay(name: &str) {
    let file = format!("{}/cases/{name}", env!("CARGO_MANIFEST_DIR"));
    let output = Command::new(env!("CARGO_BIN_EXE_xtask"))
        .args(["replay", &file])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let (cases, outcomes) = (
        json_lines(&fs::read(file).unwrap()),
        json_lines(&output.stdout),
    );
    assert!(!cases.is_empty());
    assert_eq!(cases.len(), outcomes.len());
    for (case, outcome) in cases.iter().zip(&outcomes) {
        assert_eq!(case["id"], outcome["id"]);
        for (key, expected) in case["expect"].as_object().unwrap() {
            assert_eq!(outcome.get(key), Some(expected), "{key} of {outcome}");
        }
    }
}

#[test]
fn real_producers() {
    replay("producers.jsonl");
}

#[test]
fn edges() {
    replay("edges.jsonl");
}
