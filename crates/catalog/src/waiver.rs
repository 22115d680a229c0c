//! A maintainer's file of the findings that they accept.

use rocsmith_diagnostic::Result;
use serde::Serialize;
use wildmatch::WildMatch;

use crate::read::{Document, Node, Problems};

/// Accepts the findings that have its ID and match each of its patterns.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Waiver {
    /// The kind of finding.
    pub id: String,
    /// A pattern for the file's name.
    pub file: Option<String>,
    /// A pattern for the GPU's gfx name.
    pub target: Option<String>,
    /// Text that the finding's message has.
    pub contains: Option<String>,
    /// Why it is accepted.
    pub reason: String,
}

impl Waiver {
    /// Reads the file that messages call `path`. `ids` are the kinds of finding.
    pub fn read_all(path: &str, bytes: &[u8], ids: &[&str]) -> Result<Vec<Self>> {
        let problems = Problems::default();
        let read = |node: Node<'_>| {
            let table = node.table();
            let optional = |key| table.get(key).str().map(str::to_owned);
            let reason = table.need("reason").parse(|text| match text.trim() {
                "" => Err("`reason` is empty; say why the finding is accepted".into()),
                text => Ok(Vec::from_iter(text.split_whitespace()).join(" ")),
            });
            let id = table.need("id").one_of("finding", ids.iter().copied());
            Self {
                id: id.unwrap_or_default().to_owned(),
                file: optional("file"),
                target: optional("target").map(|it| it.to_lowercase()),
                contains: optional("contains"),
                reason: reason.unwrap_or_default(),
            }
        };
        let waivers = Document::parse(path, bytes, &problems)
            .map(|document| Vec::from_iter(document.root().get("waive").items().map(read)));
        problems.finish("the waivers").map(|()| waivers.unwrap_or_default())
    }

    /// Whether it accepts a finding. `target` may have settings, which a pattern need not name.
    pub fn accepts(&self, id: &str, file: &str, target: &str, message: &str) -> bool {
        let fits = |pattern: &Option<String>, text: &str| {
            pattern.as_ref().is_none_or(|pattern| WildMatch::new(pattern).matches(text))
        };
        let processor = target.split(':').next().unwrap_or(target);
        self.id == id
            && fits(&self.file, file)
            && (fits(&self.target, target) || fits(&self.target, processor))
            && self.contains.as_ref().is_none_or(|text| message.contains(text))
    }
}
