//! Stacks: the component versions that Debian suites supply, and the packages that hold them.

pub(crate) mod file;

use std::collections::BTreeMap;
use std::path::PathBuf;

use rocsmith_diagnostic::{Error, Result};
use semver::Version;
use serde::Serialize;

use crate::citation::Citation;
use crate::host::Host;
use crate::suggest;
use crate::version::upstream_version;

/// In a link, stands for the host's multiarch folder.
const MULTIARCH: &str = "{multiarch}";

/// One file `manifests/stacks/NAME.toml`.
#[derive(Debug, Clone)]
pub struct Stack {
    /// What `--stack` calls it.
    pub name: String,
    /// What it is, in one line.
    pub description: String,
    /// The Debian suites that its packages come from.
    pub suites: Vec<String>,
    /// `None` if `update` is to refuse expired indexes. Otherwise the reason why it is not to.
    pub allow_expired_indexes: Option<String>,
    /// Where LLVM is in the sysroot, as an absolute path.
    pub llvm_prefix: String,
    /// What it supplies, by component.
    pub components: BTreeMap<String, Supply>,
    /// Its layers. Each comes after the one that it extends.
    pub layers: Vec<Layer>,
    /// The overlay that has its manifest or its lock, if one does.
    pub overlay: Option<PathBuf>,
    pub(crate) priority: u32,
    /// The file that describes it.
    path: String,
}

/// How a stack supplies one component.
#[derive(Debug, Clone)]
pub struct Supply {
    /// The component's version.
    pub version: Version,
    /// The binary package whose version must agree. The project's own components have none.
    pub package: Option<String>,
    /// Whether the stack is the component's default only if no other supplies it.
    pub(crate) second_choice: bool,
    /// The processors that that package has device code for, where that is known.
    pub device_code: Vec<String>,
    /// Its source, if it is built or read from source.
    pub source: Option<Source>,
    /// What is known to be wrong with the GEMM library in that package.
    pub defects: Vec<Defect>,
    /// The processors for which every kernel of that library has run on the simulator, so that
    /// `defects` lists all that fail. Each has the SHA-256 of the files that were run.
    pub fully_simulated: BTreeMap<String, String>,
    /// For rocBLAS, the release whose way of loading and launching GEMM kernels it has.
    pub loader: Option<String>,
    /// For rocBLAS, the formats of library that it and the stack's runtime load. Empty if the
    /// manifest does not say.
    pub loads: Vec<String>,
    /// For rocBLAS, where that package has its GEMM library, below the folder of its libraries.
    pub library_folder: Option<String>,
    /// For rocBLAS, the GPUs that the distro has it take for another processor, and for which.
    pub aliases: BTreeMap<String, String>,
    /// Capabilities that the distro's package has and upstream's release of that version lacks.
    pub(crate) extras: BTreeMap<String, Citation>,
}

impl Supply {
    /// Whether the distro's package has `capability`, though its release may not.
    pub fn also_provides(&self, capability: &str) -> bool {
        self.extras.contains_key(capability)
    }

    /// A component for which the stack has no package and no source.
    pub(crate) fn unpackaged(version: Version) -> Self {
        Self {
            version,
            package: None,
            second_choice: false,
            device_code: Vec::new(),
            source: None,
            defects: Vec::new(),
            fully_simulated: BTreeMap::new(),
            loader: None,
            loads: Vec::new(),
            library_folder: None,
            aliases: BTreeMap::new(),
            extras: BTreeMap::new(),
        }
    }
}

/// Solutions in a distro's GEMM library that fail verification through no fault of the user's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Defect {
    /// Whose library has them.
    pub processor: String,
    /// Their indexes.
    pub solutions: Vec<u32>,
    /// A digest of their kernels' names. Another build of rocBLAS can give the same indexes to other
    /// solutions, and this tells them apart. With it, the solutions are all in one library file.
    #[serde(skip)]
    pub fingerprint: Option<String>,
    /// What is wrong.
    pub reason: String,
    /// Whether they give right results all the same, and so are still run.
    pub harmless: bool,
}

/// Where a component's source is.
#[derive(Debug, Clone)]
pub struct Source {
    /// The Debian source package.
    pub package: String,
    /// The suite that has it, if that is none of the stack's.
    pub suite: Option<String>,
    /// Its version. It is the component's, unless no mirror serves the source of that.
    pub version: Version,
    /// The component's folder below the tarball's top folder; empty for the top folder itself.
    pub folder: String,
    /// The folder of rocBLAS's logic folders, below `folder`.
    pub logic: Option<String>,
    /// The logic folder that serves every GPU, below `logic`.
    pub fallback_logic: Option<String>,
    /// Kinds of tarball, such as `orig` and `debian`.
    pub(crate) tarballs: Vec<String>,
}

/// A set of packages that is unpacked over those of the layer that it extends.
#[derive(Debug, Clone)]
pub struct Layer {
    /// Its name within the stack.
    pub name: String,
    /// The layer below it.
    pub extends: Option<String>,
    /// The packages that it asks for, sorted. The lock adds what they depend on.
    pub packages: Vec<String>,
    /// The Debian suites that those come from.
    pub suites: Vec<String>,
    /// The only hosts for which Debian has those packages. Empty if all have them.
    hosts: Vec<Host>,
    links: BTreeMap<String, String>,
}

impl Stack {
    /// The layers that make up the sysroot for `layer`: the lowest first, `layer` itself last.
    pub fn layer_chain(&self, layer: &str) -> Result<Vec<&Layer>> {
        let find = |name: &str| self.layers.iter().find(|layer| layer.name == name);
        let top = find(layer).ok_or_else(|| {
            let names = self.layers.iter().map(|layer| layer.name.as_str());
            Error::bad_input(suggest::unknown(&format!("{} layer", self.name), layer, names))
        })?;
        let mut chain: Vec<_> =
            std::iter::successors(Some(top), |layer| find(layer.extends.as_ref()?)).collect();
        chain.reverse();
        Ok(chain)
    }

    /// Where the source of `component` is.
    pub fn source(&self, component: &str) -> Result<&Source> {
        self.components.get(component).and_then(|supply| supply.source.as_ref()).ok_or_else(|| {
            Error::failed(format!("the stack {} has no source for {component}", self.name))
                .hint(format!("add `[components.{component}.source]` to {}", self.path()))
        })
    }

    /// Fails if the suite's `package_version` for `component` is not the one in the manifest.
    pub(crate) fn check_version(&self, component: &str, package_version: &str) -> Result<()> {
        let supply = self.components.get(component).ok_or_else(|| {
            Error::failed(format!("the stack {} does not supply {component}", self.name))
        })?;
        self.require_version(component, &supply.version, package_version)
    }

    /// The same for its source package.
    pub(crate) fn check_source_version(
        &self,
        component: &str,
        package_version: &str,
    ) -> Result<()> {
        self.require_version(component, &self.source(component)?.version, package_version)
    }

    fn require_version(
        &self,
        component: &str,
        wanted: &Version,
        package_version: &str,
    ) -> Result<()> {
        let found = upstream_version(package_version)?;
        if found == *wanted {
            return Ok(());
        }
        Err(Error::failed(format!(
            "the index has {component} {found}, which does not match the stack"
        ))
        .reason(format!("the package's version is {package_version}"))
        .reason(format!("{} says {wanted}", self.path()))
        .hint(
            "`update` follows only a newer version that the component's packages agree on: \
                 use a mirror that is up to date, or set the version in the stack",
        ))
    }

    pub(crate) fn path(&self) -> &str {
        &self.path
    }
}

/// Whether a source package's file is the tarball of this kind. Signatures are not.
pub(crate) fn is_tarball(path: &str, kind: &str) -> bool {
    let split = path.rsplit_once(&format!(".{kind}.tar."));
    split.is_some_and(|(_, compression)| {
        compression.chars().all(|letter| letter.is_ascii_alphanumeric())
    })
}

impl Layer {
    /// Whether it exists on `host`.
    pub fn is_for(&self, host: Host) -> bool {
        self.hosts.is_empty() || self.hosts.contains(&host)
    }

    /// The symbolic links that maintainer scripts would have made: each link's path in the
    /// sysroot, with no leading `/`, and what it points at, relative to the link's folder.
    pub fn links(&self, host: Host) -> Vec<(String, String)> {
        let fill = |text: &String| text.replace(MULTIARCH, host.multiarch());
        self.links.iter().map(|(link, target)| (fill(link), fill(target))).collect()
    }
}
