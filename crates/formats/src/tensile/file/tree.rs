//! A library file as an untyped tree.

use rmpv::Value;

pub(super) fn pack(tree: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, tree).expect("a Vec takes any write");
    bytes
}

pub(super) fn field<'a>(map: &'a mut Value, key: &str) -> Option<&'a mut Value> {
    let Value::Map(fields) = map else { return None };
    fields.iter_mut().find(|(name, _)| name.as_str() == Some(key)).map(|(_, value)| value)
}

pub(super) fn list<'a>(map: &'a mut Value, key: &str) -> Option<&'a mut Vec<Value>> {
    match field(map, key)? {
        Value::Array(items) => Some(items),
        _ => None,
    }
}

/// Calls `visit` on `tree` and on every map in it, but for the rows of size tables.
pub(super) fn each_map(tree: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    if tree.is_map() {
        visit(tree);
    }
    match tree {
        Value::Array(items) => {
            for item in items {
                each_map(item, visit);
            }
        }
        Value::Map(fields) => {
            for (key, value) in fields {
                if key.as_str() != Some("table") {
                    each_map(value, visit);
                }
            }
        }
        _ => {}
    }
}

pub(super) fn map<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::Map(fields.map(|(key, value)| (key.into(), value)).into())
}
