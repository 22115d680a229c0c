//! `build --dry-run`: shows a plan. It opens no engine, so it needs no network and writes nothing.

use std::collections::BTreeMap;

use rocsmith_build::{Downloads, HipNeeds, Node, Plan};
use rocsmith_catalog::Version;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Config, Store, redact};
use serde::Serialize;
use serde_json::json;

use crate::output::Reply;

#[derive(Serialize)]
struct Component<'a> {
    name: &'a str,
    version: Version,
    /// `None` for a library that is cut out of a binary package.
    source_version: Option<Version>,
    /// Whether the user named it. Otherwise it is a dependency.
    requested: bool,
    per_target: bool,
    depends: Vec<&'a str>,
    /// Of the components that it is built with.
    versions: &'a BTreeMap<String, Version>,
    patches: Vec<String>,
    /// Components share a toolchain, so these add up to more than the plan's.
    #[serde(flatten)]
    totals: Totals,
}

#[derive(Serialize)]
struct File {
    name: String,
    bytes: u64,
    cached: bool,
}

#[derive(Serialize, Default)]
struct Totals {
    cached_files: usize,
    cached_bytes: u64,
    download_files: usize,
    download_bytes: u64,
}

pub(super) fn describe(plan: &Plan<'_>, config: &Config) -> Result<Reply> {
    let hip = HipNeeds::estimate(config, plan)?;
    let mut components = Vec::new();
    for node in plan.nodes() {
        let files = files_of(&Downloads::of_node(plan, node, hip)?, config);
        components.push(Component::new(plan, node, Totals::of(&files))?);
    }
    let downloads = Downloads::of_plan(plan, hip)?;
    let files = files_of(&downloads, config);
    let totals = Totals::of(&files);

    let stack = &plan.root().resolved.manifest().name;
    let targets = Vec::from_iter(plan.targets().iter().map(ToString::to_string));
    let mut text = format!("plan for {} on the stack {stack}\n", targets.join(", "));
    for component in &components {
        text += &component.text();
    }
    text += &format!("in all: {}\n", totals.text());
    let mut commits = Vec::new();
    for commit in &downloads.commits {
        let repository = commit.repository.as_deref().map(redact);
        let origin = repository.as_deref().unwrap_or("a bundle");
        text +=
            &format!("  and the commit {} from {origin}, unless the cache has it\n", commit.hash);
        commits.push(json!({ "commit": commit.hash, "repository": repository }));
    }
    text += "nothing was downloaded or built\n";

    let mut json = json!(totals);
    json["stack"] = json!(stack);
    json["targets"] = json!(targets);
    json["components"] = json!(components);
    json["files"] = json!(files);
    json["commits"] = json!(commits);
    Ok(Reply::new(text, json))
}

fn files_of(downloads: &Downloads, config: &Config) -> Vec<File> {
    let from_mirror = downloads.files.iter().map(|file| (&file.path, &file.digest));
    // Two stacks can pin one file, each with the dates of its own index.
    let distinct = BTreeMap::from_iter(from_mirror.chain(&downloads.tarballs));
    let mut files = Vec::new();
    for (name, digest) in distinct {
        let cached = Store::peek(&config.cache, digest);
        files.push(File { name: name.clone(), bytes: digest.size(), cached });
    }
    files
}

impl<'a> Component<'a> {
    fn new(plan: &Plan<'_>, node: &'a Node<'_>, totals: Totals) -> Result<Self> {
        let library = &plan.options.library;
        let is_prebuilt = node.is_prebuilt(library);
        Ok(Self {
            name: node.name(),
            version: node.version()?,
            source_version: if is_prebuilt { None } else { Some(node.source_version()?) },
            requested: node.is_requested,
            per_target: node.is_per_target(),
            depends: node.below.iter().map(String::as_str).collect(),
            versions: node.versions(),
            patches: node.patches(library),
            totals,
        })
    }

    fn text(&self) -> String {
        let role = if self.requested { "" } else { ", as a dependency" };
        let mut text = format!("{} {}{role}\n", self.name, self.version);
        match &self.source_version {
            Some(version) if *version == self.version => {}
            Some(version) => text += &format!("  source     version {version}\n"),
            None => text += "  source     none: it is taken from the distro's binary package\n",
        }
        if !self.depends.is_empty() {
            text += &format!("  depends    {}\n", self.depends.join(", "));
        }
        let versions = self.versions.iter().map(|(name, version)| format!("{name} {version}"));
        text += &format!("  versions   {}\n", Vec::from_iter(versions).join(", "));
        for id in &self.patches {
            text += &format!("  patch      {id}\n");
        }
        text + &format!("  inputs     {}\n", self.totals.text())
    }
}

impl Totals {
    fn of(files: &[File]) -> Self {
        let mut totals = Self::default();
        for file in files {
            if file.cached {
                totals.cached_files += 1;
                totals.cached_bytes += file.bytes;
            } else {
                totals.download_files += 1;
                totals.download_bytes += file.bytes;
            }
        }
        totals
    }

    fn text(&self) -> String {
        format!(
            "{} files cached ({:.1} MB), {} to download ({:.1} MB)",
            self.cached_files,
            self.cached_bytes as f64 / 1e6,
            self.download_files,
            self.download_bytes as f64 / 1e6
        )
    }
}
