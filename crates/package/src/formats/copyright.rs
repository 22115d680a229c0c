//! Debian's machine-readable `copyright` file.

use std::collections::BTreeMap;

use rocsmith_build::Part;
use rocsmith_diagnostic::Result;

use super::deb::folded;
use super::{PackageFile, licence, push_new};

const FORMAT: &str = "https://www.debian.org/doc/packaging-manuals/copyright-format/1.0/";
/// Debian's policy is to point to this licence, and not to copy it.
const APACHE: &str = "Apache-2.0";
const APACHE_BODY: &str = "TERMS AND CONDITIONS FOR USE, REPRODUCTION, AND DISTRIBUTION";

impl PackageFile<'_> {
    pub(super) fn copyright(&self) -> Result<String> {
        let mut holders = Vec::new();
        let mut texts = BTreeMap::<String, Vec<String>>::new();
        for part in &self.parts {
            let names = licence_names(part);
            // A licence file does not say which of a part's licences it is the text of.
            let main = names.iter().find(|name| *name != APACHE).unwrap_or(&names[0]);
            let mut named = Vec::new();
            for (file, _) in part.texts.iter() {
                let text =
                    String::from_utf8_lossy(&part.texts.read(self.store, file)?).into_owned();
                if names.iter().any(|name| name == APACHE) && text.contains(APACHE_BODY) {
                    continue;
                }
                named.extend(text.lines().filter_map(holder));
                texts.entry(main.clone()).or_default().push(format!(
                    "From {}, {file}:\n\n{}",
                    part.name,
                    text.trim_end()
                ));
            }
            if named.is_empty() {
                named.push(format!("the authors of {}", part.name));
            }
            for holder in named {
                push_new(&mut holders, holder);
            }
            for name in &names {
                let note = match part.texts.is_empty() {
                    _ if name.starts_with(APACHE) => {
                        format!("On Debian its text is in /usr/share/common-licenses/{APACHE}.")
                    }
                    true => format!("No licence file came with {}.", part.name),
                    false if name != main => {
                        format!("Its text is among those from {}, under {main}.", part.name)
                    }
                    false => continue,
                };
                push_new(texts.entry(name.clone()).or_default(), note);
            }
        }
        let terms = Vec::from_iter(self.terms().iter().map(|term| in_debians_words(term)));
        let separator =
            if terms.iter().any(|term| term.contains(" or ")) { ", and " } else { " and " };
        let sources = Vec::from_iter(self.parts.iter().map(|part| {
            format!("{} {}", part.name, part.version.as_deref().unwrap_or("as installed"))
        }));
        let mut text = format!(
            "Format: {FORMAT}\nUpstream-Name: {}\nSource: Derived from {}\n\nFiles: *\nCopyright:\n{}License: {}\n",
            self.base,
            sources.join(", "),
            folded(holders.iter().map(String::as_str)),
            terms.join(separator),
        );
        for (name, notes) in texts {
            text += &format!("\nLicense: {name}\n{}", folded(notes.join("\n\n").lines()));
        }
        Ok(text)
    }
}

/// Each licence that `part` names, of which there is at least one.
fn licence_names(part: &Part) -> Vec<String> {
    let mut names = Vec::new();
    for term in licence::terms(part).iter().map(|term| in_debians_words(term)) {
        names
            .extend(term.split(" or ").flat_map(|choice| choice.split(" and ")).map(str::to_owned));
    }
    names
}

/// `and` binds more tightly than `or` in both, and Debian's has no brackets.
fn in_debians_words(term: &str) -> String {
    let term = term.replace(['(', ')'], " ");
    let mut after_with = false;
    let words = term.split_whitespace().map(|word| match word {
        _ if std::mem::replace(&mut after_with, word == "WITH") => {
            format!("{} exception", word.trim_end_matches("-exception"))
        }
        "AND" | "OR" | "WITH" => word.to_ascii_lowercase(),
        "MIT" => "Expat".into(),
        _ => word.replace("-Clause", "-clause"),
    });
    Vec::from_iter(words).join(" ")
}

/// Who a line of a licence file says holds the copyright, if it is such a line.
fn holder(line: &str) -> Option<String> {
    let rest = line.trim_start_matches([' ', '\t', '-', '#', '*']).strip_prefix("Copyright")?;
    let marked =
        ["(c)", "(C)", "©", ":"].iter().find_map(|mark| rest.trim_start().strip_prefix(mark));
    let rest = marked.or(rest
        .trim_start()
        .starts_with(|character: char| character.is_ascii_digit())
        .then_some(rest))?;
    Some(Vec::from_iter(rest.split_whitespace()).join(" ")).filter(|holder| !holder.is_empty())
}
