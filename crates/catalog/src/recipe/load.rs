//! Reading `recipes/NAME.toml`.

use std::collections::BTreeSet;

use rocsmith_diagnostic::Result;

use super::{Allowance, FORMAT, Instance, Origin, Recipe, Scope, SmokeTest};
use crate::catalog::{Catalog, Files};
use crate::read::{Document, Node, Problems, Table, words};
use crate::suggest::shown;
use crate::target::Targets;
use crate::version::{Range, parse_exact};

const MAX_INSTANCES: usize = 4096;
const MAX_TARBALL_BYTES: u64 = 32 << 30;
const ORIGINS: [&str; 4] = ["tarball", "git", "folder", "package"];
/// The names are those of `exec --allow`.
pub(crate) const ALLOWANCES: [(&str, Allowance); 4] = [
    ("uninitialized", Allowance::Uninitialized),
    ("missing-wait", Allowance::MissingWait),
    ("lds-race", Allowance::LdsRace),
    ("lds-out-of-bounds", Allowance::LdsOutOfBounds),
];

impl Recipe {
    /// Reads the recipe of `component`, if it has one, and reports all of its problems at once.
    pub fn load(files: &Files, catalog: &Catalog, component: &str) -> Result<Option<Self>> {
        let (path, problems) = (format!("recipes/{component}.toml"), Problems::default());
        let Some(bytes) = files.get(&path) else { return Ok(None) };
        let document = Document::parse_up_to(FORMAT, &path, bytes, &problems);
        let recipe = document.map(|document| Self::read(component, &document.root(), catalog));
        problems.finish("the recipe").map(|()| recipe)
    }

    fn read(component: &str, root: &Table<'_>, catalog: &Catalog) -> Self {
        let (source, build) = (root.get("source").table(), root.need("build").table());
        let paths = |list: Node<'_>| -> Vec<String> {
            list.some_items().filter_map(|it| it.parse(words::relative_path)).collect()
        };
        let patch = |name: &str| match catalog.patch(&format!("{component}/{name}")) {
            Ok(patch) => Ok(patch.id.clone()),
            Err(unknown) => Err(unknown.headline().to_owned()),
        };
        let components = || catalog.components.keys().map(String::as_str);
        let depends = root.get("depends").items();
        let depends = depends.filter_map(|it| it.one_of("component", components()));
        let version = root.get("version").parse(parse_exact);
        let per_target = root.get("per-target").flag().unwrap_or(root.get("format").count() > 1);
        let (instances, targets) = (root.get("instances"), catalog.targets());
        for node in [instances, root.get("depends")].iter().filter(|it| it.exists() && !per_target)
        {
            node.error("only a recipe with `per-target = true` can have this");
        }
        let system = build.need("system").one_of("build system", ["cmake", "script"].into_iter());
        let default_layer = if per_target { "math" } else { "toolchain" };
        let origin = origin(root, &source);
        let own = if origin == Origin::Recipe { "recipe" } else { "source" };
        let toolchain = build.get("toolchain").one_of("toolchain", ["llvm", "gcc"].into_iter());
        let license = root.get("license").parse(words::license);
        let of_component = catalog.license(component).map(str::to_owned);
        Self {
            component: component.to_owned(),
            source_license: (source.get("license").parse(words::license))
                .or(of_component)
                .or(license.clone()),
            license,
            description: root.need("description").text(),
            versions: root.get("versions").parse(Range::parse).unwrap_or_else(Range::any),
            layer: root.get("layer").parse(words::name).unwrap_or_else(|| default_layer.to_owned()),
            depends: depends.map(str::to_owned).collect(),
            need: root.get("need").items().map(Node::text).collect(),
            subfolder: source.get("subfolder").parse(words::relative_path).unwrap_or_default(),
            patches: source.get("patches").items().filter_map(|it| it.parse(patch)).collect(),
            keep: paths(source.get("keep")),
            omit: paths(source.get("omit")),
            toolchain: toolchain.unwrap_or("llvm").to_owned(),
            script: (system == Some("script")).then(|| script(build.need("script"))),
            project: build.get("project").parse(input_path).unwrap_or_else(|| own.to_owned()),
            options: build.get("options").items().map(Node::text).collect(),
            instances: all_instances(instances, targets),
            outputs: paths(build.need("outputs")),
            smoke: root.need("smoke").some_items().map(|it| smoke(&it.table(), targets)).collect(),
            version,
            per_target,
            origin,
        }
    }
}

/// A backslash goes on to the next line, though an editor has left spaces after it.
fn script(node: Node<'_>) -> String {
    let text = node.text();
    let lines = text
        .split('\n')
        .map(|line| Some(line.trim_end()).filter(|it| it.ends_with('\\')).unwrap_or(line));
    Vec::from_iter(lines).join("\n")
}

fn input_path(text: &str) -> Result<String, String> {
    match text.split('/').next() {
        Some("source" | "recipe") => words::relative_path(text),
        _ => Err(format!("`{}` is not `source`, `recipe`, or a path in one of them", shown(text))),
    }
}

fn origin(root: &Table<'_>, source: &Table<'_>) -> Origin {
    let named = Vec::from_iter(ORIGINS.into_iter().filter(|key| source.get(key).exists()));
    let is_own = root.get("version").exists();
    let sha256 = |node: Node<'_>| node.parse(|it| words::sha256(&it.trim().to_ascii_lowercase()));
    let kind = match named[..] {
        [] => return if is_own { Origin::Recipe } else { Origin::Stack },
        [kind] => kind,
        [first, second, ..] => {
            source.get(second).error(format!("a source is a `{first}` or a `{second}`, not both"));
            first
        }
    };
    let node = source.get(kind);
    if kind != "package" && !is_own {
        node.error("a recipe with a source of its own needs a `version`, such as \"1.0.0\"");
    }
    let location = node.text().trim().to_owned();
    if location.is_empty() {
        node.error(format!("`{kind}` is empty"));
    }
    match kind {
        "tarball" => {
            let size =
                if location.contains("://") { source.need("size") } else { source.get("size") };
            let sha256 = sha256(source.need("sha256")).unwrap_or_default();
            Origin::Tarball { location, sha256, size: size.number_in(1..=MAX_TARBALL_BYTES) }
        }
        "git" => {
            let commit = source.need("commit").parse(|text| {
                match text.len() == 40 && text.chars().all(|it| it.is_ascii_hexdigit()) {
                    true => Ok(text.to_ascii_lowercase()),
                    false => Err(format!(
                        "`{}` is not a full hash; a tag or a branch can move, so it pins nothing",
                        shown(text)
                    )),
                }
            });
            Origin::Git { repository: location, commit: commit.unwrap_or_default() }
        }
        "folder" => Origin::Folder { path: location, sha256: sha256(source.get("sha256")) },
        _ => Origin::Package(node.parse(words::name).unwrap_or_default()),
    }
}

fn scope(table: &Table<'_>, targets: &Targets) -> Scope {
    let names = table.get("targets").some_items();
    let names =
        names.filter_map(|it| it.one_of("processor or family", targets.names_and_families()));
    Scope {
        types: table.get("types").some_items().map(Node::text).collect(),
        targets: names.map(str::to_owned).collect(),
    }
}

fn all_instances(list: Node<'_>, targets: &Targets) -> Vec<Instance> {
    let (mut all, mut names) = (Vec::new(), BTreeSet::new());
    for node in list.items() {
        let Some(each) = instances(&node.table(), targets, MAX_INSTANCES - all.len()) else {
            node.error(format!("a recipe may have up to {MAX_INSTANCES} instances"));
            break;
        };
        if let Some(twice) = each.iter().find(|it| !names.insert(it.name.clone())) {
            node.error(format!("two instances are named {}", twice.name));
        }
        all.extend(each);
    }
    all
}

/// One for each way to choose a value of every macro in `each`, unless that is more than `most`.
fn instances(table: &Table<'_>, targets: &Targets, most: usize) -> Option<Vec<Instance>> {
    let identifier = |text: &str| match !text.is_empty()
        && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
    {
        true => Ok(text.to_owned()),
        false => Err(format!("`{}` is not made of letters, digits and `_`", shown(text))),
    };
    let file = table.need("file").parse(input_path).unwrap_or_default();
    let name = file.rsplit('/').next().and_then(|it| it.split('.').next()).unwrap_or_default();
    let flags = table.get("flags").items().map(Node::text).collect();
    let mut all =
        vec![Instance { name: name.to_owned(), file, flags, scope: scope(table, targets) }];
    for (key, node) in table.get("each").entries() {
        node.check_key(identifier);
        let values = Vec::from_iter(node.some_items().filter_map(|it| it.parse(identifier)));
        if all.len() * values.len() > most {
            return None;
        }
        let with = |(mut instance, value): (Instance, &String)| {
            instance.name += &format!("-{value}");
            instance.flags.push(format!("-D{key}={value}"));
            instance
        };
        all = all.iter().flat_map(|it| values.iter().map(|v| (it.clone(), v))).map(with).collect();
    }
    (all.len() <= most).then_some(all)
}

fn smoke(table: &Table<'_>, targets: &Targets) -> SmokeTest {
    let text = |key, node: Node<'_>| {
        node.parse(|text| match text.trim() {
            "" => Err(format!("`{key}` is empty, so it would match anything")),
            _ => Ok(text.to_owned()),
        })
    };
    let allowance = |node: Node<'_>| {
        let name = node.one_of("fault", ALLOWANCES.iter().map(|it| it.0))?;
        ALLOWANCES.iter().find(|it| it.0 == name).map(|it| it.1)
    };
    SmokeTest {
        allow: table.get("allow").items().filter_map(allowance).collect(),
        name: table.need("name").text(),
        run: script(table.need("run")),
        fails: table.get("fails").flag().unwrap_or(false),
        says: text("says", table.need("says")).unwrap_or_default(),
        launches: text("launches", table.get("launches")),
        scope: scope(table, targets),
    }
}
