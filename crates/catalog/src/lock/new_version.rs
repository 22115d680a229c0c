//! Edits the manifests when a suite has moved to a new version of a component. An edit changes one
//! value, and leaves the rest of the file as its author wrote it.

use std::ops::Range;

use rocsmith_diagnostic::{Error, Result};
use semver::Version;
use serde::Serialize;
use toml::de::{DeTable, DeValue};

use crate::read::FORMAT;

/// The key of a component's manifest that takes the versions which `update` has met.
const UNREVIEWED: &str = "unreviewed-versions";

/// A new upstream version of one of a stack's components.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct NewVersion {
    /// The component.
    pub component: String,
    /// Whether it is that of the source package, and not of the binary one.
    pub is_source: bool,
    /// What the stack's manifest says.
    pub from: Version,
    /// What the suite has.
    pub to: Version,
}

impl NewVersion {
    /// The text of the stack's manifest, with this version.
    pub fn set_in_stack(&self, manifest: &str) -> Result<String> {
        // A source has the component's version, unless it names its own.
        let of_source = span(manifest, &["components", &self.component, "source", "version"]);
        let of_component = span(manifest, &["components", &self.component, "version"]);
        let span = if self.is_source { of_source.or(of_component) } else { of_component };
        let span = span.ok_or_else(|| {
            Error::failed(format!("the stack's manifest has no version of {}", self.component))
        })?;
        Ok(replace(manifest, span, &format!("\"{}\"", self.to)))
    }

    /// The text of the component's manifest, with this version among those that nobody has reviewed.
    /// An overlay may have no such `manifest` yet.
    pub fn list_in_component(&self, manifest: Option<&str>) -> Result<String> {
        let empty = format!("format = {FORMAT}\n");
        let manifest = manifest.unwrap_or(&empty);
        if let Some(list) = span(manifest, &[UNREVIEWED]) {
            let after_bracket = list.start + 1;
            return Ok(replace(
                manifest,
                after_bracket..after_bracket,
                &format!("\"{}\", ", self.to),
            ));
        }
        let last = span(manifest, &["versions"]).or_else(|| span(manifest, &["format"]));
        let last = last.ok_or_else(|| {
            Error::failed(format!("the manifest of {} has no `format`", self.component))
        })?;
        let rest = &manifest[last.end..];
        let line_end = last.end + rest.find(['\r', '\n']).unwrap_or(rest.len());
        let newline = if manifest.contains("\r\n") { "\r\n" } else { "\n" };
        let line = format!("{newline}{UNREVIEWED} = [\"{}\"]", self.to);
        Ok(replace(manifest, line_end..line_end, &line))
    }
}

/// Where the value under `keys` is in a TOML file.
fn span(text: &str, keys: &[&str]) -> Option<Range<usize>> {
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let (last, tables) = keys.split_last()?;
    let mut table = &root;
    for key in tables {
        table = table.get(*key)?.get_ref();
    }
    Some(table.get(*last)?.span())
}

fn replace(text: &str, span: Range<usize>, with: &str) -> String {
    [&text[..span.start], with, &text[span.end..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn new_version(component: &str, is_source: bool) -> NewVersion {
        let from = Version::new(1, 0, 0);
        let to = Version::new(2, 0, 0);
        NewVersion { component: component.into(), is_source, from, to }
    }

    #[test]
    fn only_the_version_changes_in_a_stack() {
        let stack = "\u{feff}components.a = { version = 'A', source.package = 'a' } # why\n\
                     [components.b]\nversion = 'B'\n[components.b.source]\nversion = 'S'\n";
        for (component, is_source, old) in
            [("a", false, "'A'"), ("a", true, "'A'"), ("b", false, "'B'"), ("b", true, "'S'")]
        {
            let edited = new_version(component, is_source).set_in_stack(stack).unwrap();
            assert_eq!(edited, stack.replace(old, "\"2.0.0\""));
        }
    }

    #[test]
    fn a_version_joins_the_unreviewed_ones() {
        let list = |manifest| new_version("a", false).list_in_component(manifest).unwrap();
        assert_eq!(list(None), "format = 1\nunreviewed-versions = [\"2.0.0\"]\n");
        assert_eq!(
            list(Some("format = 1\r\nversions = [\r\n'1.0.0'] # why\r\n[b]")),
            "format = 1\r\nversions = [\r\n'1.0.0'] # why\r\nunreviewed-versions = [\"2.0.0\"]\r\n[b]"
        );
        assert_eq!(
            list(Some("unreviewed-versions = ['1.5.0']")),
            "unreviewed-versions = [\"2.0.0\", '1.5.0']"
        );
    }
}
