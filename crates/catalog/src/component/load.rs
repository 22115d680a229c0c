//! Reading `manifests/components/NAME.toml`.

use semver::Version;

use super::{Claim, Component, Requirement, Vocabulary, Want};
use crate::evidence::Sources;
use crate::read::{Document, Node, Table, words};
use crate::version::{Prefix, Range, parse_exact};

struct Reader<'a> {
    component: &'a mut Component,
    /// The components that requirements may be made of.
    partners: &'a [String],
    vocabulary: &'a Vocabulary<'a>,
    sources: Sources<'a>,
    layer: usize,
}

impl Component {
    /// Reads a component's files. Each adds to those before it.
    pub(crate) fn read(
        name: &str,
        documents: &[Document<'_>],
        vocabulary: &Vocabulary<'_>,
    ) -> Self {
        let roots: Vec<_> = documents.iter().map(Document::root).collect();
        let mut component = Self { name: name.to_owned(), series: 3, ..Self::default() };
        let mut partners = vec![name.to_owned()];
        for root in &roots {
            partners.extend(component.read_head(root, vocabulary));
        }
        for (layer, root) in roots.iter().enumerate() {
            let (component, partners) = (&mut component, &partners);
            let mut reader =
                Reader { component, partners, vocabulary, sources: Sources::read(root), layer };
            root.get("provides").items().for_each(|node| reader.provides(node));
            root.get("requires").items().for_each(|node| reader.requires(node));
            root.get("no-longer-requires").items().for_each(|node| reader.lifts(&node.table()));
            if layer == 0 {
                component.doubt_added_versions();
            }
        }
        component
    }

    /// All but the facts. Gives the partners that the file names.
    fn read_head(&mut self, root: &Table<'_>, vocabulary: &Vocabulary<'_>) -> Vec<String> {
        let is_first = self.versions.is_empty();
        let needed_once = |key| if is_first { root.need(key) } else { root.get(key) };
        if let Some(text) = needed_once("description").str() {
            text.clone_into(&mut self.description);
        }
        self.license = root.get("license").parse(words::license).or(self.license.take());
        self.follows_rocm = root.get("follows-rocm").flag().unwrap_or(self.follows_rocm);
        self.leads = root.get("leads").flag().unwrap_or(self.leads);
        self.series = root.get("series").number_in(1..=3).unwrap_or(self.series);
        let original = root.get("replaces").parse(|name| match name == self.name {
            true => Err("a component cannot replace itself".to_owned()),
            false => vocabulary.component(name),
        });
        self.replaces = original.or(self.replaces.take());

        let known = self.all_series();
        for version in versions(needed_once("versions")) {
            if !is_first && !known.iter().any(|series| series.matches(&version)) {
                self.added.push(version.clone());
            }
            self.versions.push(version);
        }
        // Even in the first file, these are no better known than those that an overlay adds.
        for version in versions(root.get("unreviewed-versions")) {
            let series = self.series_of(&version);
            let mut described = self.versions.iter().filter(|other| !self.added.contains(other));
            if !described.any(|other| series.matches(other)) {
                self.added.push(version.clone());
            }
            self.versions.push(version);
        }
        self.versions.sort();
        self.versions.dedup();
        let prefix = |text: &str| Prefix::parse(text).map_err(|error| error.headline().to_owned());
        let releases = root.get("rocm-releases").entries();
        self.releases
            .extend(releases.filter_map(|(_, it)| it.check_key(prefix).zip(it.parse(prefix))));

        for (name, node) in root.get("capabilities").entries() {
            node.check_key(words::name);
            if vocabulary.is_built_in(name) {
                node.error(format!("`{name}` is built in, and is not declared"));
            }
            self.capabilities.insert(name.to_owned(), node.text());
        }
        let components = |key| -> Vec<String> {
            let items = root.get(key).items();
            items.filter_map(|node| node.parse(|name| vocabulary.component(name))).collect()
        };
        self.uses.extend(components("uses"));
        [self.uses.clone(), components("optional")].concat()
    }

    /// A release is particular about the same partners as its neighbour. If no range says which
    /// of their versions it takes, that is unknown, where silence would mean all of them.
    fn doubt_added_versions(&mut self) {
        let is_by_version = |it: &&Requirement| matches!(it.want, Want::Version(_));
        let stated: Vec<_> = self.requirements.iter().filter(is_by_version).cloned().collect();
        for version in &self.added {
            let mut listed = self.versions.iter().filter(|it| !self.added.contains(it));
            let neighbour = listed.clone().rfind(|it| *it < version).or(listed.next());
            for model in
                stated.iter().filter(|it| neighbour.is_some_and(|v| it.versions.contains(v)))
            {
                if !stated.iter().any(|it| it.from == model.from && it.versions.contains(version)) {
                    let (versions, want) = (Prefix::of(version, 3).range(), Want::Version(vec![]));
                    self.requirements.push(Requirement { versions, want, ..model.clone() });
                }
            }
        }
    }
}

fn versions(list: Node<'_>) -> Vec<Version> {
    let mut versions = Vec::new();
    for node in list.some_items() {
        match node.parse(parse_exact) {
            Some(version) if versions.contains(&version) => {
                node.error(format!("{version} is listed twice"))
            }
            version => versions.extend(version),
        }
    }
    versions
}

impl Reader<'_> {
    fn claim(&self, node: Node<'_>, table: &Table<'_>, keys: [&'static str; 2]) -> Claim {
        let [present, absent] = keys.map(|key| table.get(key));
        if !present.exists() && !absent.exists() {
            node.error(format!("`{}` or `{}` is missing", keys[0], keys[1]));
        }
        Claim {
            present: present.parse(Range::parse).unwrap_or_default(),
            absent: absent.parse(Range::parse).unwrap_or_default(),
            evidence: self.sources.evidence(table),
            layer: self.layer,
        }
    }

    fn provides(&mut self, node: Node<'_>) {
        let table = node.table();
        let claim = self.claim(node, &table, ["versions", "absent"]);
        let Component { name, versions, claims, .. } = &mut *self.component;
        for item in table.need("capabilities").some_items() {
            let Some(capability) = item.parse(|word| self.vocabulary.capability(name, word)) else {
                continue;
            };
            let claims = claims.entry(capability.clone()).or_default();
            claims.push(claim.clone());
            let own = || claims.iter().filter(|other| other.layer == claim.layer);
            let contradicted = |version: &&Version| {
                own().any(|claim| claim.present.contains(version))
                    && own().any(|claim| claim.absent.contains(version))
            };
            if let Some(version) = versions.iter().find(contradicted) {
                item.error(format!(
                    "{name} {version} is said both to have and to lack `{capability}`"
                ));
            }
        }
    }

    fn partner(&self, table: &Table<'_>) -> String {
        let from = table.need("from").parse(|word| {
            let from = self.vocabulary.component(word)?;
            match self.partners.contains(&from) {
                true => Ok(from),
                false => Err(format!("`{from}` is in neither `uses` nor `optional`")),
            }
        });
        from.unwrap_or_default()
    }

    fn lifts(&mut self, table: &Table<'_>) {
        let from = self.partner(table);
        let versions = table.need("versions").parse(Range::parse).unwrap_or_default();
        self.sources.evidence(table);
        for item in table.need("capabilities").some_items() {
            let name = item.parse(|word| self.vocabulary.capability(&from, word));
            self.component.lifted.extend(name.map(|name| (versions.clone(), from.clone(), name)));
        }
    }

    fn requires(&mut self, node: Node<'_>) {
        let table = node.table();
        let from = self.partner(&table);
        let capabilities = table.get("capabilities");
        let by_version =
            ["works-with", "fails-with"].map(|key| table.get(key).exists()).contains(&true);
        let mut wants: Vec<_> = (capabilities.some_items())
            .filter_map(|item| item.parse(|word| self.vocabulary.wanted(&from, word)))
            .map(Want::Capability)
            .collect();
        let same_release = table.get("same-release").flag().unwrap_or(false);
        if by_version {
            wants.push(Want::Version(vec![self.claim(node, &table, ["works-with", "fails-with"])]));
        } else if !capabilities.exists() && !same_release {
            node.error("`capabilities`, `works-with` or `fails-with` is missing");
        }
        let versions = table.get("versions").parse(|text| {
            let (range, listed) = (Range::parse(text)?, &self.component.versions);
            match listed.is_empty() || listed.iter().any(|version| range.contains(version)) {
                true => Ok(range),
                false => Err(format!("no listed version is in the range `{range}`")),
            }
        });
        let targets: Vec<_> = (table.get("targets").some_items())
            .filter_map(|item| item.parse(|word| self.vocabulary.target_or_family(word)))
            .collect();
        let (evidence, hint) = (self.sources.evidence(&table), table.get("hint").str());
        let versions = versions.unwrap_or_else(Range::any);
        let mut wants: Vec<_> = wants.into_iter().map(|want| (versions.clone(), want)).collect();
        if same_release {
            let listed = self.component.versions.iter().filter(|v| versions.contains(v));
            let mut releases: Vec<_> = listed.map(|v| self.component.series_of(v)).collect();
            releases.dedup();
            wants.extend(releases.iter().map(|release| {
                let (present, absent) = (release.range(), Range::default());
                let claim =
                    Claim { present, absent, evidence: evidence.clone(), layer: self.layer };
                (release.range(), Want::Version(vec![claim]))
            }));
        }
        for (versions, want) in wants {
            self.add(Requirement {
                versions,
                targets: targets.clone(),
                from: from.clone(),
                want,
                evidence: evidence.clone(),
                hint: hint.map(str::to_owned),
            });
        }
    }

    /// Statements about the same pair of components add up, so that each has its own evidence.
    fn add(&mut self, new: Requirement) {
        for old in &mut self.component.requirements {
            if (&old.versions, &old.targets, &old.from) == (&new.versions, &new.targets, &new.from)
                && old.want.layer() == new.want.layer()
                && let (Want::Version(claims), Want::Version(more)) = (&mut old.want, &new.want)
            {
                claims.extend_from_slice(more);
                old.hint = old.hint.take().or(new.hint);
                return;
            }
        }
        self.component.requirements.push(new);
    }
}
