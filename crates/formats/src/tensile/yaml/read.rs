//! Builds the tree from `saphyr-parser`'s events, within limits on depth and on aliases.

use std::collections::BTreeMap;

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};

use super::node::{LineError, Node, Value};

/// Logic files nest five deep.
const MAX_DEPTH: usize = 32;
/// How many values aliases may stand for in all. AMD's files use them for short lists.
const MAX_ALIASED: usize = 4_000_000;

pub(crate) fn parse(text: &str) -> Result<Node, LineError> {
    let mut reader =
        Reader { parser: Parser::new_from_str(text), anchors: BTreeMap::new(), aliased: 0 };
    let root = reader.node(0)?.ok_or(LineError { line: 1, message: "the file is empty".into() })?;
    match reader.node(0)? {
        None => Ok(root),
        Some(second) => Err(second.error("a second YAML document starts here")),
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: BTreeMap<usize, Node>,
    aliased: usize,
}

impl<'a> Reader<'a> {
    /// The next value, or `None` at the end of the enclosing one.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, LineError> {
        let (event, line) = loop {
            match self.parser.next() {
                None => return Ok(None),
                Some(Err(error)) => {
                    let line = error.marker().line() as u32;
                    return Err(LineError { line, message: error.info().to_owned() });
                }
                Some(Ok((
                    Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd,
                    _,
                ))) => {}
                Some(Ok((event, span))) => break (event, span.start.line() as u32),
            }
        };
        if depth > MAX_DEPTH {
            return Err(too_deep(line));
        }
        let quoted = matches!(event, Event::Scalar(_, style, ..) if style != ScalarStyle::Plain);
        let (value, anchor) = match event {
            // Copied, since the parser's own string can have far more room than text.
            Event::Scalar(text, _, anchor, _) => (Value::Scalar(String::from(&*text)), anchor),
            Event::SequenceStart(anchor, _) => {
                let mut items = Vec::new();
                while let Some(item) = self.node(depth + 1)? {
                    items.push(item);
                }
                (Value::List(items), anchor)
            }
            Event::MappingStart(anchor, _) => {
                let mut fields = Vec::new();
                while let Some(key) = self.node(depth + 1)? {
                    let Value::Scalar(name) = key.value else {
                        return Err(key.error("a key must be a name"));
                    };
                    // The parser gives an empty scalar for a value that is left out.
                    let Some(value) = self.node(depth + 1)? else { break };
                    if name == "<<" {
                        fields.splice(0..0, value.fields()?.iter().cloned());
                    } else {
                        fields.push((name, value));
                    }
                }
                (Value::Map(fields), anchor)
            }
            Event::Alias(anchor) => {
                let unfinished =
                    || LineError { line, message: "this alias refers to itself".into() };
                let node = self.anchors.get(&anchor).ok_or_else(unfinished)?;
                charge(&mut self.aliased, node, depth, line)?;
                return Ok(Some(Node { line, ..node.clone() }));
            }
            _ => return Ok(None),
        };
        let node = Node { line, value, quoted };
        if anchor != 0 {
            charge(&mut self.aliased, &node, depth, line)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Some(node))
    }
}

/// Counts a copy of `node`, placed `depth` deep, against the limits.
fn charge(aliased: &mut usize, node: &Node, depth: usize, line: u32) -> Result<(), LineError> {
    *aliased += 1;
    if *aliased > MAX_ALIASED {
        let message = format!("aliases stand for more than {MAX_ALIASED} values");
        return Err(LineError { line, message });
    }
    if depth > MAX_DEPTH {
        return Err(too_deep(line));
    }
    match &node.value {
        Value::Scalar(text) => *aliased += text.len() / size_of::<Node>(),
        Value::List(items) => {
            for item in items {
                charge(aliased, item, depth + 1, line)?;
            }
        }
        Value::Map(fields) => {
            for (_, value) in fields {
                charge(aliased, value, depth + 1, line)?;
            }
        }
    }
    Ok(())
}

fn too_deep(line: u32) -> LineError {
    LineError { line, message: format!("values are nested more than {MAX_DEPTH} deep") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aliases_expand_within_a_limit() {
        let tree = parse("a: &x [1, 2]\nb: *x\n").unwrap();
        assert_eq!(tree.field("b").unwrap().counts().unwrap(), [1, 2]);
        let mut bomb = "- &a0 [x, x]\n".to_owned();
        for i in 1..25 {
            bomb += &format!("- &a{i} [{}]\n", format!("*a{}, ", i - 1).repeat(9));
        }
        assert!(parse(&bomb).unwrap_err().message.contains("aliases"));
    }

    #[test]
    fn deep_nesting_is_refused() {
        let chain = (1..99).map(|i| format!("- &a{i} [*a{}]\n", i - 1)).collect::<String>();
        for text in ["- ".repeat(100_000) + "x", format!("- &a0 x\n{chain}")] {
            assert!(parse(&text).unwrap_err().message.contains("nested"));
        }
    }

    #[test]
    fn a_merged_mapping_gives_way_to_the_mappings_own_keys_and_the_last_key_wins() {
        let tree = parse("- &base {a: 1, b: 2}\n- {b: 3, <<: *base, c: 4, c: 5}\n").unwrap();
        let merged = &tree.list().unwrap()[1];
        assert_eq!(["a", "b", "c"].map(|key| merged.get(key).unwrap().count().unwrap()), [1, 3, 5]);
    }

    #[test]
    fn what_is_not_one_plain_document_is_refused_with_its_line() {
        for (text, line, message) in [
            ("", 1, "the file is empty"),
            ("a\n---\nb\n", 3, "a second YAML document"),
            ("a: 1\n[b]: 2\n", 2, "a key must be a name"),
            ("- a\n- &x [*x]\n", 2, "refers to itself"),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.line == line && error.message.contains(message), "{text}: {error:?}");
        }
    }
}
