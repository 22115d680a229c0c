//! What a report needs to know of a component, to ask about each of its releases.

use std::collections::BTreeSet;

use rocsmith_diagnostic::{Error, Result};

use crate::catalog::Catalog;
use crate::suggest;

/// A component, without its facts.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outline {
    /// What `--with` calls it.
    pub name: String,
    /// What it is, in one line.
    pub description: String,
    /// Its series of releases, such as `6.4`, oldest first.
    pub series: Vec<String>,
    /// Whether those are ROCm's.
    pub follows_rocm: bool,
    /// Itself, and all that is in every set that it is in.
    pub members: BTreeSet<String>,
    /// The components that can take its place.
    pub forks: Vec<String>,
}

impl Catalog {
    /// The component called `name`, in any letter case.
    pub fn outline(&self, name: &str) -> Result<Outline> {
        let component = self.components.get(&name.trim().to_ascii_lowercase()).ok_or_else(|| {
            let names = self.components.keys().map(String::as_str);
            Error::bad_input(suggest::unknown("component", name, names))
        })?;
        let mut series =
            Vec::from_iter(component.versions.iter().map(|it| component.series_of(it).to_string()));
        series.dedup();
        let (mut members, mut queue) = (BTreeSet::new(), vec![&component.name]);
        while let Some(name) = queue.pop() {
            if members.insert(name.clone()) {
                queue.extend(&self.components[name].uses);
            }
        }
        let forks = self.components.values().filter(|it| it.replaces == Some(component.name.clone()));
        Ok(Outline {
            name: component.name.clone(),
            description: component.description.clone(),
            series,
            follows_rocm: component.follows_rocm,
            members,
            forks: forks.map(|it| it.name.clone()).collect(),
        })
    }
}
