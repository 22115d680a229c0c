//! The static checks of one library folder, for all of its GPUs.

use std::collections::BTreeSet;

use rocsmith_build::CompiledTables;
use rocsmith_catalog::{Catalog, Defect, TargetId};
use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::{Layout, Loader, helper_file_name, xnack_file_name};
use rocsmith_kernel_check::Files;
use serde::{Serialize, Serializer};

use super::checker::Checker;
use super::gpu::Gpu;
use super::host_library::{HostLibrary, format_of};
use super::kinds;
use super::loader_patches::LoaderPatches;
use super::options::Options;
use super::release::{Release, Runtime};
use super::tables::Tables;
use crate::install::LibraryFolder;
use crate::text::one_line;

/// What was found in one folder.
#[derive(Serialize)]
pub struct Library {
    /// The folder, as messages name it.
    pub path: String,
    /// The release of rocBLAS that it was read as.
    #[serde(rename = "rocblas", serialize_with = "as_text")]
    pub loader: Loader,
    /// What that release was told by.
    #[serde(rename = "rocblas_grounds")]
    pub grounds: String,
    /// How its files are written and loaded.
    pub layout: Option<Layout>,
    /// The name of the `librocblas` beside it.
    pub host_library: Option<String>,
    /// The target IDs that it has device code for.
    pub device_code: Vec<String>,
    /// The runtime that must load its code, if that is known.
    pub runtime: Option<Runtime>,
    /// The checks that could not be made, and why.
    pub skipped: BTreeSet<String>,
    /// The GPUs that it was checked for.
    pub gpus: Vec<Gpu>,
    /// The processors that it names and the manifests lack, whose files could not be checked.
    #[serde(skip)]
    pub(crate) unknown_gpus: Vec<String>,
    #[serde(skip)]
    pub(crate) stack: String,
    #[serde(skip)]
    pub(crate) defects: Vec<Defect>,
}

impl Library {
    /// With no GPU `asked` for, each that the folder or its `librocblas` names is checked.
    pub(crate) fn check<'a>(
        catalog: &'a Catalog,
        folder: &'a LibraryFolder,
        asked: &[TargetId],
        options: &Options<'a>,
    ) -> Result<Self> {
        let tables = Tables::default();
        let release = Release::with_tables(catalog, folder, options, &tables)?;
        let read = release.librocblas.map(|library| (library, HostLibrary::read(library)));
        let host = read.as_ref().and_then(|(_, host)| host.as_ref().ok());
        let mut skipped = BTreeSet::new();
        let (targets, unknown_gpus) = match asked {
            [] => named_gpus(catalog, folder, host),
            asked => {
                let each = asked.iter().flat_map(|gpu| by_xnack_folder(catalog, folder, gpu, true));
                (each.collect(), Vec::new())
            }
        };
        if host.is_none() {
            skipped
                .insert("the host library's targets: no readable librocblas is beside it".into());
        }
        if let Some(name) = release.unmodelled() {
            let why =
                "it is taken to do as 5.5 does, so findings about helper kernels may be wrong";
            skipped.insert(format!("how {name} launches its kernels: {why}"));
        }
        if release.runtime.is_none() {
            let why = "no libamdhip64.so.X.Y is beside it; name one with `--with hip=VERSION`";
            skipped.insert(format!("whether the runtime loads its code: {why}"));
        }
        let checker = Checker {
            catalog,
            folder,
            release: &release,
            tables: &tables,
            host,
            format: release.librocblas.and_then(format_of),
            patches: release.librocblas.and_then(LoaderPatches::of).unwrap_or_default(),
            problem_types: release.loader.problem_types(&options.problem_types),
            any_layout: options.any_layout,
        };
        // One GPU at a time keeps the memory low, and each has work for every core.
        let mut gpus = Vec::new();
        let mut layout = None;
        let mut size_tables = Vec::new();
        for target in targets {
            let folder = &folder.with_xnack(&target.processor().name, target.xnack());
            let checker = Checker { folder, ..checker.clone() };
            let mut checked = checker.check(&target, !asked.is_empty());
            if let Some((library, Err(error))) = &read {
                let found = rocsmith_kernel_check::Finding::new(
                    kinds::UNREADABLE_HOST,
                    &library.name,
                    one_line(error),
                );
                checked.findings.push(found);
            }
            skipped.append(&mut checked.skipped);
            let own = checked.inventory.as_ref().map(|inventory| inventory.layout);
            layout = layout.into_iter().chain(own).max_by_key(|layout| layout.compression);
            size_tables.push(std::mem::take(&mut checked.tables));
            gpus.push(Gpu::new(&checker, target, checked, options)?);
        }
        for (gpu, tuned) in gpus.iter_mut().zip(CompiledTables::assess(size_tables)) {
            gpu.coverage.set_tuned(tuned);
        }
        Ok(Self {
            path: folder.name.clone(),
            loader: release.loader,
            grounds: release.grounds.clone(),
            layout,
            host_library: host.map(|host| host.name.clone()),
            device_code: host
                .iter()
                .flat_map(|host| host.target_ids())
                .map(str::to_owned)
                .collect(),
            runtime: release.runtime.clone(),
            skipped,
            gpus,
            unknown_gpus,
            stack: release.stack.name.clone(),
            defects: release.defects().to_vec(),
        })
    }
}

/// The GPUs that the folder or its `librocblas` names, and the names that the manifests lack.
pub(super) fn named_gpus(
    catalog: &Catalog,
    folder: &LibraryFolder,
    host: Option<&HostLibrary>,
) -> (Vec<TargetId>, Vec<String>) {
    let mut names = folder.processors();
    let ids = host.iter().flat_map(|host| host.target_ids());
    // Generic code does not say which of its GPUs the packager means to serve.
    names.extend(
        ids.filter_map(|id| id.split(':').next()).filter(|name| !name.ends_with("-generic")),
    );
    let mut gpus = Vec::new();
    let mut unknown = Vec::new();
    for name in names {
        // A library may be built for one setting of `xnack` alone.
        let has = |on| folder.files_for(name).has(&xnack_file_name(&helper_file_name(name), on));
        let setting = match (has(true), has(false)) {
            (true, false) => ":xnack+",
            (false, true) => ":xnack-",
            _ => "",
        };
        let parse = |id: &str| catalog.targets().parse_one(id);
        match parse(&format!("{name}{setting}")).or_else(|_| parse(name)) {
            Ok(target) => gpus.extend(by_xnack_folder(catalog, folder, &target, false)),
            Err(_) => unknown.push(name.to_owned()),
        }
    }
    gpus.sort_by_key(|gpu| gpu.processor().generation);
    (gpus, unknown)
}

/// `gpu`, or else its settings of `xnack` if they have folders of their own. With `both`, that is
/// even a setting that has none.
fn by_xnack_folder(
    catalog: &Catalog,
    folder: &LibraryFolder,
    gpu: &TargetId,
    both: bool,
) -> Vec<TargetId> {
    let has_folder = |on: &bool| folder.xnack_folder(&gpu.processor().name, *on).is_some();
    if gpu.xnack().is_some() || ![false, true].iter().any(has_folder) {
        return vec![gpu.clone()];
    }
    let settings = [false, true].into_iter().filter(|on| both || has_folder(on));
    let ids = settings.map(|on| format!("{gpu}:xnack{}", if on { '+' } else { '-' }));
    ids.filter_map(|id| catalog.targets().parse_one(&id).ok()).collect()
}

fn as_text<S: Serializer>(loader: &Loader, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(loader)
}
