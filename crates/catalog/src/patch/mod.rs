//! The project's patches, and what their headers say that they change.

mod backport;
mod header;
mod select;

use std::collections::BTreeMap;

pub use backport::Backport;
use header::Header;

use crate::component::{Component, Requirement, Vocabulary, Want};
use crate::evidence::{Evidence, Strength};
use crate::read::{Problems, check_format, words};
use crate::suggest;
use crate::version::Range;

/// The resolver weighs every subset of the patches for a version.
const MAX_FOR_A_VERSION: usize = 12;

/// One file `patches/COMPONENT/NAME.patch`.
#[derive(Debug, Clone)]
pub struct Patch {
    /// `COMPONENT/NAME`.
    pub id: String,
    /// The component that it changes.
    pub component: String,
    /// What it does, in one line.
    pub subject: String,
    /// Why it is needed.
    pub description: String,
    /// Its origin, and how well its effect is known.
    pub evidence: Evidence,
    /// The IDs of the patches that must be applied before it.
    pub prerequisites: Vec<String>,
    /// The diff without its header, to apply with `-p1` in the component's source folder.
    /// It is empty if the file only names a `backport`.
    pub diff: Vec<u8>,
    /// The text before the diff.
    pub header: String,
    /// The upstream commit or pull request, if the header names one.
    pub backport: Option<Backport>,
    pub(crate) versions: Range,
    pub(crate) provides: Vec<String>,
    pub(crate) removes: Vec<String>,
    pub(crate) requires: Vec<Requirement>,
    /// Pairs of component and capability.
    pub(crate) no_longer_requires: Vec<(String, String)>,
}

/// A patch file, not yet read.
pub(crate) struct PatchFile<'a> {
    pub(crate) path: &'a str,
    pub(crate) id: &'a str,
    pub(crate) bytes: &'a [u8],
}

/// What a patch's header is checked against.
pub(crate) struct Context<'a> {
    pub(crate) files: &'a [PatchFile<'a>],
    pub(crate) components: &'a BTreeMap<String, Component>,
    pub(crate) vocabulary: &'a Vocabulary<'a>,
    pub(crate) problems: &'a Problems,
}

impl Context<'_> {
    /// Reads every patch. Each comes after its prerequisites, and otherwise in order of ID.
    pub(crate) fn read_all(&self) -> Vec<Patch> {
        let mut waiting: Vec<_> = self.files.iter().filter_map(|file| self.read(file)).collect();
        let mut ordered: Vec<Patch> = Vec::new();
        while let Some(ready) = waiting.iter().position(|(patch, _)| {
            waiting.iter().all(|(other, _)| !patch.prerequisites.contains(&other.id))
        }) {
            let (patch, header) = waiting.remove(ready);
            self.check_versions(&patch, &header, &ordered);
            ordered.push(patch);
        }
        for (_, header) in waiting {
            header.error("Prerequisites", "these prerequisites lead into a cycle");
        }
        ordered
    }

    fn read<'f>(&'f self, file: &PatchFile<'f>) -> Option<(Patch, Header<'f>)> {
        let (component, name) = file.id.split_once('/')?;
        for checked in [self.vocabulary.component(component), words::name(name)] {
            checked.map_err(|message| self.problems.add(file.path, 1, message)).ok();
        }
        let (header, diff) = Header::split(file.path, file.bytes, self.problems)?;
        let format =
            |text: &str| check_format(text.parse().map_err(|_| "`Format` must be a number")?);
        // Another format may have any fields at all, so nothing more is said about such a file.
        if header.need("Format", format).is_none() && header.has("Format") {
            return None;
        }
        header.check_field_names();

        let text = |text: &str| Ok(text.to_owned());
        let description = header.need("Description", text).unwrap_or_default();
        let (subject, description) = description.split_once('\n').unwrap_or((&description, ""));
        // A backport's reason is in upstream's commit.
        let backport = Backport::read(&header);
        if header.has("Description") && description.trim().is_empty() && backport.is_none() {
            header.error(
                "Description",
                "give the reason for the patch, on indented lines below this one",
            );
        }
        let evidence = Evidence {
            source: header.need("Origin", text).unwrap_or_default(),
            strength: header.need("Strength", Strength::parse).unwrap_or_default(),
        };
        let own = |word: &str| self.vocabulary.capability(component, word);
        let requirement = |(from, capability)| Requirement {
            versions: Range::any(),
            targets: Vec::new(),
            from,
            want: Want::Capability(capability),
            evidence: evidence.clone(),
            hint: None,
        };
        let patch = Patch {
            id: file.id.to_owned(),
            component: component.to_owned(),
            subject: subject.to_owned(),
            description: description.to_owned(),
            prerequisites: header.list("Prerequisites", |word| self.sibling(component, word)),
            diff,
            header: header.text(),
            backport,
            versions: header.need("Versions", Range::parse).unwrap_or_else(Range::any),
            provides: header.list("Provides", own),
            removes: header.list("Removes", own),
            requires: header.list("Requires", |word| self.foreign(word).map(requirement)),
            no_longer_requires: header
                .list("No-Longer-Requires", |word| self.dropped(component, word)),
            evidence,
        };
        Some((patch, header))
    }

    /// Another patch for the same component, by its name.
    fn sibling(&self, component: &str, name: &str) -> Result<String, String> {
        let ids = self.files.iter().filter_map(|file| file.id.split_once('/'));
        let names = ids.filter(|(folder, _)| *folder == component).map(|(_, name)| name);
        suggest::among(&format!("{component} patch"), name, names)?;
        Ok(format!("{component}/{name}"))
    }

    /// `COMPONENT/CAPABILITY`.
    fn foreign(&self, word: &str) -> Result<(String, String), String> {
        let (from, capability) = (word.split_once('/'))
            .ok_or_else(|| format!("write `{}` as `COMPONENT/CAPABILITY`", suggest::shown(word)))?;
        Ok((self.vocabulary.component(from)?, self.vocabulary.wanted(from, capability)?))
    }

    fn dropped(&self, component: &str, word: &str) -> Result<(String, String), String> {
        let (from, capability) = self.foreign(word)?;
        let required = |requirement: &Requirement| requirement.is_for(&from, &capability);
        match self.components.get(component).is_none_or(|c| c.requirements.iter().any(required)) {
            true => Ok((from, capability)),
            false => Err(format!("no version of {component} requires `{word}`")),
        }
    }

    fn check_versions(&self, patch: &Patch, header: &Header<'_>, earlier: &[Patch]) {
        let Some(component) = self.components.get(&patch.component) else { return };
        let name = &component.name;
        let versions: Vec<_> =
            component.versions.iter().filter(|v| patch.versions.contains(v)).collect();
        if versions.is_empty() {
            header.error("Versions", format!("no listed version of {name} is in this range"));
        }
        let siblings = earlier.iter().filter(|other| other.component == *name);
        for other in siblings.clone().filter(|other| patch.prerequisites.contains(&other.id)) {
            if let Some(version) = versions.iter().find(|version| !other.versions.contains(version))
            {
                header.error("Prerequisites", format!("{} is not for {name} {version}", other.id));
            }
        }
        let count =
            |version| siblings.clone().filter(|other| other.versions.contains(version)).count();
        if let Some(version) =
            versions.into_iter().find(|version| count(version) >= MAX_FOR_A_VERSION)
        {
            let message =
                format!("{name} {version} has more than the limit of {MAX_FOR_A_VERSION} patches");
            header.error("Versions", message);
        }
    }
}
