//! The static checks: every table can be read, and every kernel that one names is there and fits.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::{KernelLaunch, helper_file_name};
use rocsmith_kernel_check::{Builds, CodeFiles, Files, Inventory, check_launch};
use serde::Deserialize;

use crate::launch::Call;
use crate::library::{EXTENSIONS_FILE, Library, MAPPING_FILE, TRANSFORM_FILE};
use crate::tables::{Solution, Table, decode};

/// Sizes that lead to the helper kernel of each width.
const SIZES: [[u32; 4]; 3] = [[1, 1, 1, 1], [98, 98, 1, 1], [96, 96, 1, 1]];

/// The file of the solutions from each index on, without its extension.
type Mapping = BTreeMap<u32, String>;
/// By GPU, operation and type.
type Extensions = BTreeMap<String, BTreeMap<String, BTreeMap<String, Vec<Extension>>>>;

#[derive(Deserialize)]
struct Extension {
    func_name: String,
    co_path: String,
    num_workitems: u32,
}

struct Checker<'a> {
    library: &'a Library<'a>,
    newest_version: u8,
    mapping: Option<Mapping>,
    helpers: Builds,
}

impl Library<'_> {
    /// `newest_version` is the newest code object version that the runtime loads. Each file is
    /// counted as a problem type, since it has the solutions of one.
    pub fn check(&self, newest_version: u8) -> Inventory {
        let mut inventory = Inventory::default();
        let entry = self.entry_file();
        let Some(shards) = read(self.files, &entry, || self.shards(), &mut inventory) else {
            return inventory;
        };
        let mapping = || decode(&self.files.bytes(MAPPING_FILE)?);
        let mapping = read(self.files, MAPPING_FILE, mapping, &mut inventory);
        let helper_file = helper_file_name(&self.target.processor().name);
        let helpers = self.code().open_builds(&helper_file, newest_version, &mut inventory);
        inventory.helper_kernels = inventory.kernels;
        let checker = Checker { library: self, newest_version, mapping, helpers };

        let parts = shards.par_iter().map(|stem| checker.shard(stem));
        for part in parts.collect::<Vec<_>>() {
            inventory.add(part);
        }
        if shards.is_empty() {
            inventory.report("unserved-problem", &entry, "it leads to no solution");
        }
        if let Some(files) = self.shared_files {
            checker.extensions(files, &mut inventory);
            CodeFiles::new(self.target, files).open_builds(
                TRANSFORM_FILE,
                newest_version,
                &mut inventory,
            );
        }
        inventory
    }
}

/// What `parse` makes of the table `name`, or else a finding.
fn read<T>(
    files: &dyn Files,
    name: &str,
    parse: impl FnOnce() -> Result<T>,
    inventory: &mut Inventory,
) -> Option<T> {
    if !files.has(name) {
        inventory.report("missing-file", name, "this table is needed, and it is missing");
        return None;
    }
    parse().map_err(|error| inventory.report("unreadable-table", name, error.to_string())).ok()
}

impl Checker<'_> {
    fn shard(&self, stem: &str) -> Inventory {
        let mut inventory = Inventory { problem_types: 1, ..Inventory::default() };
        let name = format!("{stem}.dat");
        let library = self.library;
        let Some(table) = read(library.files, &name, || library.table(&name), &mut inventory)
        else {
            return inventory;
        };
        self.indexes(stem, &table, &mut inventory);
        let code = format!("{stem}.co");
        let builds = library.code().open_builds(&code, self.newest_version, &mut inventory);
        for solution in &table.solutions {
            let [tile_m, tile_n, _] = solution.size_mapping.macro_tile;
            if solution.threads() == 0 || tile_m == 0 || tile_n == 0 {
                let message = format!("solution {} has an empty workgroup or tile", solution.index);
                inventory.report("impossible-solution", &name, message);
                continue;
            }
            for launch in self.launches(solution) {
                let builds = if launch.helper { &self.helpers } else { &builds };
                check_launch(builds, &launch, 0, library.target.processor(), &mut inventory);
            }
        }
        inventory
    }

    /// One launch of each kernel that `solution` can lead to.
    fn launches(&self, solution: &Solution) -> Vec<KernelLaunch> {
        if solution.untraced_kind().is_some() {
            return vec![launch_of_any_arguments(&solution.kernel_name, solution.threads())];
        }
        let mut launches = Vec::new();
        for sizes in SIZES {
            // With a bias, a gradient's helper is launched too.
            let call = Call { sizes, bias: 1, ..Call::default() };
            launches.extend(solution.launches(&call, self.library.target.processor()));
        }
        launches.sort_by(|left, right| left.kernel.cmp(&right.kernel));
        launches.dedup_by(|left, right| left.kernel == right.kernel);
        launches
    }

    /// Each row must name a solution of this file, and the mapping must lead here for each.
    fn indexes(&self, stem: &str, table: &Table, inventory: &mut Inventory) {
        let name = &format!("{stem}.dat");
        let mut indexes = BTreeSet::new();
        for Solution { index, .. } in &table.solutions {
            if !indexes.insert(*index) {
                inventory.report(
                    "duplicate-index",
                    name,
                    format!("two solutions have the index {index}"),
                );
            }
        }
        inventory.solutions = table.solutions.len();
        inventory.rows = table.rows().count();
        if let Some(index) = table.rows().find(|index| !indexes.contains(index)) {
            inventory.report(
                "dangling-row",
                name,
                format!("a row names solution {index}, which it lacks"),
            );
        }
        let Some(mapping) = &self.mapping else { return };
        let leads_here =
            |index: u32| mapping.range(..=index).next_back().is_some_and(|(_, file)| file == stem);
        if let Some(index) = indexes.into_iter().find(|index| !leads_here(*index)) {
            let message = format!("{MAPPING_FILE} has its solution {index} in another file");
            inventory.report("duplicate-index", name, message);
        }
    }

    fn extensions(&self, shared_files: &dyn Files, inventory: &mut Inventory) {
        let target = self.library.target;
        let code = CodeFiles::new(target, shared_files);
        let parse = || decode::<Extensions>(&shared_files.bytes(EXTENSIONS_FILE)?);
        let Some(all) = read(shared_files, EXTENSIONS_FILE, parse, inventory) else { return };
        let Some(operations) = all.get(&target.processor().name) else {
            let message = format!("it has no kernels for {target}");
            return inventory.report("missing-kernel", EXTENSIONS_FILE, message);
        };
        let mut opened = BTreeMap::new();
        for extension in operations.values().flat_map(BTreeMap::values).flatten() {
            let builds = opened.entry(&extension.co_path).or_insert_with(|| {
                code.open_builds(&extension.co_path, self.newest_version, inventory)
            });
            let launch = launch_of_any_arguments(&extension.func_name, extension.num_workitems);
            check_launch(builds, &launch, 0, target.processor(), inventory);
        }
    }
}

/// For a kernel whose arguments are not known here. It has as many bytes as any kernel can take.
fn launch_of_any_arguments(kernel: &str, threads: u32) -> KernelLaunch {
    let arguments = vec![0; 4096];
    KernelLaunch { kernel: kernel.to_owned(), helper: false, groups: [1; 3], threads, arguments }
}
