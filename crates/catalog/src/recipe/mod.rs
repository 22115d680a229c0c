//! Recipes: how a component is built from its source, and how the result is tried.

pub(crate) mod file;

use rocsmith_diagnostic::{Error, Result};
use schemars::JsonSchema;
use semver::Version;
use serde::Deserialize;

use crate::catalog::Catalog;
use crate::resolve::Request;
use crate::stack::Stack;
use crate::target::Processor;
use crate::version::Range;

/// One file `recipes/COMPONENT.toml`. Its own files are in `recipes/COMPONENT/`.
#[derive(Debug, Clone)]
pub struct Recipe {
    /// The component that it builds.
    pub component: String,
    /// What it makes, in one line.
    pub description: String,
    /// The version of what it makes, unless that is the stack's.
    pub version: Option<Version>,
    /// The SPDX expression for the licence of its own files.
    pub license: Option<String>,
    /// The same for its source. By default it is the component's, or else that of its own files.
    pub source_license: Option<String>,
    /// Whether it is built for each GPU, into that GPU's prefix. If not, it is for the host.
    pub per_target: bool,
    /// Whether it installs no compiled code, and the same files for every GPU and host.
    pub headers_only: bool,
    /// The stack's layer that it is built and tried in.
    pub layer: String,
    /// The components that are built first, and go into the prefix with it.
    pub depends: Vec<String>,
    /// Features that the set must have, as `check --need` takes them.
    pub need: Vec<String>,
    /// Where its source is.
    pub origin: Origin,
    /// Whether it takes compiled files from binary packages, and so is not built from source.
    pub prebuilt: bool,
    /// The folder of the origin that is the source; empty for all of it.
    pub subfolder: String,
    /// Patches that are applied whether or not the resolver asks for them, as `COMPONENT/NAME`.
    pub patches: Vec<String>,
    /// The files and folders of the source that the build sees. Empty for all.
    pub keep: Vec<String>,
    /// Those that it does not see even so.
    pub omit: Vec<String>,
    /// The component whose compiler builds it: `llvm` or `gcc`.
    pub toolchain: String,
    /// A shell script that builds it, in place of CMake.
    pub script: Option<String>,
    /// The folder with the top `CMakeLists.txt`, below `source` or `recipe`.
    pub project: String,
    /// Further arguments for CMake.
    pub options: Vec<String>,
    /// Whether its host code gets line tables, which packages then have as debug symbols.
    pub debug_symbols: bool,
    /// Objects that are compiled before the build, each on its own.
    pub instances: Vec<Instance>,
    /// Files that the installed prefix must have.
    pub outputs: Vec<String>,
    /// What is tried before the prefix is published.
    pub smoke: Vec<SmokeTest>,
    versions: Range,
    /// The same recipe as it is for other versions. These have no variants of their own.
    variants: Vec<Recipe>,
}

/// Where a recipe's source comes from. A path is relative to the folder of the recipe's file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    /// The source that the stack has locked for the component.
    Stack,
    /// There is none but the recipe's own files.
    Recipe,
    /// The files of binary packages in the stack's layers.
    Packages(Vec<String>),
    /// A tarball with one top folder.
    Tarball {
        /// A URL or a path.
        location: String,
        /// Of the file.
        sha256: String,
        /// In bytes. A URL has one.
        size: Option<u64>,
    },
    /// Single files on a server.
    Files(Vec<RemoteFile>),
    /// A commit's files.
    Git {
        /// A URL or a path.
        repository: String,
        /// Its full hash.
        commit: String,
    },
    /// A folder on this machine.
    Folder {
        /// Where it is.
        path: String,
        /// Of the list of its files. Without one, a build fails and says what it is.
        sha256: Option<String>,
    },
}

/// One file of a source.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RemoteFile {
    /// Its path in the source.
    pub name: String,
    /// Where it is downloaded from.
    pub url: String,
    /// Of its contents.
    pub sha256: String,
    /// In bytes.
    pub size: u64,
}

/// The builds that an instance or a smoke test is for.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    /// Problem types, as `--types` takes them. Empty if it does not depend on those.
    pub types: Vec<String>,
    /// Processors and families; all of them, if empty.
    pub targets: Vec<String>,
}

impl Scope {
    /// Whether `targets` has `processor`.
    pub fn covers(&self, processor: &Processor) -> bool {
        processor.is_among(&self.targets)
    }
}

/// One compilation of a HIP source file.
#[derive(Debug, Clone)]
pub struct Instance {
    /// Unique in its recipe, and fit for a file.
    pub name: String,
    /// The file, below `source` or `recipe`.
    pub file: String,
    /// The compiler's arguments, with the macros that make this instance.
    pub flags: Vec<String>,
    /// When it is compiled.
    pub scope: Scope,
}

/// A command that tries what a recipe built.
#[derive(Debug, Clone)]
pub struct SmokeTest {
    /// What it shows.
    pub name: String,
    /// A shell script.
    pub run: String,
    /// Whether it must fail, rather than succeed.
    pub fails: bool,
    /// Text that it must print.
    pub says: String,
    /// Text that must be in the name of a kernel that it launches on the simulator.
    pub launches: Option<String>,
    /// What its kernels may do on the simulator without a fault.
    pub allow: Vec<Allowance>,
    /// When it is run. Otherwise it is reported as skipped.
    pub scope: Scope,
}

/// Something that the simulator takes for a fault, though a kernel can do it and be right.
/// The names are those of `exec --allow`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Allowance {
    /// Depending on memory that was never written.
    Uninitialized,
    /// Using a register before its `s_waitcnt`.
    MissingWait,
    /// Sharing LDS bytes between waves with no barrier.
    LdsRace,
    /// Going outside the workgroup's LDS.
    LdsOutOfBounds,
}

impl Recipe {
    /// The recipe or the variant of it that is for the version in `stack`, or else the recipe.
    pub fn on(&self, stack: &Stack) -> &Self {
        let mut all = std::iter::once(self).chain(&self.variants);
        all.find(|recipe| recipe.check_version(stack).is_ok()).unwrap_or(self)
    }

    /// The first stack that has a source which the recipe is for.
    pub fn first_stack<'a>(&self, catalog: &'a Catalog) -> Result<&'a Stack> {
        let Self { component, versions, layer, .. } = self;
        catalog
            .suppliers(component)
            .into_iter()
            .find(|stack| self.check_stack(stack).is_ok())
            .ok_or_else(|| match self.origin {
                Origin::Stack => {
                    Error::failed(format!("no stack has the source of {component} {versions}"))
                        .hint(format!(
                            "add `[components.{component}.source]` to one, and run `update`"
                        ))
                        .hint("or give the recipe a `version` and a source of its own")
                }
                _ => Error::failed(format!("no stack can build {component}")).reason(format!(
                    "one must have the layer `{layer}`, and all that it depends on"
                )),
            })
    }

    /// `request`, with the recipe's features and with a stack that the recipe is for.
    pub fn complete(&self, catalog: &Catalog, request: &Request) -> Result<Request> {
        let mut request = request.clone();
        request.need.extend_from_slice(&self.need);
        if request.stack.is_some() {
            return Ok(request);
        }
        let on_stack =
            |stack: &Stack| Request { stack: Some(stack.name.clone()), ..request.clone() };
        let first = on_stack(self.first_stack(catalog)?);
        // Only `--with` is a reason to use another stack than the first.
        if !request.with.is_empty() {
            for stack in catalog.suppliers(&self.component) {
                if self.check_stack(stack).is_ok() && catalog.supply(&on_stack(stack)).is_ok() {
                    return Ok(on_stack(stack));
                }
            }
        }
        Ok(first)
    }

    /// Fails unless `stack` has the source of a version that the recipe is for.
    pub fn check_stack(&self, stack: &Stack) -> Result<()> {
        self.on(stack).check_version(stack)
    }

    fn check_version(&self, stack: &Stack) -> Result<()> {
        let Self { component, versions, .. } = self;
        let version = self.version_in(stack)?;
        if versions.contains(version) {
            return Ok(());
        }
        Err(Error::failed(format!("recipes/{component}.toml is not for {component} {version}"))
            .reason(format!("it is for {versions}")))
    }

    /// Fails if it always applies a patch, and `request` allows none.
    pub fn check_patches_allowed(&self, request: &Request) -> Result<()> {
        match self.patches.first() {
            Some(patch) if request.no_patches => {
                Err(Error::failed(format!("the recipe of {} applies {patch}", self.component))
                    .hint("drop `--no-patches`"))
            }
            _ => Ok(()),
        }
    }

    /// The version that it builds on `stack`.
    pub fn version_in<'a>(&'a self, stack: &'a Stack) -> Result<&'a Version> {
        let Self { component, layer, .. } = self;
        if self.origin == Origin::Stack {
            return Ok(&stack.source(component)?.version);
        }
        let supply = stack.components.get(component).ok_or_else(|| {
            Error::failed(format!("the stack {} does not supply {component}", stack.name))
                .reason(format!("it must have the layer `{layer}`, and all that that depends on"))
        })?;
        Ok(self.version.as_ref().unwrap_or(&supply.version))
    }
}
