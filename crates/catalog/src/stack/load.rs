//! Reading `manifests/stacks/NAME.toml`.

use std::collections::BTreeMap;

use semver::Version;

use super::{Defect, Layer, MULTIARCH, Source, Stack, Supply};
use crate::component::{Component, Vocabulary};
use crate::evidence::{Evidence, Strength};
use crate::read::{Document, Node, Table, words};
use crate::suggest::shown;
use crate::version::parse_exact;

/// What `loads` may list.
pub(crate) const FORMATS: [&str; 6] =
    ["msgpack", "yaml", "lazy", "single-file", "compressed-v2", "compressed-v3"];

impl Stack {
    pub(crate) fn read(
        name: &str,
        document: &Document<'_>,
        components: &BTreeMap<String, Component>,
        vocabulary: &Vocabulary<'_>,
    ) -> Self {
        let root = document.root();
        let llvm_prefix =
            root.need("llvm-prefix").parse(|text| words::absolute_path("llvm-prefix", text));
        let supplies = root.need("components").entries().filter_map(|(name, node)| {
            node.check_key(|name| vocabulary.component(name));
            let table = node.table();
            let extras = extras(table.get("also-provides"), name, vocabulary);
            Some((name.to_owned(), supply(&table, components.get(name), extras)?))
        });
        Self {
            name: name.to_owned(),
            description: root.need("description").text(),
            priority: root.need("priority").count(),
            suites: names(root.need("suites")),
            allow_expired_indexes: allow_expired_indexes(&root),
            llvm_prefix: llvm_prefix.unwrap_or_default(),
            components: supplies.collect(),
            layers: layers(root.need("layers")),
            overlay: None,
            path: format!("manifests/stacks/{name}.toml"),
        }
    }

    /// A stack that supplies no component, and only has packages to lock.
    pub(crate) fn of_suite(
        name: &str,
        suite: &str,
        path: &str,
        settings: &Table<'_>,
        base: Layer,
    ) -> Self {
        Self {
            name: name.to_owned(),
            description: format!("Packages of Debian {suite}"),
            priority: u32::MAX,
            suites: vec![suite.to_owned()],
            allow_expired_indexes: allow_expired_indexes(settings),
            llvm_prefix: String::new(),
            components: BTreeMap::new(),
            layers: vec![base],
            overlay: None,
            path: path.to_owned(),
        }
    }
}

impl Layer {
    /// A layer with no links.
    pub(crate) fn read(name: &str, extends: Option<&str>, packages: Node<'_>) -> Self {
        let packages = packages.some_items().filter_map(|it| it.parse(words::package));
        let mut packages = Vec::from_iter(packages);
        packages.sort();
        packages.dedup();
        let extends = extends.map(str::to_owned);
        Self { name: name.to_owned(), extends, packages, links: BTreeMap::new() }
    }
}

fn names(list: Node<'_>) -> Vec<String> {
    list.some_items().filter_map(|node| node.parse(words::name)).collect()
}

fn allow_expired_indexes(root: &Table<'_>) -> Option<String> {
    let (check, reason) = (root.get("check-valid-until"), root.get("check-valid-until-reason"));
    let reason = reason.str().filter(|reason| !reason.trim().is_empty());
    if check.flag().unwrap_or(true) {
        return None;
    }
    if reason.is_none() {
        check.error("say in `check-valid-until-reason` why expired indexes are accepted");
    }
    reason.map(str::to_owned)
}

fn extras(
    list: Node<'_>,
    component: &str,
    vocabulary: &Vocabulary<'_>,
) -> BTreeMap<String, Evidence> {
    let mut extras = BTreeMap::new();
    for table in list.items().map(|node| node.table()) {
        let strength = table.need("strength").parse(Strength::parse).unwrap_or_default();
        let evidence = Evidence { strength, source: table.need("source").text() };
        let names = table.need("capabilities").some_items();
        let names = names.filter_map(|it| it.parse(|name| vocabulary.capability(component, name)));
        extras.extend(names.map(|name| (name, evidence.clone())));
    }
    extras
}

fn supply(
    table: &Table<'_>,
    component: Option<&Component>,
    extras: BTreeMap<String, Evidence>,
) -> Option<Supply> {
    let listed = |text: &str| match (parse_exact(text)?, component) {
        (version, Some(Component { name, versions, .. })) if !versions.contains(&version) => {
            Err(format!("{version} is not listed in manifests/components/{name}.toml"))
        }
        (version, _) => Ok(version),
    };
    let version = table.need("version").parse(listed);
    let package = table.get("package").parse(words::name);
    let node = table.get("source");
    let source = node.exists().then(|| {
        let table = node.table();
        source(&table, table.get("version").parse(listed).or(version.clone()))
    });
    let device_code = names(table.get("device-code"));
    let defects = table.get("defects").items().map(|node| defect(&node.table())).collect();
    let mut fully_simulated = BTreeMap::new();
    for (processor, node) in table.get("fully-simulated").entries() {
        if let Some(digest) = node.parse(words::sha256) {
            fully_simulated.insert(processor.to_owned(), digest);
        }
    }
    let loader = table.get("loader").str().map(str::to_owned);
    let loads =
        table.get("loads").some_items().filter_map(|it| it.one_of("format", FORMATS.into_iter()));
    let loads = loads.map(str::to_owned).collect();
    let aliases = table.get("aliases").entries().flat_map(|(taken_for, others)| {
        names(others).into_iter().map(move |other| (other, taken_for.to_owned()))
    });
    let library_folder = table.get("library-folder").parse(words::relative_path);
    let (aliases, source) = (aliases.collect(), source.flatten());
    Some(Supply {
        version: version?,
        package,
        device_code,
        source,
        defects,
        fully_simulated,
        loader,
        loads,
        library_folder,
        aliases,
        extras,
    })
}

fn defect(table: &Table<'_>) -> Defect {
    let solutions = table.need("solutions").some_items();
    Defect {
        processor: table.need("processor").parse(words::name).unwrap_or_default(),
        solutions: solutions.filter_map(|node| node.number_in(0..=u32::MAX)).collect(),
        fingerprint: table.get("fingerprint").parse(words::sha256),
        reason: table.need("reason").text(),
        harmless: table.get("harmless").flag().unwrap_or(false),
    }
}

fn source(table: &Table<'_>, version: Option<Version>) -> Option<Source> {
    let path = |key| table.get(key).parse(words::relative_path);
    Some(Source {
        package: table.need("package").parse(words::name).unwrap_or_default(),
        suite: table.get("suite").parse(words::name),
        tarballs: names(table.need("tarballs")),
        folder: path("folder").unwrap_or_default(),
        logic: path("logic"),
        fallback_logic: path("fallback-logic"),
        version: version?,
    })
}

fn layers(node: Node<'_>) -> Vec<Layer> {
    let nodes: BTreeMap<_, _> = node.entries().collect();
    let mut waiting: Vec<_> = (nodes.iter())
        .map(|(name, node)| {
            node.check_key(words::name);
            let table = node.table();
            let extends = table.get("extends").one_of("layer", nodes.keys().copied());
            let layer = Layer::read(name, extends, table.need("packages"));
            Layer { links: table.get("links").entries().filter_map(link).collect(), ..layer }
        })
        .collect();
    let mut ordered = Vec::new();
    while let Some(ready) = (waiting.iter())
        .position(|layer| waiting.iter().all(|other| layer.extends.as_ref() != Some(&other.name)))
    {
        ordered.push(waiting.remove(ready));
    }
    for layer in waiting {
        nodes[layer.name.as_str()].error("`extends` leads into a cycle");
    }
    ordered
}

fn link((path, node): (&str, Node<'_>)) -> Option<(String, String)> {
    let check = |text: &str| words::relative_path(&text.replace(MULTIARCH, "multiarch"));
    node.check_key(check);
    let target = node.parse(|target| {
        let below = target.trim_start_matches("../");
        if (target.len() - below.len()) / "../".len() > path.matches('/').count() {
            return Err(format!("the link to `{}` leaves the sysroot", shown(target)));
        }
        check(below).map(|_| target.to_owned())
    });
    Some((path.to_owned(), target?))
}
