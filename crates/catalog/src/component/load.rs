//! Reading `manifests/components/NAME.toml`.

use std::collections::BTreeMap;

use semver::Version;

use super::{Claim, Component, Requirement, Vocabulary, Want};
use crate::evidence::Sources;
use crate::read::{Document, Node, Table, words};
use crate::version::{Range, parse_exact};

struct Reader<'a> {
    component: Component,
    /// The components that requirements may be made of.
    partners: Vec<String>,
    vocabulary: &'a Vocabulary<'a>,
    sources: Sources<'a>,
}

impl Component {
    pub(crate) fn read(name: &str, document: &Document<'_>, vocabulary: &Vocabulary<'_>) -> Self {
        let root = document.root();
        root.need("description").str();
        let components = |key| -> Vec<String> {
            let items = root.get(key).items();
            items.filter_map(|node| node.parse(|name| vocabulary.component(name))).collect()
        };
        let capabilities = root.get("capabilities").entries().map(|(name, node)| {
            node.check_key(words::name);
            if vocabulary.is_built_in(name) {
                node.error(format!("`{name}` is built in, and is not declared"));
            }
            (name.to_owned(), node.text())
        });
        let component = Self {
            name: name.to_owned(),
            follows_rocm: root.get("follows-rocm").flag().unwrap_or(false),
            series: root.get("series").number_in(1..=3).unwrap_or(3),
            versions: versions(root.need("versions")),
            uses: components("uses"),
            capabilities: capabilities.collect(),
            claims: BTreeMap::new(),
            requirements: Vec::new(),
        };
        let partners =
            [component.uses.clone(), components("optional"), vec![name.to_owned()]].concat();
        let mut reader = Reader { component, partners, vocabulary, sources: Sources::read(&root) };
        root.get("provides").items().for_each(|node| reader.provides(node));
        root.get("requires").items().for_each(|node| reader.requires(node));
        reader.component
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
    versions.sort();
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
        }
    }

    fn provides(&mut self, node: Node<'_>) {
        let table = node.table();
        let claim = self.claim(node, &table, ["versions", "absent"]);
        let Component { name, versions, claims, .. } = &mut self.component;
        for item in table.need("capabilities").some_items() {
            let Some(capability) = item.parse(|word| self.vocabulary.capability(name, word)) else {
                continue;
            };
            let claims = claims.entry(capability.clone()).or_default();
            claims.push(claim.clone());
            let contradicted = |version: &&Version| {
                claims.iter().any(|claim| claim.present.contains(version))
                    && claims.iter().any(|claim| claim.absent.contains(version))
            };
            if let Some(version) = versions.iter().find(contradicted) {
                item.error(format!(
                    "{name} {version} is said both to have and to lack `{capability}`"
                ));
            }
        }
    }

    fn requires(&mut self, node: Node<'_>) {
        let table = node.table();
        let from = table.need("from").parse(|word| {
            let from = self.vocabulary.component(word)?;
            match self.partners.contains(&from) {
                true => Ok(from),
                false => Err(format!("`{from}` is in neither `uses` nor `optional`")),
            }
        });
        let from = from.unwrap_or_default();
        let capabilities = table.get("capabilities");
        let by_version =
            ["works-with", "fails-with"].map(|key| table.get(key).exists()).contains(&true);
        let mut wants: Vec<_> = (capabilities.some_items())
            .filter_map(|item| item.parse(|word| self.vocabulary.wanted(&from, word)))
            .map(Want::Capability)
            .collect();
        if by_version {
            wants.push(Want::Version(vec![self.claim(node, &table, ["works-with", "fails-with"])]));
        } else if !capabilities.exists() {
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
        for want in wants {
            self.add(Requirement {
                versions: versions.clone().unwrap_or_else(Range::any),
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
