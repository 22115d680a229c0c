//! A maintainer's file of the findings that they accept.

use rocsmith_diagnostic::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::read::{FileKind, Located, Problem, TomlFile};
use crate::suggest::among;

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
        let waivers = TomlFile::<WaiversFile>::parse(path, bytes).and_then(|file| {
            file.read(|file| file.waive.iter().map(|table| table.to_waiver(ids)).collect())
        });
        waivers.map_err(|error| error.while_loading("the waivers"))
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

/// The findings of `verify` that a maintainer accepts.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
#[schemars(title = "Findings that `verify` accepts")]
pub(crate) struct WaiversFile {
    /// One table for each waiver.
    #[serde(default)]
    waive: Vec<WaiveTable>,
}

impl FileKind for WaiversFile {}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct WaiveTable {
    /// The kind of finding.
    id: Located<String>,
    /// A GPU. `*` and `?` are wildcards.
    target: Option<String>,
    /// A file's name. `*` and `?` are wildcards.
    file: Option<String>,
    /// Text in the finding's message.
    contains: Option<String>,
    /// Why it is accepted.
    reason: Located<String>,
}

impl WaiveTable {
    fn to_waiver(&self, ids: &[&str]) -> Result<Waiver, Problem> {
        let reason = Vec::from_iter(self.reason.split_whitespace()).join(" ");
        if reason.is_empty() {
            return Err(self.reason.problem("`reason` is empty; say why the finding is accepted"));
        }
        Ok(Waiver {
            id: self.id.check(|id| among("finding", id, ids.iter().copied()))?,
            file: self.file.clone(),
            target: self.target.as_deref().map(str::to_lowercase),
            contains: self.contains.clone(),
            reason,
        })
    }
}
