//! A target's output folder, which the builds of several components add to.

pub(crate) mod environment;
pub(crate) mod names;
pub(crate) mod published;
mod stored_report;

use std::collections::BTreeSet;
use std::path::PathBuf;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Content, FolderKind, Labels, Output, OutputFolder, Record, Store};
use rocsmith_formats::tensile::{ProblemType, entry_file_name};

use self::names::{LICENSES, REPORT_OWNER, basic_labels, label, library_files, owner, report_of};
use self::stored_report::adopt_unrecorded;
use crate::folder::{LIBRARY, is_shared};
use crate::locked::GEMM;
use crate::options::BuildOptions;
use crate::plan::{Coverage, Destination, Node, Plan};
use crate::product::Product;
use crate::report::{REPORT, REPORTS};
use crate::resolved::Resolved;

const WRITER: &str = "a build";

/// One build's change to a prefix.
pub(crate) struct Prefix<'a> {
    /// That of the last node. All of them are on one stack.
    resolved: &'a Resolved<'a>,
    /// `None` for a program for the host, which has a folder to itself.
    target: Option<&'a TargetId>,
    folder: PathBuf,
    /// The components that the build makes, each after those that it depends on.
    nodes: Vec<&'a Node<'a>>,
    options: &'a BuildOptions,
}

/// The problem types that the plan's prefixes have, and that building it would take away. A build
/// is refused unless there are none.
pub fn types_at_risk(plan: &Plan<'_>) -> Result<BTreeSet<ProblemType>> {
    let mut all = BTreeSet::new();
    for prefix in Prefix::of_plan(plan).iter().filter(|prefix| prefix.target.is_some()) {
        let folder = prefix.inspect()?;
        for node in &prefix.nodes {
            all.extend(prefix.lost_types(&folder, node)?);
        }
    }
    Ok(all)
}

impl<'a> Prefix<'a> {
    /// One for each of the plan's destinations, in their order.
    pub(crate) fn of_plan(plan: &'a Plan<'a>) -> Vec<Self> {
        let mut prefixes = Vec::new();
        for Destination { folder, target, nodes } in plan.destinations() {
            let resolved = &nodes.last().expect("a destination has a node").resolved;
            prefixes.push(Self { resolved, target, folder, nodes, options: &plan.options });
        }
        prefixes
    }

    /// Fails if the build would lose or break anything, as far as can be told before it starts.
    pub(crate) fn check(&self) -> Result<()> {
        let folder = self.inspect()?;
        self.require_compatible(&folder)?;
        let mut paths = BTreeSet::new();
        if self.writes_main_report(&folder) {
            paths.insert(REPORT.to_owned());
        }
        for node in &self.nodes {
            let changed = folder.changed_files(&self.owner(node.name()))?;
            paths.extend(changed.into_iter().map(str::to_owned));
            // Any name will do to show that no file or link is in the place of this folder.
            paths.insert(format!("{LICENSES}/{}/any-part/LICENSE", node.name()));
            paths.extend(node.declared_outputs().iter().cloned());
            paths.extend(self.own_report(node.name()));
            if node.name() == GEMM {
                paths.extend(self.library_paths(&folder)?);
            }
        }
        folder.check_paths(paths.iter().map(String::as_str))
    }

    /// Puts what was built for each prefix in the place of the same components' earlier files.
    /// If any prefix refuses, none changes.
    pub(crate) fn publish_all(
        store: &Store,
        prefixes: &[Self],
        built: &[&[Product]],
    ) -> Result<()> {
        for (prefix, products) in prefixes.iter().zip(built).skip(1) {
            let folder = prefix.inspect()?;
            folder.check(&prefix.outputs(store, &folder, products)?)?;
        }
        for (prefix, products) in prefixes.iter().zip(built) {
            let mut folder = OutputFolder::create(&prefix.folder, FolderKind::Prefix, WRITER)?;
            adopt_unrecorded(&mut folder, prefix.resolved.catalog)?;
            let outputs = prefix.outputs(store, &folder, products)?;
            folder.write(&outputs)?;
        }
        Ok(())
    }

    fn inspect(&self) -> Result<OutputFolder> {
        let mut folder = OutputFolder::inspect(&self.folder, FolderKind::Prefix, WRITER)?;
        adopt_unrecorded(&mut folder, self.resolved.catalog)?;
        Ok(folder)
    }

    fn owner(&self, component: &str) -> String {
        owner(component, self.target.map(ToString::to_string).as_deref())
    }

    fn outputs<'s>(
        &self,
        store: &'s Store,
        folder: &OutputFolder,
        products: &[Product],
    ) -> Result<Vec<Output<'s>>> {
        // Another build may have written here since this one was checked.
        self.require_compatible(folder)?;

        let mut outputs = Vec::new();
        for (node, product) in self.nodes.iter().zip(products) {
            let mut tree = product.files.clone();
            tree.merge(&format!("{LICENSES}/{}", node.name()), &product.licences()?)?;
            let mut output = Output::of_tree(self.owner(node.name()), store, &tree);
            if let Some(path) = self.own_report(node.name()) {
                output.files.insert(path, Content::bytes(product.report.to_json()));
            }
            output.labels = self.labels(node)?;
            outputs.push(output);
        }
        let gemm = products.iter().find(|product| product.component == GEMM);
        if let Some(main) = gemm.or(products.last())
            && self.writes_main_report(folder)
        {
            let mut output = Output::new(REPORT_OWNER);
            output.files.insert(REPORT.to_owned(), Content::bytes(main.report.to_json()));
            outputs.push(output);
        }
        Ok(outputs)
    }

    fn labels(&self, node: &Node<'_>) -> Result<Labels> {
        let mut labels = basic_labels(node.name(), &self.resolved.stack.manifest.name);
        let (label, names) = match node.coverage(self.target, &self.options.library)? {
            Coverage::ProblemTypes(types) => {
                (label::TYPES, types.iter().map(ToString::to_string).collect())
            }
            Coverage::Instances(names) => (label::INSTANCES, names),
        };
        labels.insert(label.to_owned(), names);
        Ok(labels)
    }

    /// The path of the report of `component`, unless that is [`REPORT`] itself: the GEMM library's
    /// always is, and a program for the host is alone in its folder.
    fn own_report(&self, component: &str) -> Option<String> {
        (component != GEMM && self.target.is_some()).then(|| report_of(component))
    }

    fn writes_main_report(&self, folder: &OutputFolder) -> bool {
        let builds_gemm = self.nodes.iter().any(|node| node.name() == GEMM);
        let gemm = folder.record(&self.owner(GEMM));
        builds_gemm || !gemm.is_some_and(|record| is_present(folder, record))
    }

    /// The paths at which a library for the target may be written, as far as anything is there.
    fn library_paths(&self, folder: &OutputFolder) -> Result<Vec<String>> {
        let Some(target) = self.target else { return Ok(Vec::new()) };
        let gpu = self.resolved.rocblas.loader_name(target);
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
        names.retain(|name| self.resolved.rocblas.may_open(target, name) && !is_shared(name));
        names.push(entry_file_name(gpu));
        Ok(names.iter().map(|name| format!("{LIBRARY}/{name}")).collect())
    }

    fn require_compatible(&self, folder: &OutputFolder) -> Result<()> {
        self.require_one_stack(folder)?;
        for node in &self.nodes {
            let lost = self.lost_types(folder, node)?;
            let Some(example) = lost.first() else { continue };
            let name = node.name();
            let place = self.folder.display();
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
        // A record has one of these two labels.
        let earlier = record.label(label::TYPES).chain(record.label(label::INSTANCES)).collect();
        node.types_left_out(&earlier, self.target, &self.options.library)
    }

    /// Each stack has its own HIP runtime, and one program cannot load two.
    fn require_one_stack(&self, folder: &OutputFolder) -> Result<()> {
        let stack = &self.resolved.stack.manifest.name;
        let replaced = Vec::from_iter(self.nodes.iter().map(|node| self.owner(node.name())));
        let mut reasons = Vec::new();
        let mut broken = Vec::new();
        for (owner, record) in folder.records() {
            let other = record.label(label::STACK).find(|other| other != stack);
            let stays = !replaced.iter().any(|each| each == owner) && is_present(folder, record);
            if stays && let Some(other) = other {
                let component = record.label(label::COMPONENT).next().unwrap_or(owner);
                reasons.push(format!("{other}'s {component} is there"));
                broken.push(component);
            }
        }
        if broken.is_empty() {
            return Ok(());
        }
        let broken = broken.join(", ");
        let place = self.folder.display();
        let built = Vec::from_iter(self.nodes.iter().map(|node| node.name())).join(", ");
        Err(Error::bad_input(format!("a build would mix two stacks in {place}"))
            .reason(reasons.join("\n"))
            .reason(format!("this build has {stack}'s {built}, which would break {broken}"))
            .hint("build with that `--stack`, pass another `--out`, or delete that folder"))
    }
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
