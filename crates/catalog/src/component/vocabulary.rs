//! The names that one data file may use for things that another defines.

use std::collections::BTreeMap;

use super::{CODE_OBJECTS, EACH_TARGET, code_object_capability};
use crate::read::{Document, Node};
use crate::suggest::among;
use crate::target::Targets;

/// Where a file could not be parsed its names are `None`, and any name passes: one syntax error
/// should not be buried under a complaint about every use of that file.
pub(crate) struct Vocabulary<'a> {
    targets: Option<&'a Targets>,
    code_objects: Vec<String>,
    capabilities: BTreeMap<&'a str, Option<Vec<&'a str>>>,
}

impl<'a> Vocabulary<'a> {
    pub(crate) fn new(
        targets: Option<&'a Targets>,
        components: &'a [(&'a str, Option<Vec<Document<'a>>>)],
    ) -> Self {
        let find = |name| components.iter().find(|(known, _)| *known == name);
        // A fork can have whatever its original can.
        let declared = |name| {
            let own = find(name)?.1.as_ref()?;
            let mut documents = Vec::from_iter(own);
            for (_, original) in own.iter().filter_map(|file| find(file.peek("replaces").str()?)) {
                documents.extend(original.as_ref()?);
            }
            let tables = documents.into_iter().map(|document| document.peek("capabilities"));
            Some(tables.flat_map(Node::entries).map(|(name, _)| name).collect())
        };
        let capabilities = components.iter().map(|(name, _)| (*name, declared(*name)));
        Self {
            targets,
            code_objects: CODE_OBJECTS.map(code_object_capability).collect(),
            capabilities: capabilities.collect(),
        }
    }

    pub(crate) fn component(&self, name: &str) -> Result<String, String> {
        among("component", name, self.capabilities.keys().copied())
    }

    pub(crate) fn target_or_family(&self, name: &str) -> Result<String, String> {
        match self.targets {
            Some(targets) => among("processor or family", name, targets.names_and_families()),
            None => Ok(name.to_owned()),
        }
    }

    /// Whether every component has this capability's name without declaring it.
    pub(crate) fn is_built_in(&self, name: &str) -> bool {
        self.code_objects.iter().any(|known| known == name)
            || self.targets.is_some_and(|targets| targets.processor(name).is_some())
    }

    /// A capability that `component` can provide.
    pub(crate) fn capability(&self, component: &str, name: &str) -> Result<String, String> {
        let (Some(targets), Some(Some(declared))) =
            (self.targets, self.capabilities.get(component))
        else {
            return Ok(name.to_owned());
        };
        let built_in = targets.names().chain(self.code_objects.iter().map(String::as_str));
        among(&format!("{component} capability"), name, declared.iter().copied().chain(built_in))
    }

    /// A capability that can be required of `component`.
    pub(crate) fn wanted(&self, component: &str, name: &str) -> Result<String, String> {
        match name.starts_with('$') {
            true => among("placeholder", name, [EACH_TARGET].into_iter()),
            false => self.capability(component, name),
        }
    }
}
