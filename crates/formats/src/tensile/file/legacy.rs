//! What rocBLAS 5.5's files lack of 6.4's.

use rmpv::Value;
use rocsmith_diagnostic::Result;
use serde::Deserialize;

use super::tree::{each_map, field, list, map, pack};
use crate::tensile::library::{Library, LibraryFile, Solution, from_slice, unreadable};

/// The field of a solution that tells the two forms apart.
pub(super) const FIRST_LATER_FIELD: &str = "taskPredicate";

/// Conditions that 5.5 has never heard of. They hold for every call that it can make.
const LATER_PREDICATES: [&str; 2] = ["F32XdlMathOp", "StochasticRounding"];

/// The fields that came later, each with the part of a solution that has it and its neutral value.
fn later_fields() -> [(&'static str, &'static str, Value); 5] {
    [
        ("problemType", "f32XdlMathOp", "Float".into()),
        ("problemType", "stochasticRounding", false.into()),
        ("sizeMapping", "streamK", 0.into()),
        ("sizeMapping", "streamKAtomic", 0.into()),
        ("sizeMapping", "preloadKernargs", 0.into()),
    ]
}

/// Whether the file is in 5.5's form, if its solutions show that.
pub(super) fn is_legacy(file: &Value) -> Option<bool> {
    let solution = file["solutions"].as_array()?.first().filter(|first| first["name"].is_str())?;
    Some(solution[FIRST_LATER_FIELD].is_nil())
}

/// Reads a file in 5.5's form. Only one solution at a time is held as an untyped tree.
pub(super) fn parse(name: &str, bytes: &[u8]) -> Result<LibraryFile> {
    #[derive(Deserialize)]
    struct File {
        solutions: Vec<Upgraded>,
        library: Library,
    }
    let File { solutions, library } = from_slice(bytes).map_err(|why| unreadable(name, why))?;
    Ok(LibraryFile {
        solutions: solutions.into_iter().map(|upgraded| upgraded.0).collect(),
        library,
    })
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct Upgraded(Solution);

impl TryFrom<Value> for Upgraded {
    type Error = rmp_serde::decode::Error;

    fn try_from(mut solution: Value) -> Result<Self, Self::Error> {
        add(&mut solution, FIRST_LATER_FIELD, map([("type", "TruePred".into())]));
        for (part, key, value) in later_fields() {
            if let Some(part) = field(&mut solution, part) {
                add(part, key, value);
            }
        }
        from_slice(&pack(&solution)).map(Self)
    }
}

pub(super) fn downgrade(file: &mut Value) {
    for solution in list(file, "solutions").into_iter().flatten() {
        // The check for room in the workspace was one of the problem's, and said how much.
        let bytes = solution["sizeMapping"]["workspaceSizePerElemC"].clone();
        if bytes.as_u64() != Some(0)
            && let Some(all) =
                field(solution, "problemPredicate").and_then(|predicate| list(predicate, "value"))
        {
            let check = [("type", "WorkspaceCheck".into()), ("index", 0.into()), ("value", bytes)];
            all.push(map(check));
        }
        remove(solution, FIRST_LATER_FIELD);
        for (part, key, _) in later_fields() {
            if let Some(part) = field(solution, part) {
                remove(part, key);
            }
        }
    }
    let is_later =
        |term: &Value| term["type"].as_str().is_some_and(|kind| LATER_PREDICATES.contains(&kind));
    each_map(file, &mut |node| {
        if let Some(terms) = list(node, "value") {
            terms.retain(|term| !is_later(term));
        }
    });
}

fn add(map: &mut Value, key: &str, value: Value) {
    if field(map, key).is_none()
        && let Value::Map(fields) = map
    {
        fields.push((key.into(), value));
    }
}

fn remove(map: &mut Value, key: &str) {
    if let Value::Map(fields) = map {
        fields.retain(|(name, _)| name.as_str() != Some(key));
    }
}
