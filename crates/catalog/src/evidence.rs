//! How well a fact is known, and where it comes from.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::read::Table;
use crate::suggest;

/// How well a fact is known. The weakest sorts first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Strength {
    /// No source was found.
    #[default]
    Unverified,
    /// Reasoned from the sources.
    Inferred,
    /// Stated by the source.
    Documented,
    /// Seen by running or inspecting the thing itself.
    Measured,
}

impl Strength {
    const ALL: [Self; 4] = [Self::Measured, Self::Documented, Self::Inferred, Self::Unverified];

    fn name(self) -> &'static str {
        match self {
            Self::Unverified => "unverified",
            Self::Inferred => "inferred",
            Self::Documented => "documented",
            Self::Measured => "measured",
        }
    }

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|strength| strength.name() == text);
        found.ok_or_else(|| suggest::unknown("strength", text, Self::ALL.map(Self::name)))
    }
}

impl fmt::Display for Strength {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The grounds for a fact.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Evidence {
    /// How well it is known.
    pub strength: Strength,
    /// Where it can be checked.
    pub source: String,
}

/// A manifest's `[sources]`, which its facts cite by key.
pub(crate) struct Sources<'a>(BTreeMap<&'a str, String>);

impl<'a> Sources<'a> {
    pub(crate) fn read(root: &Table<'a>) -> Self {
        Self(root.get("sources").entries().map(|(key, node)| (key, node.text())).collect())
    }

    /// Reads the `strength` and `source` of a fact.
    pub(crate) fn evidence(&self, fact: &Table<'_>) -> Evidence {
        let key = fact.need("source").one_of("source", self.0.keys().copied());
        Evidence {
            strength: fact.need("strength").parse(Strength::parse).unwrap_or_default(),
            source: key.map(|key| self.0[key].clone()).unwrap_or_default(),
        }
    }
}
