//! Gives the solutions of a library file further conditions, and its placeholders other names.
//!
//! This works on the untyped tree, so that all else stays as it is.

use std::collections::BTreeMap;

use rmpv::Value;
use rocsmith_diagnostic::Result;

use super::removal::edit;
use super::{Format, each_map, field, list};
use crate::tensile::Predicate;

/// The library file `name`, in which the solution with each index has these `conditions` too. The
/// result is never compressed.
pub fn with_conditions(
    name: &str,
    format: Format,
    bytes: &[u8],
    conditions: &BTreeMap<u32, Vec<Predicate>>,
) -> Result<Vec<u8>> {
    edit(name, format, bytes, |file| {
        for solution in list(file, "solutions").into_iter().flatten() {
            let index = solution["index"].as_u64().and_then(|index| u32::try_from(index).ok());
            let Some(added) = index.and_then(|index| conditions.get(&index)) else { continue };
            let Some(predicate) = field(solution, "problemPredicate") else { continue };
            if predicate["type"].as_str() != Some("And") {
                let fields = [("type", "And".into()), ("value", vec![predicate.clone()].into())];
                *predicate = Value::Map(fields.map(|(key, value)| (key.into(), value)).into());
            }
            if let Some(terms) = list(predicate, "value") {
                terms.extend(added.iter().map(untyped));
            }
        }
    })
}

/// The entry file `name`, naming the files with the new `stems` in place of those with the old.
pub fn with_placeholders_renamed(
    name: &str,
    format: Format,
    bytes: &[u8],
    stems: &BTreeMap<String, String>,
) -> Result<Vec<u8>> {
    edit(name, format, bytes, |file| {
        each_map(file, &mut |node| {
            if node["type"].as_str() == Some("Placeholder")
                && let Some(stem) = field(node, "value")
                && let Some(renamed) = stem.as_str().and_then(|old| stems.get(old))
            {
                *stem = renamed.as_str().into();
            }
        });
    })
}

fn untyped(predicate: &Predicate) -> Value {
    let bytes = rmp_serde::to_vec_named(predicate).expect("a Vec takes any write");
    rmpv::decode::read_value(&mut &*bytes).expect("it was just written")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensile::{
        Library, LibraryFile, Loader, Parsed, ProblemType, SizeMapping, Solution,
    };

    #[test]
    fn only_the_named_solutions_and_placeholders_change() {
        let solution = |index, predicate| {
            let mapping = SizeMapping::new([8, 8, 1], [32, 16], [4, 2], 8);
            Solution::new("k".into(), index, ProblemType::all()[0], predicate, mapping)
        };
        let and = |terms: &[Predicate]| Predicate::And { value: terms.to_vec() };
        let (own, added) = (Predicate::CEqualsD, Predicate::SizeLessThan { index: 1, value: 9 });
        let file = |predicates: [Predicate; 3], stem: &str| LibraryFile {
            solutions: (0..).zip(predicates).map(|(index, each)| solution(index, each)).collect(),
            library: Library::Placeholder { value: stem.into() },
        };
        let before = file([own.clone(), and(std::slice::from_ref(&own)), own.clone()], "old");
        let both = and(&[own.clone(), added.clone()]);
        let after = file([both.clone(), both, own], "new");

        let conditions = BTreeMap::from([(0, vec![added.clone()]), (1, vec![added])]);
        let stems = BTreeMap::from([("old".into(), "new".into())]);
        for (loader, format) in [(Loader::V5_5, Format::MessagePack), (Loader::V6_4, Format::Yaml)]
        {
            let bytes = before.write(loader, format);
            let bytes = with_conditions("a", format, &bytes, &conditions).unwrap();
            let bytes = with_placeholders_renamed("a", format, &bytes, &stems).unwrap();
            assert_eq!(Parsed::read("a", format, &bytes).unwrap().file, after);
        }
    }
}
