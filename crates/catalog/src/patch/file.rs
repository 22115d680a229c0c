//! Reads `patches/COMPONENT/NAME.patch`, and checks what each header says against the manifests.

use std::collections::BTreeMap;

use super::header::Header;
use super::{Backport, Patch};
use crate::citation::{Citation, Strength};
use crate::component::vocabulary::Vocabulary;
use crate::component::{Component, Requirement, Want};
use crate::files::{DataFile, DataFiles};
use crate::read::{FORMAT, FileError, check_format};
use crate::suggest::{among, shown};
use crate::version::Range;
use crate::words;

/// The resolver weighs every subset of the patches for a version.
const MAX_FOR_A_VERSION: usize = 12;

/// Reads every patch. Each comes after its prerequisites, and otherwise in order of ID.
pub(crate) fn read_all(
    files: &DataFiles<'_>,
    components: &BTreeMap<String, Component>,
    vocabulary: &Vocabulary<'_>,
) -> Result<Vec<Patch>, FileError> {
    if let Some((_, file)) = files.matching("patches/", ".diff").first() {
        return Err(FileError::new(
            &file.path,
            1,
            "a patch's name must end in `.patch`: rename it",
        ));
    }
    let mut waiting = Vec::new();
    for (id, file) in files.matching("patches/", ".patch") {
        let refusal = |message: String| FileError::new(&file.path, 1, message);
        let Some((component, name)) = id.split_once('/') else {
            return Err(refusal("a patch belongs in `patches/COMPONENT/`".to_owned()));
        };
        vocabulary.component(component).map_err(refusal)?;
        words::patch_name(name).map_err(refusal)?;
        let (header, diff) = Header::split(&file.path, file.bytes)?;
        let reader = PatchReader { files, component: &components[component], vocabulary };
        waiting.push((reader.read(id, &header, diff)?, header));
    }

    let mut ordered = Vec::<Patch>::new();
    while let Some((_, first)) = waiting.first() {
        let is_placed = |id: &String| ordered.iter().any(|patch| patch.id == *id);
        let ready = waiting.iter().position(|(patch, _)| patch.prerequisites.iter().all(is_placed));
        let ready = ready
            .ok_or_else(|| first.error("Prerequisites", "these prerequisites lead into a cycle"))?;
        let (patch, header) = waiting.remove(ready);
        check_versions(&patch, &header, &components[&patch.component], &ordered)?;
        ordered.push(patch);
    }
    Ok(ordered)
}

/// The refusal of a patch whose header is in a newer format. `None` for any other patch.
pub(crate) fn newer_format(file: &DataFile<'_>) -> Option<FileError> {
    let (header, _) = Header::split(&file.path, file.bytes).ok()?;
    if header.required("Format", format_number).ok()? <= FORMAT {
        return None;
    }
    check_header_format(&header).err()
}

fn format_number(text: &str) -> Result<u32, String> {
    text.parse().map_err(|_| "`Format` must be a number".to_owned())
}

fn check_header_format(header: &Header<'_>) -> Result<(), FileError> {
    header.required("Format", |text| check_format(format_number(text)?, FORMAT))
}

fn any_text(text: &str) -> Result<String, String> {
    Ok(text.to_owned())
}

/// Reads a patch of `component`.
struct PatchReader<'a> {
    files: &'a DataFiles<'a>,
    component: &'a Component,
    vocabulary: &'a Vocabulary<'a>,
}

impl PatchReader<'_> {
    fn read(&self, id: &str, header: &Header<'_>, diff: Vec<u8>) -> Result<Patch, FileError> {
        if header.is_plain() {
            return self.read_plain(id, header, diff);
        }
        check_header_format(header)?;
        header.check_fields()?;
        let description = header.required("Description", any_text)?;
        let (subject, description) = description.split_once('\n').unwrap_or((&description, ""));
        // A backport's diff and reason are in upstream's commit.
        let backport = read_backport(header)?;
        if backport.is_none() && diff.is_empty() {
            return Err(header.error_at_end("there is no diff after the header"));
        }
        if backport.is_none() && description.trim().is_empty() {
            let message = "give the reason for the patch, on indented lines below this one";
            return Err(header.error("Description", message));
        }
        let citation = Citation {
            source: header.required("Origin", any_text)?,
            strength: header.required("Strength", Strength::parse)?,
        };
        let mut requires = Vec::new();
        for (from, capability) in header.list("Requires", |word| self.required_capability(word))? {
            requires.push(Requirement {
                versions: Range::any(),
                targets: Vec::new(),
                except_for: Vec::new(),
                from,
                want: Want::Capability(capability),
                citation: citation.clone(),
                hint: None,
            });
        }
        let own_capability = |word: &str| self.vocabulary.capability(&self.component.name, word);
        Ok(Patch {
            id: id.to_owned(),
            component: self.component.name.clone(),
            subject: subject.to_owned(),
            description: description.to_owned(),
            citation,
            prerequisites: header.list("Prerequisites", |name| self.prerequisite(name))?,
            diff,
            header: header.text(),
            backport,
            versions: header.required("Versions", Range::parse)?,
            provides: header.list("Provides", own_capability)?,
            removes: header.list("Removes", own_capability)?,
            requires,
            no_longer_requires: header.list("No-Longer-Requires", |word| self.lifted(word))?,
            works_with: header.optional("Works-With", |text| self.partner_versions(text))?,
            is_unconditional: false,
        })
    }

    /// Reads a patch as a distro or `git format-patch` writes it.
    fn read_plain(&self, id: &str, header: &Header<'_>, diff: Vec<u8>) -> Result<Patch, FileError> {
        if diff.is_empty() {
            return Err(header.error_at_end("there is no diff after the header"));
        }
        let first_of = |names: &[&str], otherwise: &str| {
            let name = names.iter().find(|name| header.has(name));
            name.map_or(Ok(otherwise.to_owned()), |name| header.required(name, any_text))
        };
        let description = first_of(&["Description", "Subject"], "it has no description")?;
        let (subject, description) = description.split_once('\n').unwrap_or((&description, ""));
        Ok(Patch {
            id: id.to_owned(),
            component: self.component.name.clone(),
            subject: subject.to_owned(),
            description: description.to_owned(),
            citation: Citation {
                source: first_of(&["Origin", "Author", "From"], "It names no origin")?,
                strength: Strength::Unverified,
            },
            prerequisites: Vec::new(),
            diff,
            header: header.text(),
            backport: None,
            versions: Range::any(),
            provides: Vec::new(),
            removes: Vec::new(),
            requires: Vec::new(),
            no_longer_requires: Vec::new(),
            works_with: None,
            is_unconditional: true,
        })
    }

    /// Reads `COMPONENT RANGE`.
    fn partner_versions(&self, text: &str) -> Result<(String, Range), String> {
        let (from, range) = text.split_once(' ').ok_or("write it like `llvm =22`")?;
        let from = self.vocabulary.component(from)?;
        let Component { name, requirements, .. } = self.component;
        let is_about_it = |requirement: &Requirement| {
            requirement.from == from && matches!(requirement.want, Want::Version(_))
        };
        if !requirements.iter().any(is_about_it) {
            return Err(format!("{name}'s manifest does not limit the versions of {from}"));
        }
        Ok((from, Range::parse(range)?))
    }

    /// The ID of the component's patch that is called `name`.
    fn prerequisite(&self, name: &str) -> Result<String, String> {
        let component = &self.component.name;
        let patches = self.files.matching(&format!("patches/{component}/"), ".patch");
        among(&format!("{component} patch"), name, patches.iter().map(|(name, _)| *name))?;
        Ok(format!("{component}/{name}"))
    }

    /// Reads `COMPONENT/CAPABILITY`.
    fn required_capability(&self, word: &str) -> Result<(String, String), String> {
        let Some((from, capability)) = word.split_once('/') else {
            return Err(format!("write `{}` as `COMPONENT/CAPABILITY`", shown(word)));
        };
        Ok((self.vocabulary.component(from)?, self.vocabulary.requirable(from, capability)?))
    }

    /// Reads a `COMPONENT/CAPABILITY` that the unpatched component requires.
    fn lifted(&self, word: &str) -> Result<(String, String), String> {
        let (from, capability) = self.required_capability(word)?;
        let Component { name, requirements, .. } = self.component;
        if !requirements.iter().any(|requirement| requirement.is_for(&from, &capability)) {
            return Err(format!("no version of {name} requires `{word}`"));
        }
        Ok((from, capability))
    }
}

fn read_backport(header: &Header<'_>) -> Result<Option<Backport>, FileError> {
    for (field, needs) in [("Commit", "Repository"), ("Folder", "Commit")] {
        if header.has(field) && !header.has(needs) {
            return Err(header.error(field, format!("`{field}` needs `{needs}`")));
        }
    }
    let folder =
        header.optional("Folder", |text| words::relative_path(text.trim_end_matches('/')))?;
    let backport = Backport {
        repository: header.optional("Repository", repository)?,
        commit: header.optional("Commit", commit)?,
        folder: folder.unwrap_or_default(),
        pull_request: header.optional("Pull-Request", any_text)?,
        published_at: header.optional("Published-At", |text| Ok(text.replace('\n', " ")))?,
    };
    if backport.commit.is_none() && backport.reference().is_none() {
        return Ok(None);
    }
    Ok(Some(backport))
}

fn repository(text: &str) -> Result<String, String> {
    let is_known =
        ["https://", "http://", "file:///", "/"].iter().any(|start| text.starts_with(start));
    if !is_known || text.contains(char::is_control) {
        return Err("`Repository` is an `https`, `http` or `file` URL, or an absolute path".into());
    }
    if text.starts_with("http") && text.split('/').nth(2).is_some_and(|host| host.contains('@')) {
        return Err(
            "`Repository` is published with the patch, so it takes no user or password".into()
        );
    }
    Ok(text.to_owned())
}

fn commit(text: &str) -> Result<String, String> {
    if !words::is_commit_hash(text) {
        return Err(format!(
            "`{}` is not a full hash of 40 digits; a short one, a branch or a tag can change",
            shown(text)
        ));
    }
    Ok(text.to_ascii_lowercase())
}

/// Checks the versions that `patch` is for against the patches that come `earlier`.
fn check_versions(
    patch: &Patch,
    header: &Header<'_>,
    component: &Component,
    earlier: &[Patch],
) -> Result<(), FileError> {
    let name = &component.name;
    let versions =
        Vec::from_iter(component.versions.iter().filter(|version| patch.is_for(version)));
    if versions.is_empty() {
        return Err(
            header.error("Versions", format!("no listed version of {name} is in this range"))
        );
    }
    let siblings = Vec::from_iter(earlier.iter().filter(|other| other.component == *name));
    for version in versions {
        for other in &siblings {
            if patch.prerequisites.contains(&other.id) && !other.is_for(version) {
                let message = format!("{} is not for {name} {version}", other.id);
                return Err(header.error("Prerequisites", message));
            }
        }
        let choices = siblings.iter().filter(|other| !other.is_unconditional);
        if !patch.is_unconditional
            && choices.filter(|other| other.is_for(version)).count() >= MAX_FOR_A_VERSION
        {
            let message =
                format!("{name} {version} has more than the limit of {MAX_FOR_A_VERSION} patches");
            return Err(header.error("Versions", message));
        }
    }
    Ok(())
}
