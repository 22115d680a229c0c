//! Recipes: how a component is built from its source, and how the result is tried.

use rocsmith_diagnostic::{Error, Result};
use semver::Version;

use crate::catalog::{Catalog, Files};
use crate::read::{Document, Node, Problems, Table, words};
use crate::stack::Stack;
use crate::version::Range;

/// One file `recipes/COMPONENT.toml`. Its own files are in `recipes/COMPONENT/`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Recipe {
    /// The component that it builds.
    pub component: String,
    /// What it makes, in one line.
    pub description: String,
    /// The stack's layer that it is built and tried in.
    pub layer: String,
    /// Patches that are applied whether or not the resolver asks for them, as `COMPONENT/NAME`.
    pub patches: Vec<String>,
    /// The files and folders of the source that the build sees. Empty for all.
    pub keep: Vec<String>,
    /// The folder with the top `CMakeLists.txt`, below `source` or `recipe`.
    pub project: String,
    /// Further arguments for CMake.
    pub options: Vec<String>,
    /// Files that the installed prefix must have.
    pub outputs: Vec<String>,
    /// What is tried before the prefix is published.
    pub smoke: Vec<SmokeTest>,
    versions: Range,
}

/// A command that tries what a recipe built.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SmokeTest {
    /// What it shows.
    pub name: String,
    /// A shell script.
    pub run: String,
    /// Whether it must fail, rather than succeed.
    pub fails: bool,
    /// Text that it must print.
    pub says: String,
}

impl Recipe {
    /// Reads the recipe of `component`, if it has one, and reports all of its problems at once.
    pub fn load(files: &Files, catalog: &Catalog, component: &str) -> Result<Option<Self>> {
        let (path, problems) = (format!("recipes/{component}.toml"), Problems::default());
        let Some(bytes) = files.get(&path) else { return Ok(None) };
        let document = Document::parse(&path, bytes, &problems);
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
        let project = build.get("project").parse(|text| match text.split('/').next() {
            Some("source" | "recipe") => words::relative_path(text),
            _ => Err("`project` is `source`, `recipe`, or a folder in one of them".to_owned()),
        });
        build.need("system").one_of("build system", ["cmake"].into_iter());
        Self {
            component: component.to_owned(),
            description: root.need("description").text(),
            versions: root.get("versions").parse(Range::parse).unwrap_or_else(Range::any),
            layer: root.get("layer").parse(words::name).unwrap_or_else(|| "toolchain".to_owned()),
            patches: source.get("patches").items().filter_map(|it| it.parse(patch)).collect(),
            keep: paths(source.get("keep")),
            project: project.unwrap_or_else(|| "source".to_owned()),
            options: build.get("options").items().map(Node::text).collect(),
            outputs: paths(build.need("outputs")),
            smoke: root.need("smoke").some_items().map(|it| smoke_test(&it.table())).collect(),
        }
    }

    /// The first stack that has a source which the recipe is for.
    pub fn first_stack<'a>(&self, catalog: &'a Catalog) -> Result<&'a Stack> {
        let Self { component, versions, .. } = self;
        catalog.stacks().iter().find(|stack| self.admit(stack).is_ok()).ok_or_else(|| {
            Error::failed(format!("no stack has the source of {component} {versions}"))
                .hint(format!("add `[components.{component}.source]` to one, and run `update`"))
        })
    }

    /// Fails unless `stack` has the source of a version that the recipe is for.
    pub fn admit(&self, stack: &Stack) -> Result<()> {
        let Self { component, versions, .. } = self;
        let version: &Version = &stack.source(component)?.version;
        if versions.contains(version) {
            return Ok(());
        }
        Err(Error::failed(format!("recipes/{component}.toml is not for {component} {version}"))
            .reason(format!("it is for {versions}")))
    }
}

fn smoke_test(table: &Table<'_>) -> SmokeTest {
    let says = table.need("says").parse(|text| match text.trim() {
        "" => Err("`says` is empty, so it would match any output".to_owned()),
        _ => Ok(text.to_owned()),
    });
    SmokeTest {
        name: table.need("name").text(),
        run: table.need("run").text().replace("\r\n", "\n"),
        fails: table.get("fails").flag().unwrap_or(false),
        says: says.unwrap_or_default(),
    }
}
