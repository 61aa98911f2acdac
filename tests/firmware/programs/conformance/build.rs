//! Turns the descriptor cases into a table of `Case`s in flash.

use std::{env, fs, path::Path};

use serde_json::Value;

/// `Some(&[..])` or `None`.
fn optional(value: &Value, render: impl Fn(&Value) -> String) -> String {
    match value {
        Value::Null => "None".into(),
        value => format!("Some({})", render(value)),
    }
}

fn slice(array: &Value) -> String {
    format!("&{array}")
}

fn byte_string(hex: &Value) -> String {
    let pairs = hex.as_str().unwrap().as_bytes().chunks(2);
    let escapes = pairs.map(|pair| format!("\\x{}", str::from_utf8(pair).unwrap()));
    format!("b\"{}\"", escapes.collect::<String>())
}

fn literal(name: &str, fields: &[(&str, String)]) -> String {
    let fields = fields
        .iter()
        .map(|(field, value)| format!("{field}: {value}, "));
    format!("{name} {{ {} }}", fields.collect::<String>())
}

fn render(case: &Value) -> String {
    let expect = &case["expect"];
    let given_shape = case["shape"].as_array().unwrap();
    let or = |key: &str, default: Value| case.get(key).cloned().unwrap_or(default);
    let (device, dtype) = (&case["device"], &case["dtype"]);
    let readable = expect.get("bytes").map(|bytes| !bytes.is_null());
    let shape = match case["shape_null"].as_bool() {
        Some(true) => &Value::Null,
        _ => &case["shape"],
    };
    let description = [
        ("version", optional(&case["version"], Value::to_string)),
        ("flags", case["flags"].to_string()),
        ("device", device.to_string()),
        (
            "dtype",
            format!("({}, {}, {})", dtype[0], dtype[1], dtype[2]),
        ),
        ("ndim", or("ndim", given_shape.len().into()).to_string()),
        ("shape", optional(shape, slice)),
        ("strides", optional(&case["strides"], slice)),
        ("byte_offset", case["byte_offset"].to_string()),
        ("deleter_null", or("deleter_null", false.into()).to_string()),
    ];
    let fields = [
        ("id", case["id"].to_string()),
        ("description", literal("Description", &description)),
        ("data_null", case["data_null"].to_string()),
        ("data_align", case["data_align"].to_string()),
        ("span", optional(&case["span_hex"], byte_string)),
        ("first_offset", or("first_offset", 0.into()).to_string()),
        ("imports", expect["import"].to_string()),
        ("deleted", expect["deleted"].to_string()),
        (
            "contiguous",
            optional(&expect["contiguous"], Value::to_string),
        ),
        ("readable", format!("{readable:?}")),
        ("bytes", optional(&expect["bytes"], byte_string)),
        ("typed", optional(&expect["typed"], Value::to_string)),
        ("mutable", optional(&expect["mutable"], Value::to_string)),
    ];
    literal("Case", &fields) + ",\n"
}

fn main() {
    let mut table = String::new();
    for name in ["edges", "producers"] {
        let path = format!("../../../cases/{name}.jsonl");
        println!("cargo::rerun-if-changed={path}");
        for line in fs::read_to_string(path).unwrap().lines() {
            table += &render(&serde_json::from_str(line).unwrap());
        }
    }
    let out = env::var("OUT_DIR").unwrap();
    fs::write(Path::new(&out).join("cases.rs"), format!("&[{table}]")).unwrap();
}
