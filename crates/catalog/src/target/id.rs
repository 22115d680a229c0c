//! A target ID: a processor and the settings of its features.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rocsmith_diagnostic::{Error, Result};
use serde::{Serialize, Serializer};

use super::processor::Processor;
use crate::suggest;

/// A processor with settings that it supports, such as `gfx90a:xnack-`.
///
/// It is displayed and serialised as the compiler spells it.
#[derive(Clone)]
pub struct TargetId {
    processor: Arc<Processor>,
    sramecc: Option<bool>,
    xnack: Option<bool>,
}

impl TargetId {
    pub(super) fn new(processor: &Arc<Processor>) -> Self {
        Self { processor: Arc::clone(processor), sramecc: None, xnack: None }
    }

    /// Applies one setting, such as `xnack-`.
    pub(super) fn set(&mut self, setting: &str) -> Result<()> {
        let name = &self.processor.name;
        let feature = setting.strip_suffix(['+', '-']).unwrap_or(setting);
        let (supported, slot) = match feature {
            "sramecc" => (self.processor.sramecc, &mut self.sramecc),
            "xnack" => (self.processor.xnack, &mut self.xnack),
            _ => {
                let features = ["sramecc", "xnack"];
                return Err(Error::bad_input(suggest::unknown("feature", feature, features)));
            }
        };
        if !supported {
            return Err(Error::bad_input(format!("{name} has no {feature}"))
                .hint(format!("leave out `:{setting}`")));
        }
        if feature == setting {
            return Err(Error::bad_input(format!("`{feature}` needs a sign"))
                .hint(format!("write `{name}:{feature}+` or `{name}:{feature}-`")));
        }
        if slot.replace(setting.ends_with('+')).is_some() {
            return Err(Error::bad_input(format!("`{feature}` is set twice")).hint(format!(
                "for both, list two targets: `{name}:{feature}+,{name}:{feature}-`"
            )));
        }
        Ok(())
    }

    /// The facts about its processor.
    pub fn processor(&self) -> &Processor {
        &self.processor
    }

    /// The `xnack` setting. `None` is "any", or that the processor has no such feature.
    pub fn xnack(&self) -> Option<bool> {
        self.xnack
    }

    /// The `sramecc` setting. `None` is "any", or that the processor has no such feature.
    pub fn sramecc(&self) -> Option<bool> {
        self.sramecc
    }

    /// The same, for either setting of `xnack`.
    #[must_use]
    pub fn with_any_xnack(&self) -> Self {
        Self { xnack: None, ..self.clone() }
    }

    /// `processor`, with these settings.
    pub(super) fn moved_to(&self, processor: &Arc<Processor>) -> Self {
        Self { processor: Arc::clone(processor), ..self.clone() }
    }

    /// The name of its output folder: the ID with each `:` written as `-`.
    pub fn folder_name(&self) -> String {
        self.to_string().replace(':', "-")
    }

    /// In alphabetical order, which is the canonical one.
    pub(super) fn settings(&self) -> [(&'static str, Option<bool>); 2] {
        [("sramecc", self.sramecc), ("xnack", self.xnack)]
    }

    fn key(&self) -> (&str, Option<bool>, Option<bool>) {
        (&self.processor.name, self.sramecc, self.xnack)
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = self.processor.name.clone();
        for (feature, setting) in self.settings() {
            if let Some(on) = setting {
                text.extend([":", feature, if on { "+" } else { "-" }]);
            }
        }
        f.pad(&text)
    }
}

impl fmt::Debug for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for TargetId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl PartialEq for TargetId {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for TargetId {}

impl PartialOrd for TargetId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for TargetId {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl Hash for TargetId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}
