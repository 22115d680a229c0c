//! Where a build's files go on a system, and what its packages are called. Nothing here does I/O.

use std::collections::BTreeSet;
use std::path::Path;

use rocsmith_build::{
    GEMM, Gaps, HIPBLASLT, HIPBLASLT_LIBRARY, HIPBLASLT_VARIABLE, LIBRARY, ROCBLAS_VARIABLE,
};
use rocsmith_catalog::{Host, Stack, TargetId};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Entry, Tree};

pub(crate) const ROCBLAS: &str = "rocblas";
/// Where upstream's rocBLAS looks, below the folder that it is in itself.
pub(crate) const UPSTREAM_LIBRARY: &str = "rocblas/library";
/// What the folder of a library that must not take over starts with. rocBLAS looks for no such name.
pub(crate) const ON_REQUEST: &str = "on-request-";

/// A system's folders, each relative to its root.
#[derive(Debug, Clone)]
pub(crate) struct Folders {
    pub prefix: String,
    pub libdir: String,
    /// Where its rocBLAS has the GEMM library.
    pub library: String,
    /// The GPUs that its rocBLAS has a library of its own for, if that is known.
    pub served_gpus: Option<BTreeSet<String>>,
    /// Whether its libraries are the stack's own packages.
    pub is_debian: bool,
    /// The folders for one GPU that its own libraries have, as those of TheRock's builds do.
    pub own_gpu_folders: BTreeSet<String>,
}

/// A GEMM library, laid out on a system.
pub(crate) struct Placed {
    /// By their paths from the root.
    pub files: Tree,
    /// The folder that has them.
    pub folder: String,
    /// The variable that must name that folder, if it is not loaded otherwise.
    pub variable: Option<&'static str>,
}

impl Folders {
    /// In a multiarch folder rocBLAS is Debian's, which has its library where the stack says.
    pub(crate) fn new(prefix: &str, libdir: &str, stack: &Stack, host: Host) -> Self {
        let is_debian = libdir.ends_with(host.multiarch());
        let debians = stack.components.get(ROCBLAS).filter(|_| is_debian);
        let library = debians.and_then(|rocblas| rocblas.library_folder.as_deref());
        let library = join(libdir, library.unwrap_or(UPSTREAM_LIBRARY));
        let served_gpus = debians
            .filter(|rocblas| !rocblas.device_code.is_empty())
            .map(|rocblas| rocblas.device_code.iter().cloned().collect());
        Self {
            prefix: prefix.into(),
            libdir: libdir.into(),
            library,
            served_gpus,
            is_debian,
            own_gpu_folders: BTreeSet::new(),
        }
    }

    pub(crate) fn share(&self, path: &str) -> String {
        join(&self.prefix, &format!("share/{path}"))
    }

    /// Where hipBLASLt has its library.
    pub(crate) fn hipblaslt_library(&self) -> String {
        join(&self.libdir, "hipblaslt/library")
    }

    /// Whether the system has a folder for `gpu` in `library`, for any setting of xnack.
    fn has_own_folder(&self, library: &str, gpu: &str) -> bool {
        let names = ["", "-xnack-", "-xnack+"].map(|xnack| join(library, &format!("{gpu}{xnack}")));
        names.iter().any(|folder| self.own_gpu_folders.contains(folder))
    }

    /// The prefix that one target's components have to themselves, or a program for the host.
    pub(crate) fn private_prefix(&self, component: &str, target: Option<&TargetId>) -> String {
        join(
            &self.libdir,
            &format!("rocsmith/{}", target.map_or(component.into(), TargetId::folder_name)),
        )
    }

    /// The GEMM library of `prefix`, where this system's rocBLAS prefers it to its own.
    ///
    /// rocBLAS then reads nothing of its own for that GPU. So a library with `gaps` goes where
    /// rocBLAS does not look, unless the system is known to have nothing for it to hide. So does any
    /// library whose folder is the system's own.
    pub(crate) fn kernels(
        &self,
        prefix: &Tree,
        target: &TargetId,
        stack: &Stack,
        gaps: Option<Gaps>,
    ) -> Result<Placed> {
        let home = taken_for(&target.processor().name, stack);
        let gpus = served(target, stack);
        let system_serves =
            |gpu: &&str| self.served_gpus.as_ref().is_none_or(|served| served.contains(*gpu));
        let on_request = gaps.is_some() && gpus.iter().any(system_serves)
            || gpus.iter().any(|gpu| self.has_own_folder(&self.library, gpu));
        let name = if on_request { format!("{ON_REQUEST}{home}") } else { home.to_owned() };
        let folder = join(&self.library, &name);

        let mut files = Tree::new();
        files.merge(&folder, &prefix.subtree(LIBRARY))?;
        if !on_request {
            for member in gpus.into_iter().filter(|member| *member != home) {
                files.insert(join(&self.library, member), Entry::Symlink(home.into()))?;
            }
        }
        Ok(Placed { files, folder, variable: on_request.then_some(ROCBLAS_VARIABLE) })
    }

    /// The same for hipBLASLt, which prefers a GPU's folder in the same way.
    ///
    /// With every type, rocsmith's kernels serve each kind of call that Debian's do. What another
    /// system's serve is not known.
    pub(crate) fn hipblaslt_kernels(
        &self,
        prefix: &Tree,
        target: &TargetId,
        stack: &Stack,
        prebuilt: bool,
        has_every_type: bool,
    ) -> Result<Placed> {
        let gpu = &target.processor().name;
        let debian_serves =
            stack.components.get(HIPBLASLT).is_some_and(|supply| supply.device_code.contains(gpu));
        let hides_nothing = prebuilt || self.is_debian && (has_every_type || !debian_serves);
        let library = self.hipblaslt_library();
        let on_request = !hides_nothing || self.has_own_folder(&library, gpu);
        let name = if on_request { format!("{ON_REQUEST}{gpu}") } else { gpu.clone() };
        let folder = join(&library, &name);
        let mut files = Tree::new();
        files.merge(&folder, &prefix.subtree(HIPBLASLT_LIBRARY))?;
        Ok(Placed { files, folder, variable: on_request.then_some(HIPBLASLT_VARIABLE) })
    }
}

/// The folders that `stack`'s rocBLAS looks for on the GPUs of `target`.
pub(crate) fn served<'a>(target: &'a TargetId, stack: &'a Stack) -> BTreeSet<&'a str> {
    target.processor().gpus().map(|gpu| taken_for(gpu, stack)).collect()
}

fn taken_for<'a>(processor: &'a str, stack: &'a Stack) -> &'a str {
    stack
        .components
        .get(ROCBLAS)
        .and_then(|supply| supply.aliases.get(processor))
        .map_or(processor, |alias| alias)
}

/// A rocBLAS of the prefix's own loads the kernels that are beside it, and not the system's.
pub(crate) fn has_rocblas(prefix: &Tree) -> bool {
    prefix.iter().any(|(path, _)| path.starts_with("lib/librocblas.so"))
}

/// What the packages of `component` start with, unless the packager says otherwise.
pub(crate) fn default_name(component: &str, prebuilt: bool) -> String {
    match (component, prebuilt) {
        (GEMM, false) => "rocblas-override-kernels".into(),
        (GEMM, true) => "rocblas-override-prebuilt".into(),
        (HIPBLASLT, false) => "hipblaslt-override-kernels".into(),
        (HIPBLASLT, true) => "hipblaslt-override-prebuilt".into(),
        _ => format!("rocsmith-{}", component.replace('+', "p").trim_end_matches(['-', '.'])),
    }
}

/// As in `NAME-gfx90a-xnack-on`: a name can have no `:`, and apt reads a last `+` or `-` as a verb.
pub(crate) fn name_for(base: &str, target: Option<&TargetId>) -> String {
    let Some(target) = target else { return base.to_owned() };
    let setting = |(name, on): (&str, Option<bool>)| {
        Some(format!("-{name}-{}", if on? { "on" } else { "off" }))
    };
    let settings =
        [("sramecc", target.sramecc()), ("xnack", target.xnack())].into_iter().filter_map(setting);
    format!("{base}-{}{}", target.processor().name, String::from_iter(settings))
}

pub(crate) fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() { path.into() } else { format!("{folder}/{path}") }
}

/// The way from `folder` to `path`.
pub(crate) fn relative(folder: &str, path: &str) -> String {
    let way = pathdiff::diff_paths(Path::new("/").join(path), Path::new("/").join(folder));
    way.unwrap_or_default().to_string_lossy().into_owned()
}

/// The folders above the entries of `tree`, each before those inside it.
pub(crate) fn folders_of(tree: &Tree) -> BTreeSet<&str> {
    tree.iter().flat_map(|(path, _)| path.match_indices('/').map(|(end, _)| &path[..end])).collect()
}

pub(crate) fn size_of(tree: &Tree) -> u64 {
    tree.iter().filter_map(|(_, entry)| Some(entry.digest()?.size())).sum()
}
