//! The static checks of one library folder for one GPU.

use std::collections::BTreeSet;

use rocsmith_build::CompiledTables;
use rocsmith_catalog::{Catalog, TargetId, Verdict};
use rocsmith_formats::tensile::{
    Flaw, FlawKind, Folder, Format, Layout, Loader, ProblemType, Shard, helper_file_name,
};
use rocsmith_kernel_check::{Files, Finding, Inventory, View, stored_name};

use super::coverage::Coverage;
use super::host_library::{Code, HostLibrary};
use super::kinds::*;
use super::loader_patches::LoaderPatches;
use super::release::Release;
use super::tables::Tables;
use crate::install::{LibraryFolder, Listing};
use crate::override_value::override_value;
use crate::text::{listed, one_line};

/// What is the same for every GPU of a folder.
#[derive(Clone)]
pub(super) struct Checker<'a> {
    pub catalog: &'a Catalog,
    pub folder: &'a LibraryFolder,
    pub release: &'a Release<'a>,
    pub tables: &'a Tables,
    pub host: Option<&'a HostLibrary>,
    /// What `librocblas` reads, if it shows that.
    pub format: Option<Format>,
    /// How `librocblas` is patched. With none beside the folder, it is taken to be upstream's.
    pub patches: LoaderPatches,
    pub problem_types: Vec<ProblemType>,
    pub any_layout: bool,
}

#[derive(Default)]
pub(super) struct Checked {
    pub findings: Vec<Finding>,
    /// If the entry file loaded. Its findings are among those above.
    pub inventory: Option<Inventory>,
    pub coverage: Coverage,
    /// What the tuning in `coverage` is found from, once the folder's other GPUs are read too.
    pub tables: CompiledTables,
    /// The checks that could not be made, and why.
    pub skipped: BTreeSet<String>,
}

impl Checked {
    fn report(&mut self, id: &'static str, file: &str, message: String) {
        self.findings.push(Finding::new(id, file, message));
    }
}

impl Checker<'_> {
    /// A GPU that was not `asked` for is one that the folder or `librocblas` names.
    pub(super) fn check(&self, target: &TargetId, asked: bool) -> Checked {
        let mut checked =
            Checked { coverage: Coverage::new(&self.problem_types, &[]), ..Checked::default() };
        let processor = self.release.taken_for(&target.processor().name);
        let has_files = self.folder.processors().contains(processor);
        if self.folder.serves(processor) {
            self.check_place(processor, &mut checked);
            self.check_folder(target, processor, &mut checked);
        } else if asked || has_files {
            let (file, message) = self.not_served(target, processor);
            checked.report(NOT_SERVED, &file, message);
        }
        if let Some(host) = self.host {
            self.check_host(host, target, processor, has_files, &mut checked);
        }
        checked
    }

    fn served(&self) -> String {
        listed(
            self.folder.processors().into_iter().filter(|processor| self.folder.serves(processor)),
        )
    }

    /// A sound library is of no use in a place where rocBLAS does not look.
    fn check_place(&self, processor: &str, checked: &mut Checked) {
        let folder = self.folder;
        let loader = self.release.loader;
        let has_own_folder = folder.own_folders.contains_key(processor);
        if loader == Loader::V5_5 && folder.needs_variable && has_own_folder {
            let message = format!(
                "rocBLAS 5.5 looks in a folder that is named for the GPU only if it finds the \
                 library by itself, so ROCBLAS_TENSILE_LIBPATH must name {}/{processor}",
                folder.name
            );
            checked.report(MISPLACED_LIBRARY, &format!("{processor}/"), message);
        }
        if let Some(librocblas) = self.release.librocblas
            && let Some(search_path) = &folder.search_path
            && self.patches.names_a_folder
            && let Some(why) =
                search_path.why_ignored(loader, self.patches.versioned_folder.as_deref())
        {
            let message = format!("it never looks in {}: {why}", folder.name);
            checked.report(MISPLACED_LIBRARY, &librocblas.name, message);
        }
    }

    fn not_served(&self, target: &TargetId, processor: &str) -> (String, String) {
        let files = self.folder.files_for(processor);
        let (stem, format) = Folder::entry_of(processor, |name| files.has(name));
        let entry = format.file_name(&stem);
        // One entry file for all processors is there whether or not it has anything for this one.
        let file = if files.has(&entry) { helper_file_name(processor) } else { entry };
        let mut message = format!("{file} is missing");
        if self.folder.own_folders.contains_key(processor) {
            message += &format!(" from {processor}/, which rocBLAS prefers to the files beside it");
        }
        message += &format!("; the folder serves {}", self.served());
        let relative = target.processor().runs_code_of.as_ref();
        if let Some(relative) = relative.filter(|relative| self.folder.serves(relative)) {
            let version = override_value(relative);
            message += &format!(
                ". HSA_OVERRIDE_GFX_VERSION={version} has it run {relative}'s code, which is unofficial"
            );
        }
        (file, message)
    }

    fn check_folder(&self, target: &TargetId, processor: &str, checked: &mut Checked) {
        let files = self.folder.files_for(processor);
        let parse = |stem: &str, format| self.tables.parse(files, stem, format);
        let opened =
            Folder::open_partly(self.release.loader, processor, |name| files.has(name), parse);
        let (folder, flaws) = match opened {
            Ok(opened) => opened,
            Err(flaw) => return checked.findings.push(finding_of(&flaw, files)),
        };
        checked.findings.extend(flaws.iter().map(|flaw| finding_of(flaw, files)));
        let view = View::new(target, folder, files)
            .with_known_defects(self.release.defects())
            .with_relative(self.catalog.targets());
        let mut inventory = view.check(&self.problem_types, self.release.newest_code_object());
        // The problem types of a file that does not load need no findings of their own.
        let found = std::mem::take(&mut inventory.findings).into_iter();
        checked
            .findings
            .extend(found.filter(|finding| flaws.is_empty() || finding.id != UNSERVED_PROBLEM));
        let entry = view.folder().entry_file();
        self.check_layout(&entry, inventory.layout, checked);
        self.check_table_compression(view.folder(), files, checked);
        self.check_runtime(
            &entry,
            &inventory.code_object_versions,
            inventory.generic_code,
            inventory.layout.compression,
            checked,
        );
        checked.coverage = Coverage::new(&self.problem_types, &inventory.served);
        checked.tables = CompiledTables::of(view.folder());
        checked.inventory = Some(inventory);
    }

    fn check_layout(&self, entry: &str, layout: Layout, checked: &mut Checked) {
        if self.any_layout {
            return;
        }
        let release = self.release;
        let stack = &release.stack.name;
        let word = if layout.format == Format::Yaml { "yaml" } else { "msgpack" };
        let refusal = match (release.librocblas, self.format) {
            (Some(library), Some(format)) if !release.is_named => (format != layout.format)
                .then(|| format!("{} is not built to read {word} files", library.name)),
            _ if release.stack_loads(word).unwrap_or(word == "msgpack") => None,
            _ => Some(format!(
                "the stack {stack} cannot load it, as its rocBLAS is not built to read {word} files"
            )),
        };
        if let Some(why) = refusal {
            checked.report(WRONG_FORMAT, entry, format!("it is in the wrong format: {why}"));
        }
        let loading = if layout.lazy { "lazy" } else { "single-file" };
        if release.is_named && release.stack_loads(loading) == Some(false) {
            let message = format!("the stack {stack} cannot load a {loading} library");
            checked.report(UNLOADABLE_LAYOUT, entry, message);
        }
    }

    /// Upstream's rocBLAS opens a table under its plain name, and does not decompress it.
    fn check_table_compression(&self, folder: &Folder, files: &Listing, checked: &mut Checked) {
        if self.any_layout || self.patches.decompresses && !self.release.is_named {
            return;
        }
        let rocblas = match self.release.librocblas {
            _ if self.release.is_named => format!("the stack {}", self.release.stack.name),
            Some(library) => library.name.clone(),
            None => "a rocBLAS that is not patched for it".to_owned(),
        };
        let shards = folder.shards().map(Shard::file_name);
        for name in shards.chain([folder.entry_file()]) {
            let Some(stored) = stored_name(&name, |name| files.0.contains_key(name)) else {
                continue;
            };
            if stored != name || files.bytes(&name).is_ok_and(|bytes| Format::is_compressed(&bytes))
            {
                let message = format!("it is a compressed table, which {rocblas} cannot read");
                checked.report(COMPRESSED_TABLE, &stored, message);
            }
        }
    }

    /// Reports what the HIP runtime cannot load. Where the manifests do not say, the check is skipped.
    fn check_runtime(
        &self,
        file: &str,
        versions: &BTreeSet<u8>,
        is_generic: bool,
        compression: Option<u16>,
        checked: &mut Checked,
    ) {
        let Some(runtime) = &self.release.runtime else { return };
        let hip = format!("HIP {}.{}", runtime.version.major, runtime.version.minor);
        let mut needs = Vec::from_iter(versions.iter().filter_map(|version| {
            let verdict = self.release.runtime_has(&format!("code-object-v{version}"));
            // Each file that is too new has a finding already.
            (verdict != Verdict::No).then(|| (verdict, TOO_NEW, format!("code object v{version}")))
        }));
        if is_generic {
            needs.push((
                self.release.runtime_has("generic-targets"),
                TOO_NEW,
                "generic code".into(),
            ));
        }
        if !self.any_layout
            && let Some(version) = compression
        {
            let what = format!("compressed bundles of version {version}");
            needs.push((self.release.runtime_reads_compression(version), UNLOADABLE_LAYOUT, what));
        }
        for (verdict, id, what) in needs {
            match verdict {
                Verdict::Yes => {}
                Verdict::No => {
                    checked.report(id, file, format!("it has {what}, which {hip} cannot load"))
                }
                Verdict::Unknown => {
                    checked
                        .skipped
                        .insert(format!("whether {hip} loads {what}: the manifests do not say"));
                }
            }
        }
    }

    fn check_host(
        &self,
        host: &HostLibrary,
        target: &TargetId,
        processor: &str,
        has_files: bool,
        checked: &mut Checked,
    ) {
        let name = &host.name;
        let mut code = host.code_for(self.catalog, target);
        if code.is_empty()
            && processor != target.processor().name
            && let Ok(other) = self.catalog.targets().parse_one(processor)
        {
            code = host.code_for(self.catalog, &other);
        }
        let sides = || {
            format!(
                "{name} has {}, and the folder has {}",
                listed(host.target_ids()),
                self.served()
            )
        };
        if has_files && code.is_empty() {
            let message =
                format!("it has no device code for {target}, which the folder serves: {}", sides());
            checked.report(HOST_MISMATCH, name, message);
        } else if !has_files && !code.is_empty() {
            let message =
                format!("it has device code for {target}, which the folder lacks: {}", sides());
            checked.report(HOST_MISMATCH, name, message);
        }
        let newest = self.release.newest_code_object();
        for (built, Code { identity, compression, .. }) in code {
            let version = identity.version;
            let processor = built.processor();
            if identity.machine != processor.elf_machine
                || version > 3 && identity.target_id(&processor.name) != built.to_string()
            {
                let real = identity.target_id(&format!("machine {:#x}", identity.machine));
                checked.report(WRONG_TARGET, name, format!("its code for {built} is for {real}"));
            }
            if version > newest {
                let message = format!(
                    "its code for {built} is code object v{version}; the runtime loads up to v{newest}"
                );
                checked.report(TOO_NEW, name, message);
            }
            self.check_runtime(
                name,
                &[version].into(),
                processor.is_generic(),
                *compression,
                checked,
            );
        }
    }
}

fn finding_of(Flaw { file, kind, error, .. }: &Flaw, files: &Listing) -> Finding {
    let id = match kind {
        FlawKind::OtherRelease => WRONG_RELEASE,
        FlawKind::Outside => MISPLACED_PLACEHOLDER,
        _ if files.has(file) => UNREADABLE_TABLE,
        _ => MISSING_FILE,
    };
    Finding::new(id, file, one_line(error))
}
