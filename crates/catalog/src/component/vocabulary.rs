//! The names that one data file may use for things that another defines.

use std::collections::BTreeMap;

use super::EACH_TARGET;
use crate::code_object;
use crate::suggest::among;
use crate::target::Targets;

/// Each method that checks a name returns it, or a message that suggests the nearest known one.
pub(crate) struct Vocabulary<'a> {
    targets: &'a Targets,
    code_objects: Vec<String>,
    /// The capabilities that each component declares.
    capabilities: BTreeMap<&'a str, Vec<&'a str>>,
}

impl<'a> Vocabulary<'a> {
    pub(crate) fn new(targets: &'a Targets) -> Self {
        let code_objects = code_object::VERSIONS.map(code_object::capability).collect();
        Self { targets, code_objects, capabilities: BTreeMap::new() }
    }

    pub(crate) fn declare(&mut self, component: &'a str, capabilities: Vec<&'a str>) {
        self.capabilities.insert(component, capabilities);
    }

    pub(crate) fn component(&self, name: &str) -> Result<String, String> {
        among("component", name, self.capabilities.keys().copied())
    }

    pub(crate) fn processor_or_family(&self, name: &str) -> Result<String, String> {
        self.targets.processor_or_family(name)
    }

    /// The capabilities that any component can have without declaring them.
    pub(crate) fn built_in(&self) -> impl Iterator<Item = &str> + Clone {
        self.targets.names().chain(self.code_objects.iter().map(String::as_str))
    }

    /// A capability that `component` can provide.
    pub(crate) fn capability(&self, component: &str, name: &str) -> Result<String, String> {
        let declared = self.capabilities.get(component).into_iter().flatten().copied();
        among(&format!("{component} capability"), name, declared.chain(self.built_in()))
    }

    /// A capability that can be required of `component`.
    pub(crate) fn requirable(&self, component: &str, name: &str) -> Result<String, String> {
        if name.starts_with('$') {
            among("placeholder", name, [EACH_TARGET].into_iter())
        } else {
            self.capability(component, name)
        }
    }
}
