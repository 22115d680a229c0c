//! A target's output folder, which the builds of several components add to.

mod published;
mod stored_report;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Content, FolderKind, Labels, Output, OutputFolder, Record};
use rocsmith_formats::tensile::{COMPRESSED_SUFFIXES, ProblemType, entry_file_name};

pub use self::published::Published;
use self::stored_report::adopt_unrecorded;
use crate::recipe::{GEMM, Node};
use crate::{BuildOptions, Kernels, LIBRARY, Product, Stack, is_shared};

/// The GEMM library's report or, in a prefix without one, that of the component last built.
pub(crate) const REPORT: &str = "report.json";
/// The folder with the report of each recipe.
pub(crate) const REPORTS: &str = "reports";
/// The folder with a folder of licence files for each component.
const LICENSES: &str = "licenses";

/// [`REPORT`] passes from one component to another, so it has an owner of its own.
const REPORT_OWNER: &str = "report";
const WRITER: &str = "a build";

/// The labels of a component's record.
mod label {
    pub(super) const COMPONENT: &str = "component";
    pub(super) const STACK: &str = "stack";
    /// The problem types of a GEMM library.
    pub(super) const TYPES: &str = "types";
    /// The instances that a recipe compiled.
    pub(super) const INSTANCES: &str = "instances";
}

/// A component that has passed its tests, and its report.
pub(crate) struct Finished {
    pub product: Product,
    pub report_json: String,
}

/// One build's change to a prefix.
pub(crate) struct Prefix<'a> {
    stack: &'a Stack<'a>,
    /// `None` for a program for the host, which has a folder to itself.
    target: Option<&'a TargetId>,
    folder: PathBuf,
    /// The components that the build makes. The one that was asked for is last.
    nodes: &'a [Node<'a>],
    options: &'a BuildOptions,
}

impl<'a> Prefix<'a> {
    /// The prefix of each of the stack's targets.
    pub(crate) fn of_targets(
        stack: &'a Stack<'a>,
        nodes: &'a [Node<'a>],
        options: &'a BuildOptions,
    ) -> Vec<Self> {
        let of_target = |target: &'a TargetId| {
            let folder = options.out.join(target.folder_name());
            Self { stack, target: Some(target), folder, nodes, options }
        };
        stack.targets().iter().map(of_target).collect()
    }

    /// The folder of a program for the host.
    pub(crate) fn of_host(
        stack: &'a Stack<'a>,
        nodes: &'a [Node<'a>],
        options: &'a BuildOptions,
        folder: &Path,
    ) -> Self {
        Self { stack, target: None, folder: folder.to_owned(), nodes, options }
    }

    /// Fails if the build would lose or break anything, as far as can be told before it starts.
    pub(crate) fn admit(&self) -> Result<()> {
        let folder = self.inspect()?;
        self.require_compatible(&folder)?;
        let mut paths = BTreeSet::new();
        if self.writes_main_report(&folder) {
            paths.insert(REPORT.to_owned());
        }
        for node in self.nodes {
            let changed = folder.changed_files(&self.owner(node.name()))?;
            paths.extend(changed.into_iter().map(str::to_owned));
            // Any name will do to show that no file or link is in the place of this folder.
            paths.insert(format!("{LICENSES}/{}/any-part/LICENSE", node.name()));
            match &node.recipe {
                Some(recipe) => {
                    paths.extend(recipe.outputs.iter().cloned());
                    paths.extend(self.target.map(|_| report_of(node.name())));
                }
                None => paths.extend(self.library_paths(&folder)?),
            }
        }
        folder.check_paths(paths.iter().map(String::as_str))
    }

    /// Puts what was built for each prefix in the place of the same components' earlier files.
    /// If any prefix refuses, none changes.
    pub(crate) fn publish_all(prefixes: &[Self], built: &[Vec<Finished>]) -> Result<()> {
        for (prefix, finished) in prefixes.iter().zip(built).skip(1) {
            let folder = prefix.inspect()?;
            folder.check(&prefix.outputs(&folder, finished)?)?;
        }
        for (prefix, finished) in prefixes.iter().zip(built) {
            let mut folder = OutputFolder::create(&prefix.folder, FolderKind::Prefix, WRITER)?;
            adopt_unrecorded(&mut folder, prefix.stack.catalog)?;
            let outputs = prefix.outputs(&folder, finished)?;
            folder.write(&outputs)?;
        }
        Ok(())
    }

    /// The problem types that the prefix has, and that this build would take away.
    pub(crate) fn types_at_risk(&self) -> Result<BTreeSet<ProblemType>> {
        let folder = self.inspect()?;
        let mut all = BTreeSet::new();
        for node in self.nodes {
            all.extend(self.lost_types(&folder, node)?);
        }
        Ok(all)
    }

    fn inspect(&self) -> Result<OutputFolder> {
        let mut folder = OutputFolder::inspect(&self.folder, FolderKind::Prefix, WRITER)?;
        adopt_unrecorded(&mut folder, self.stack.catalog)?;
        Ok(folder)
    }

    fn owner(&self, component: &str) -> String {
        owner(component, self.target.map(ToString::to_string).as_deref())
    }

    fn outputs(&self, folder: &OutputFolder, finished: &[Finished]) -> Result<Vec<Output<'a>>> {
        // Another build may have written here since this one was admitted.
        self.require_compatible(folder)?;
        let store = self.stack.engine.store();
        let mut outputs = Vec::new();
        for (node, Finished { product, report_json }) in self.nodes.iter().zip(finished) {
            let mut tree = product.files.clone();
            tree.merge(&format!("{LICENSES}/{}", node.name()), &product.licences()?)?;
            let mut output = Output::of_tree(self.owner(node.name()), store, &tree);
            if node.recipe.is_some() && self.target.is_some() {
                output.files.insert(report_of(node.name()), Content::bytes(report_json.as_str()));
            }
            output.labels = self.labels(node)?;
            outputs.push(output);
        }
        let gemm = finished.iter().find(|each| each.product.component == GEMM);
        if let Some(main) = gemm.or(finished.last())
            && self.writes_main_report(folder)
        {
            let mut output = Output::new(REPORT_OWNER);
            output.files.insert(REPORT.to_owned(), Content::bytes(main.report_json.as_str()));
            outputs.push(output);
        }
        Ok(outputs)
    }

    fn labels(&self, node: &Node<'_>) -> Result<Labels> {
        let mut labels = basic_labels(node.name(), &self.stack.manifest.name);
        if node.recipe.is_some() {
            let instances = node.instance_names(self.target, self.options)?;
            labels.insert(label::INSTANCES.to_owned(), instances);
            return Ok(labels);
        }
        let types = self.library_types();
        labels.insert(label::TYPES.to_owned(), types.iter().map(ToString::to_string).collect());
        Ok(labels)
    }

    /// A distro's library is never cut down to `--types`.
    fn library_types(&self) -> Vec<ProblemType> {
        match self.options.library.kernels {
            Kernels::Native => self.options.library.problem_types.clone(),
            Kernels::Distro => ProblemType::all(),
        }
    }

    fn writes_main_report(&self, folder: &OutputFolder) -> bool {
        let builds_gemm = self.nodes.iter().any(|node| node.recipe.is_none());
        let gemm = folder.record(&self.owner(GEMM));
        builds_gemm || !gemm.is_some_and(|record| is_present(folder, record))
    }

    /// The paths at which a library for the target may be written, as far as anything is there.
    fn library_paths(&self, folder: &OutputFolder) -> Result<Vec<String>> {
        let Some(target) = self.target else { return Ok(Vec::new()) };
        let gpu = self.stack.loader_name(target);
        let preferred = format!("{LIBRARY}/{gpu}");
        if folder.path().join(&preferred).is_dir() {
            let shown = folder.path().join(&preferred);
            return Err(Error::bad_input(format!("{} would hide the library", shown.display()))
                .reason(
                    "rocBLAS opens a folder with the GPU's name in place of the files beside it",
                )
                .hint("rename that folder, or pass another `--out`"));
        }
        let mut names = library_files(folder);
        // Every target of a distro has the shared files, and the same bytes there are no clash.
        names.retain(|name| self.stack.may_open(target, name) && !is_shared(name));
        names.push(entry_file_name(gpu));
        Ok(names.iter().map(|name| format!("{LIBRARY}/{name}")).collect())
    }

    fn require_compatible(&self, folder: &OutputFolder) -> Result<()> {
        self.require_one_stack(folder)?;
        for node in self.nodes {
            let lost = self.lost_types(folder, node)?;
            let Some(example) = lost.first() else { continue };
            let (name, place) = (node.name(), self.folder.display());
            return Err(Error::bad_input(format!(
                "a build would replace a fuller {name} in {place}"
            ))
            .reason(format!(
                "`--types` leaves out {} of its problem types, such as {example}",
                lost.len()
            ))
            .hint("add those to `--types`, pass another `--out`, or delete that folder"));
        }
        Ok(())
    }

    /// The problem types that the prefix's build of `node` has, and that this one leaves out.
    fn lost_types(&self, folder: &OutputFolder, node: &Node<'_>) -> Result<BTreeSet<ProblemType>> {
        let record = folder.record(&self.owner(node.name()));
        let Some(record) = record.filter(|record| is_present(folder, record)) else {
            return Ok(BTreeSet::new());
        };
        if node.recipe.is_some() {
            let instances = BTreeSet::from_iter(record.label(label::INSTANCES));
            return node.types_of_dropped_instances(&instances, self.target, self.options);
        }
        let (had, wanted) = (BTreeSet::from_iter(record.label(label::TYPES)), self.library_types());
        let is_lost = |problem: &ProblemType| {
            had.contains(&*problem.to_string()) && !wanted.contains(problem)
        };
        Ok(ProblemType::all().into_iter().filter(is_lost).collect())
    }

    /// Each stack has its own HIP runtime, and one program cannot load two.
    fn require_one_stack(&self, folder: &OutputFolder) -> Result<()> {
        let stack = &self.stack.manifest.name;
        let replaced = Vec::from_iter(self.nodes.iter().map(|node| self.owner(node.name())));
        let mut reasons = Vec::new();
        let mut broken = Vec::new();
        for (owner, record) in folder.records() {
            let other = record.label(label::STACK).find(|other| other != stack);
            let stays = !replaced.iter().any(|each| each == owner) && is_present(folder, record);
            if let Some(other) = other.filter(|_| stays) {
                let component = record.label(label::COMPONENT).next().unwrap_or(owner);
                reasons.push(format!("{other}'s {component} is there"));
                broken.push(component);
            }
        }
        if broken.is_empty() {
            return Ok(());
        }
        let (broken, place) = (broken.join(", "), self.folder.display());
        let built = Vec::from_iter(self.nodes.iter().map(Node::name)).join(", ");
        Err(Error::bad_input(format!("a build would mix two stacks in {place}"))
            .reason(reasons.join("\n"))
            .reason(format!("this build has {stack}'s {built}, which would break {broken}"))
            .hint("build with that `--stack`, pass another `--out`, or delete that folder"))
    }
}

/// Names the record of a component. It has the target, as prefixes may be copied into one folder.
fn owner(component: &str, target: Option<&str>) -> String {
    format!("{component}@{}", target.unwrap_or("host").replace(':', "-"))
}

fn report_of(component: &str) -> String {
    format!("{REPORTS}/{component}.json")
}

fn basic_labels(component: &str, stack: &str) -> Labels {
    let labels = [(label::COMPONENT, component), (label::STACK, stack)];
    labels.map(|(name, word)| (name.to_owned(), BTreeSet::from([word.to_owned()]))).into()
}

/// Whether the prefix still has any of what a component installed. Its report and its licence
/// files do not count.
fn is_present(folder: &OutputFolder, record: &Record) -> bool {
    let is_installed = |path: &str| ![REPORTS, LICENSES].contains(&top(path));
    record.paths().any(|path| is_installed(path) && folder.has(path))
}

fn top(path: &str) -> &str {
    path.split('/').next().unwrap_or(path)
}

/// Whether `name` has the form of the name of a file in a GEMM library.
pub fn is_library_file(name: &str) -> bool {
    let uncompressed = COMPRESSED_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix));
    let name = uncompressed.unwrap_or(name);
    ["TensileLibrary", "Kernels.so-000-"].iter().any(|start| name.starts_with(start))
        && [".dat", ".yaml", ".co", ".hsaco"].iter().any(|end| name.ends_with(end))
}

/// The names of such files in the prefix's library folder.
fn library_files(folder: &OutputFolder) -> Vec<String> {
    let mut names = folder.names_in(LIBRARY);
    names.retain(|name| is_library_file(name));
    names
}
