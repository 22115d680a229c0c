//! Finds all that installing some packages takes.
//!
//! Like apt, it goes depth first and takes the first alternative that it can. At a dead end it
//! rules out the package that led there, and starts again. So it ends after at most one attempt for
//! each package, but may miss a solution that only several changed choices together would give.

use std::collections::BTreeMap;

use rocsmith_diagnostic::{Error, Result};

use crate::control::PackageFile;
use crate::packages::{BinaryPackage, Entry, PackageIndex};
use crate::relation::{self, Relation};

/// What to install, and on top of what.
#[derive(Debug, Clone, Default)]
pub struct Installation<'a> {
    /// The packages to install, each as `NAME` or `NAME/SUITE`.
    pub requested: &'a [String],
    /// Further packages to install, which take the place of the index's.
    pub files: &'a [PackageFile],
    /// The name and version of each package that is there already, and stays as it is.
    pub installed: Vec<(&'a str, &'a str)>,
    /// The packages to take where there is a choice.
    pub preferred: Vec<&'a str>,
}

/// A package that is, or may become, part of the installation.
#[derive(Clone)]
struct Member<'a> {
    name: &'a str,
    version: &'a str,
    /// `None` if it is installed already.
    entry: Option<&'a Entry>,
    provides: Vec<Relation<'a>>,
    conflicts: Vec<Relation<'a>>,
    /// The nearest package, of itself and those that brought it in, that had an alternative.
    choice: Option<&'a str>,
}

/// A package to do without, and why: a line for it, and for each dependency down to the cause.
struct DeadEnd<'a> {
    package: &'a str,
    reasons: Vec<String>,
}

struct Search<'a> {
    index: &'a PackageIndex,
    preferred: &'a [&'a str],
    ruled_out: BTreeMap<&'a str, Vec<String>>,
}

impl PackageIndex {
    /// The requested packages and all that they depend on, less those that are installed or are
    /// files, sorted by name. Recommended packages are left out, and so are essential ones that
    /// nothing depends on.
    pub fn resolve(&self, installation: &Installation<'_>) -> Result<Vec<BinaryPackage>> {
        let start = self.starting_members(installation)?;
        let mut search =
            Search { index: self, preferred: &installation.preferred, ruled_out: BTreeMap::new() };
        loop {
            let mut members = start.clone();
            let Some(DeadEnd { package, reasons }) = search.complete(&mut members)? else {
                let added = members.iter().filter_map(|member| member.entry);
                let mut packages = Vec::from_iter(added.map(|entry| entry.package.clone()));
                packages.retain(|new| installation.files.iter().all(|file| file.package() != new));
                packages.sort_by(|a, b| a.name.cmp(&b.name));
                return Ok(packages);
            };
            if start.iter().any(|member| member.name == package) {
                let error = Error::failed(format!("{package} cannot be installed"));
                return Err(reasons.iter().fold(error, Error::reason));
            }
            search.ruled_out.insert(package, reasons);
        }
    }

    /// The installed packages, then the files, and then the requested ones.
    fn starting_members<'a>(&'a self, installation: &Installation<'a>) -> Result<Vec<Member<'a>>> {
        let mut members = Vec::new();
        for (name, version) in &installation.installed {
            members.push(self.installed_member(name, version)?);
        }
        for PackageFile(entry) in installation.files {
            add_requested(&mut members, self.member(entry)?, entry.package.file.name())?;
        }
        for request in installation.requested {
            let wanted = self.member(self.requested(request)?)?;
            let present = members.iter().find(|member| member.name == wanted.name);
            if present
                .is_some_and(|present| !request.contains('/') || present.version == wanted.version)
            {
                continue;
            }
            add_requested(&mut members, wanted, request)?;
        }
        Ok(members)
    }

    fn member<'a>(&self, entry: &'a Entry) -> Result<Member<'a>> {
        Ok(Member {
            name: &entry.package.name,
            version: &entry.package.version,
            entry: Some(entry),
            provides: relation::parse(&entry.provides, &self.architecture)?.concat(),
            conflicts: relation::parse(&entry.conflicts, &self.architecture)?.concat(),
            choice: None,
        })
    }

    /// A lock does not keep a package's relations. If the index has moved on from an installed
    /// version, that version is taken to provide what the current one does, and to break nothing.
    fn installed_member<'a>(&'a self, name: &'a str, version: &'a str) -> Result<Member<'a>> {
        if let Some(entry) = self.exact(name, version) {
            return Ok(Member { entry: None, ..self.member(entry)? });
        }
        let mut provides = Vec::new();
        if let Some(entry) = self.candidate(name) {
            provides = self.member(entry)?.provides;
            for (_, provided) in provides.iter_mut().filter_map(|provided| provided.bound.as_mut())
            {
                if *provided == entry.package.version {
                    *provided = version;
                }
            }
        }
        Ok(Member { name, version, entry: None, provides, conflicts: Vec::new(), choice: None })
    }
}

fn add_requested<'a>(
    members: &mut Vec<Member<'a>>,
    wanted: Member<'a>,
    request: &str,
) -> Result<()> {
    if let Some(other) = members.iter().find(|member| member.excludes(&wanted)) {
        return Err(Error::failed(format!("{request} cannot be installed")).reason(format!(
            "{} conflicts with {}",
            wanted.label(),
            other.label()
        )));
    }
    members.push(wanted);
    Ok(())
}

impl<'a> Search<'a> {
    /// Adds to `members` until all of their dependencies are met, or one cannot be.
    fn complete(&self, members: &mut Vec<Member<'a>>) -> Result<Option<DeadEnd<'a>>> {
        // Each is the index of a member, and the alternatives for one of its dependencies.
        let mut pending = Vec::new();
        for place in (0..members.len()).rev() {
            self.push_dependencies(members, place, &mut pending)?;
        }
        while let Some((place, alternatives)) = pending.pop() {
            let is_met = |relation| members.iter().any(|member| member.meets(relation));
            if alternatives.iter().any(is_met) {
                continue;
            }
            let options = self.options(&alternatives)?;
            let is_free = |option: &&Member<'_>| {
                !self.ruled_out.contains_key(option.name)
                    && !members.iter().any(|member| member.excludes(option))
            };
            let free = Vec::from_iter(options.iter().filter(is_free));
            let Some(&chosen) = free.first() else {
                return Ok(Some(self.dead_end(members, place, &alternatives, &options)));
            };
            let has_alternative = free.iter().any(|other| other.name != chosen.name);
            let choice = if has_alternative { Some(chosen.name) } else { members[place].choice };
            members.push(Member { choice, ..chosen.clone() });
            self.push_dependencies(members, members.len() - 1, &mut pending)?;
        }
        Ok(None)
    }

    fn push_dependencies(
        &self,
        members: &[Member<'a>],
        place: usize,
        pending: &mut Vec<(usize, Vec<Relation<'a>>)>,
    ) -> Result<()> {
        if let Some(entry) = members[place].entry {
            let dependencies = relation::parse(&entry.depends, &self.index.architecture)?;
            pending
                .extend(dependencies.into_iter().rev().map(|alternatives| (place, alternatives)));
        }
        Ok(())
    }

    /// The packages that would meet one of `alternatives`, the best first.
    fn options(&self, alternatives: &[Relation<'a>]) -> Result<Vec<Member<'a>>> {
        let mut options = Vec::new();
        for relation in alternatives {
            let real = self.index.candidate(relation.name);
            for entry in real.into_iter().chain(self.index.providers(relation.name)) {
                let option = self.index.member(entry)?;
                if option.meets(relation) {
                    options.push(option);
                }
            }
        }
        options.sort_by_key(|option| !self.preferred.contains(&option.name));
        Ok(options)
    }

    /// What to rule out, when none of `options` can be added for the member at `place`.
    fn dead_end(
        &self,
        members: &[Member<'a>],
        place: usize,
        alternatives: &[Relation<'a>],
        options: &[Member<'a>],
    ) -> DeadEnd<'a> {
        let wanted = Vec::from_iter(alternatives.iter().map(Relation::to_string)).join(" or ");
        let mut reasons = vec![format!("{} needs {wanted}", members[place].name)];
        let mut causes = Vec::new();
        for option in options {
            if let Some(why) = self.ruled_out.get(option.name) {
                causes.push(why.clone());
            } else if let Some(other) = members.iter().find(|member| member.excludes(option)) {
                let conflict = format!("{} conflicts with {}", option.label(), other.label());
                // The package in the way may itself be avoidable.
                if let Some(package) = other.choice {
                    reasons.push(conflict);
                    return DeadEnd { package, reasons };
                }
                causes.push(vec![conflict]);
            }
        }
        reasons.extend(causes.into_iter().next().unwrap_or_else(|| {
            let name = alternatives[0].name;
            vec![match self.index.candidate(name) {
                Some(entry) => format!("the index has {name} {}", entry.package.version),
                None => format!("the index has no {name}"),
            }]
        }));
        DeadEnd { package: members[place].name, reasons }
    }
}

impl Member<'_> {
    fn meets(&self, relation: &Relation<'_>) -> bool {
        let provides = |provided: &Relation<'_>| {
            provided.name == relation.name
                && relation.accepts(provided.bound.map(|(_, version)| version))
        };
        self.name == relation.name && relation.accepts(Some(self.version))
            || self.provides.iter().any(provides)
    }

    /// Whether the two cannot be installed together.
    fn excludes(&self, other: &Member<'_>) -> bool {
        self.name == other.name
            || self.conflicts.iter().any(|relation| other.meets(relation))
            || other.conflicts.iter().any(|relation| self.meets(relation))
    }

    fn label(&self) -> String {
        let state = if self.entry.is_some() { "" } else { "the installed " };
        format!("{state}{} {}", self.name, self.version)
    }
}

#[cfg(test)]
mod tests {
    use rocsmith_engine::{Digest, Pinned};

    use super::*;
    use crate::packages::Suite;

    /// Each package is `NAME VERSION`, and then fields, separated by `; `.
    fn suite(name: &str, packages: &[&str]) -> Suite {
        let mut suite = Suite::default();
        suite.name = name.into();
        suite.is_opt_in = name == "experimental";
        for package in packages {
            let text = package.replacen(' ', "\nVersion: ", 1).replace("; ", "\n");
            let digest = "0".repeat(64);
            let stanza = format!("Package: {text}\nFilename: a.deb\nSize: 1\nSHA256: {digest}\n");
            suite.add(&stanza.parse().unwrap()).unwrap();
        }
        suite
    }

    fn resolve(suites: impl IntoIterator<Item = Suite>, installation: &Installation<'_>) -> String {
        let mut index = PackageIndex::empty("amd64");
        for suite in suites {
            index.add(suite).unwrap();
        }
        match index.resolve(installation) {
            Ok(packages) => {
                let labels = packages.iter().map(|new| format!("{} {}", new.name, new.version));
                Vec::from_iter(labels).join(", ")
            }
            Err(error) => [error.reasons(), &error.hints()].concat().join("; "),
        }
    }

    /// Installs `app` from one suite.
    #[track_caller]
    fn check(packages: &[&str], expected: &str) {
        let installation = Installation { requested: &["app".into()], ..Installation::default() };
        assert_eq!(resolve([suite("main", packages)], &installation), expected);
    }

    #[test]
    fn the_first_alternative_that_works_is_taken() {
        check(&["app 1; Depends: a | b; Recommends: b", "a 1; Depends: app", "b 1"], "a 1, app 1");
        check(&["app 1; Depends: a (>= 2) | b", "a 1", "b 1"], "app 1, b 1");
        check(
            &["app 1; Depends: a | b", "a 1; Depends: c", "c 1; Depends: gone", "b 1"],
            "app 1, b 1",
        );
        check(&["app 1; Pre-Depends: b; Depends: a | b", "a 1", "b 1"], "app 1, b 1");
        check(&["app 1; Depends: a", "a 1.10", "a 1.9"], "a 1.10, app 1");
    }

    #[test]
    fn a_virtual_package_is_met_by_a_provider() {
        let shells = ["a 1; Provides: sh", "b 1; Provides: sh; Conflicts: sh; Priority: required"];
        check(&[&["app 1; Depends: sh"], &shells[..]].concat(), "app 1, b 1");
        let versioned =
            ["a 9; Provides: abi", "b 1; Provides: abi (= 1)", "c 1; Provides: abi (= 2)"];
        check(&[&["app 1; Depends: abi (>= 2)"], &versioned[..]].concat(), "app 1, c 1");
    }

    #[test]
    fn a_choice_that_leads_to_a_conflict_is_undone() {
        let packages = ["app 1; Depends: a | b, c", "a 1; Depends: d", "b 1", "d 1"];
        check(&[&packages[..], &["c 1; Breaks: d (<< 2)"]].concat(), "app 1, b 1, c 1");
        check(&[&packages[..], &["c 1; Breaks: d (<< 1)"]].concat(), "a 1, app 1, c 1, d 1");
    }

    #[test]
    fn a_failure_is_traced_to_its_cause() {
        check(
            &["app 1; Depends: a", "a 1; Depends: b (>= 2)", "b 1"],
            "app needs a; a needs b (>= 2); the index has b 1",
        );
        check(
            &["app 1; Depends: a, b", "a 1; Conflicts: b", "b 1"],
            "app needs b; b 1 conflicts with a 1",
        );
        check(&["app2 1", "apple 1", "pap 1"], "the index has app2, pap");
        check(&["a 1; Provides: app"], "it is virtual: name one of a");
    }

    #[test]
    fn experimental_supplies_only_what_is_asked_of_it_or_is_nowhere_else() {
        let suites = || {
            let newer = ["app 2; Depends: a, b", "a 2", "b 2"];
            [suite("main", &["app 1", "a 1"]), suite("experimental", &newer)]
        };
        for (request, expected) in [("app", "app 1"), ("app/experimental", "a 1, app 2, b 2")] {
            let requested = [request.into()];
            let installation = Installation { requested: &requested, ..Installation::default() };
            assert_eq!(resolve(suites(), &installation), expected);
        }
    }

    #[test]
    fn a_file_brings_its_dependencies_and_takes_the_place_of_the_indexs_package() {
        let with_file = |fields: &str| {
            let control = format!("Package: lib\nVersion: 2\nArchitecture: all\n{fields}\n");
            let file = Pinned::new("lib.deb", Digest::of(b""));
            let installation = Installation {
                requested: &["app".into()],
                files: &[PackageFile::parse(&control, file, "amd64").unwrap()],
                installed: vec![("libc", "1")],
                preferred: Vec::new(),
            };
            resolve([suite("main", &["app 1; Depends: lib", "lib 1", "a 1"])], &installation)
        };
        assert_eq!(with_file("Depends: a, libc"), "a 1, app 1");
        assert_eq!(with_file("Depends: gone"), "lib needs gone; the index has no gone");
        assert_eq!(with_file("Breaks: libc"), "lib 2 conflicts with the installed libc 1");
    }

    #[test]
    fn installed_packages_stay_and_earlier_choices_are_kept() {
        let installation = Installation {
            requested: &["app".into(), "libc".into()],
            files: &[],
            installed: vec![("libc", "1")],
            preferred: vec!["b"],
        };
        let on_top = |app| {
            let packages = [app, "libc 2; Provides: abi (= 2)", "a 1", "b 1"];
            resolve([suite("main", &packages)], &installation)
        };
        assert_eq!(on_top("app 1; Depends: libc, abi, a | b"), "app 1, b 1");
        for needs_newer in ["app 1; Depends: libc (>= 2)", "app 1; Depends: abi (>= 2)"] {
            assert!(on_top(needs_newer).ends_with("libc 2 conflicts with the installed libc 1"));
        }
    }
}
