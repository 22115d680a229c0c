//! Relations between packages, as in `libc6 (>= 2.38), dash | bash`.

use std::cmp::Ordering;
use std::fmt;

use deb_version::compare_versions;
use rocsmith_diagnostic::{Error, Result};

/// A package's name, and perhaps a bound on its version.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Relation<'a> {
    pub(crate) name: &'a str,
    /// An operator, such as `>=`, and a version.
    pub(crate) bound: Option<(&'a str, &'a str)>,
}

/// Reads a field such as `Depends`. Each item is a list of alternatives.
pub(crate) fn parse<'a>(field: &'a str, architecture: &str) -> Result<Vec<Vec<Relation<'a>>>> {
    let items = field.split(',').filter(|item| !item.trim().is_empty());
    let alternatives = |item: &'a str| {
        let relations = item.split('|').map(|text| Relation::parse(text.trim(), architecture));
        let relations: Option<Vec<_>> = relations.collect();
        relations.ok_or_else(|| Error::failed(format!("`{}` is not a relation", item.trim())))
    };
    items.map(alternatives).collect()
}

impl<'a> Relation<'a> {
    fn parse(text: &'a str, architecture: &str) -> Option<Self> {
        let (name, bound) = match text.split_once('(') {
            Some((name, rest)) => (name.trim(), Some(parse_bound(rest.strip_suffix(')')?.trim())?)),
            None => (text, None),
        };
        // A name that keeps another architecture's qualifier matches no package.
        let name = match name.split_once(':') {
            Some((name, qualifier)) if ["any", "native", architecture].contains(&qualifier) => name,
            _ => name,
        };
        if name.is_empty() || !text.is_ascii() {
            return None;
        }
        Some(Self { name, bound })
    }

    /// Whether a package of this name meets it. A virtual package may have no `version`.
    pub(crate) fn accepts(&self, version: Option<&str>) -> bool {
        let Some((operator, bound)) = self.bound else { return true };
        let Some(version) = version else { return false };
        match compare_versions(version, bound) {
            // `<` and `>` are the old spellings of `<=` and `>=`.
            Ordering::Equal => !matches!(operator, "<<" | ">>"),
            Ordering::Less => operator.starts_with('<'),
            Ordering::Greater => operator.starts_with('>'),
        }
    }
}

fn parse_bound(text: &str) -> Option<(&str, &str)> {
    let operators = ["<<", "<=", ">>", ">=", "=", "<", ">"];
    let operator = operators.into_iter().find(|operator| text.starts_with(operator))?;
    Some((operator, text[operator.len()..].trim()))
}

impl fmt::Display for Relation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.bound {
            Some((operator, version)) => write!(f, "{} ({operator} {version})", self.name),
            None => f.write_str(self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_follow_debians_order_of_versions() {
        for (relation, version, is_met) in [
            ("a (>= 1.9)", "1.10", true),
            ("a (>= 1.0)", "1.0~rc1", false),
            ("a (>> 9)", "1:0", true),
            ("a (>>1.0-1)", "1.0-1", false),
            ("a (<< 1.0-2)", "1.0-1+b1", true),
            ("a (<= 1.0)", "1.0", true),
            ("a (= 1.0-1)", "0:1.0-1", true),
            ("a (= 1.0-1)", "1.0-1+b1", false),
        ] {
            let parsed = parse(relation, "amd64").unwrap()[0][0];
            assert_eq!(parsed.accepts(Some(version)), is_met, "{version} for {relation}");
            assert!(!parsed.accepts(None));
        }
    }

    #[test]
    fn only_another_architectures_qualifier_is_kept() {
        let parsed = parse("a:any | b:amd64 (>= 1:2),\n c:i386,", "amd64").unwrap();
        let names = Vec::from_iter(parsed.iter().flatten().map(|relation| relation.name));
        assert_eq!((parsed.len(), names), (2, vec!["a", "b", "c:i386"]));
        for malformed in ["a (1)", "a (>= 1", "a |", "a (= é)"] {
            assert!(parse(malformed, "amd64").is_err(), "{malformed}");
        }
    }
}
