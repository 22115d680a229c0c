//! The compilers that `probe` tests: `manifests/probes/compilers.toml`.

use super::COMPILERS;
use crate::read::{Document, words};
use crate::stack::{Layer, Stack};

/// The layer that the compilers of a suite share.
const BASE: &str = "base";

/// A packaged compiler.
#[derive(Debug, Clone)]
pub struct Compiler {
    /// The name of its main package, and of its layer.
    pub name: String,
    /// The component that it is a version of.
    pub component: String,
    /// The one of [`Probes::stacks`](super::Probes::stacks) that has its layer.
    pub stack: String,
    /// The folder of its programs in the sysroot.
    pub bin: String,
    /// What the names of its programs end in, as `-12` in `gcc-12`.
    pub suffix: String,
}

/// Each suite becomes a stack that supplies no component, so that it is locked as stacks are.
pub(super) fn read(document: &Document<'_>) -> (Vec<Stack>, Vec<Compiler>) {
    let root = document.root();
    let suites = root.need("suites").entries().map(|(suite, node)| {
        node.check_key(words::name);
        let table = node.table();
        let base = Layer::read(BASE, None, table.need("packages"));
        Stack::of_suite(&format!("probe-{suite}"), suite, COMPILERS, &table, base)
    });
    let mut stacks: Vec<_> = suites.collect();

    let mut compilers = Vec::<Compiler>::new();
    for node in root.need("compilers").some_items() {
        let table = node.table();
        let name = table.need("name").parse(words::name).unwrap_or_default();
        let layer = Layer::read(&name, Some(BASE), table.need("packages"));
        if compilers.iter().any(|other| other.name == name) {
            node.error(format!("`{name}` is listed twice"));
        } else if !layer.packages.contains(&name) {
            node.error("`name` must be one of its `packages`");
        }
        let suite = table.need("suite").one_of("suite", stacks.iter().map(|it| &*it.suites[0]));
        let stack = stacks.iter_mut().find(|stack| Some(&*stack.suites[0]) == suite);
        let bin = table.need("bin").parse(|text| words::absolute_path("bin", text));
        let component = table.need("component").parse(words::name).unwrap_or_default();
        let (bin, suffix) = (bin.unwrap_or_default(), table.get("suffix").text());
        if let Some(stack) = stack {
            stack.layers.push(layer);
            compilers.push(Compiler { name, component, stack: stack.name.clone(), bin, suffix });
        }
    }
    (stacks, compilers)
}
