//! Writes a tree in the layout that Tensile writes.

use super::node::{Node, Value};

impl Node {
    /// The value on one line.
    pub(crate) fn flow(&self) -> String {
        match &self.value {
            Value::Scalar(text) if self.quoted => quoted(text),
            Value::Scalar(_) if self.is_null() => "null".to_owned(),
            Value::Scalar(text) => scalar(text),
            Value::List(items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(Self::flow)).join(", "))
            }
            Value::Map(fields) => {
                let each =
                    fields.iter().map(|(key, value)| format!("{}: {}", scalar(key), value.flow()));
                format!("{{{}}}", Vec::from_iter(each).join(", "))
            }
        }
    }

    /// Appends the value with a line for each field. The first line has `indent` columns already.
    pub(crate) fn block(&self, indent: usize, text: &mut String) {
        let fields = self.fields().unwrap_or_default();
        if fields.is_empty() {
            text.extend([&self.flow(), "\n"]);
            return;
        }
        for (position, (key, value)) in fields.iter().enumerate() {
            text.extend([&" ".repeat(if position == 0 { 0 } else { indent }), &scalar(key), ":"]);
            let inner = value.fields().unwrap_or_default();
            if inner.iter().all(|(_, each)| matches!(each.value, Value::Scalar(_))) {
                text.extend([" ", &value.flow(), "\n"]);
            } else {
                text.extend(["\n", &" ".repeat(indent + 2)]);
                value.block(indent + 2, text);
            }
        }
    }
}

/// A word that had no quotes. Numbers and booleans must stay without; any other is a string anyway.
fn scalar(text: &str) -> String {
    let is_safe =
        |character: char| character.is_ascii_alphanumeric() || "_.+- ".contains(character);
    let plain = text.chars().all(is_safe) && text.trim() == text;
    let starts_well = !matches!(text.split(' ').next(), Some("" | "-" | "---" | "..."));
    if plain && starts_well { text.to_owned() } else { quoted(text) }
}

fn quoted(text: &str) -> String {
    if text.chars().all(|character| matches!(character, ' '..='~')) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let escape = |character: char| match character {
        ' '..='~' if !matches!(character, '"' | '\\') => character.to_string(),
        _ => format!("\\U{:08x}", u32::from(character)),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escape)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::parse;
    use super::*;

    #[test]
    fn strings_numbers_and_nulls_keep_their_kinds() {
        let tree = parse("a: '12'\nb: 12\nc:\nd: \"\"\ne: x, y\nf: {g: {0: [-1.5e-3]}}\n").unwrap();
        let mut text = String::new();
        tree.block(0, &mut text);
        assert_eq!(text, "a: '12'\nb: 12\nc: null\nd: ''\ne: 'x, y'\nf:\n  g:\n    0: [-1.5e-3]\n");
    }

    proptest! {
        #[test]
        fn any_text_reads_back(text in "\\PC{0,4}|[-. :#'\"\n\t\\\\a]{0,5}") {
            let written = format!("[{}, {}]", scalar(&text), quoted(&text));
            for item in parse(&written).unwrap().list().unwrap() {
                prop_assert_eq!(item.text().unwrap(), &text);
            }
        }
    }
}
