//! Library files as YAML.

use std::fmt::Write;

use rmpv::Value;
use rocsmith_diagnostic::{Result, decode_text};

use crate::tensile::library::unreadable;
use crate::tensile::yaml::{self, Node};

pub(super) fn write(file: &Value) -> String {
    let mut text = "---".to_owned();
    block(file, 0, &mut text);
    text + "\n...\n"
}

/// What holds no further map goes on one line, so a size table has a line for each row.
fn block(value: &Value, indent: usize, text: &mut String) {
    fn has_map(value: &Value) -> bool {
        value.is_map() || value.as_array().is_some_and(|items| items.iter().any(has_map))
    }
    let mut line = |start: &str, value| {
        text.push('\n');
        text.extend(std::iter::repeat_n(' ', indent));
        text.push_str(start);
        block(value, indent + 2, text);
    };
    match value {
        Value::Array(items) if has_map(value) => {
            for item in items {
                line("-", item);
            }
        }
        Value::Map(fields) if fields.iter().any(|(_, value)| has_map(value)) => {
            for (key, value) in fields {
                let mut start = String::new();
                flow(key, &mut start);
                line(&(start + ":"), value);
            }
        }
        _ => {
            text.push(' ');
            flow(value, text);
        }
    }
}

fn flow(value: &Value, text: &mut String) {
    let is_word = |word: &str| {
        word.starts_with(|letter: char| letter.is_ascii_alphabetic())
            && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter))
            && !["true", "false", "null", "yes", "no", "on", "off", "y", "n"]
                .contains(&&*word.to_ascii_lowercase())
    };
    // Writing to a `String` cannot fail.
    _ = match value {
        Value::Array(items) => {
            text.push('[');
            for (position, item) in items.iter().enumerate() {
                text.push_str(if position == 0 { "" } else { ", " });
                flow(item, text);
            }
            text.write_char(']')
        }
        Value::Map(fields) => {
            text.push('{');
            for (position, (key, value)) in fields.iter().enumerate() {
                text.push_str(if position == 0 { "" } else { ", " });
                flow(key, text);
                text.push_str(": ");
                flow(value, text);
            }
            text.write_char('}')
        }
        Value::String(string) => match string.as_str().unwrap_or_default() {
            word if is_word(word) => text.write_str(word),
            other => write!(text, "'{}'", other.replace('\'', "''")),
        },
        // With no exponent, which YAML 1.1 takes only with a sign and a point.
        Value::F64(number) if number.fract() == 0.0 => write!(text, "{number:.1}"),
        other => write!(text, "{other}"),
    };
}

pub(super) fn read(name: &str, bytes: &[u8]) -> Result<Value> {
    super::compressed::check_size(bytes).map_err(|why| unreadable(name, why))?;
    let text = decode_text(bytes)
        .map_err(|error| unreadable(name, format!("line {}: {error}", error.line)))?;
    let root = yaml::parse(&text)
        .map_err(|error| unreadable(name, format!("line {}: {}", error.line, error.message)))?;
    Ok(typed(&root))
}

fn typed(node: &Node) -> Value {
    match &node.value {
        yaml::Value::List(items) => Value::Array(items.iter().map(typed).collect()),
        yaml::Value::Map(fields) => {
            // What alpha or beta must be is the one kind of name that looks like a number.
            let names_scalar = fields.iter().any(|(key, kind)| {
                key == "type" && matches!(kind.text(), Ok("AlphaValue" | "BetaValue"))
            });
            let value = |node: &Node| match node.text() {
                Ok(text) if names_scalar => text.into(),
                _ => typed(node),
            };
            Value::Map(
                fields.iter().map(|(key, node)| (key.as_str().into(), value(node))).collect(),
            )
        }
        yaml::Value::Scalar(text) => {
            if let Ok(switch) = text.parse::<bool>() {
                switch.into()
            } else if let Ok(number) = text.parse::<i64>() {
                number.into()
            } else if let Ok(number) = text.parse::<u64>() {
                number.into()
            } else if let Ok(number) = node.real() {
                number.into()
            } else {
                text.as_str().into()
            }
        }
    }
}
