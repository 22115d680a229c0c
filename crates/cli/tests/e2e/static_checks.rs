//! Each static check fails on a library that has its fault, and no other check does.

use std::fs;

use rocsmith_build::{LibraryFolder, problem_types};
use rocsmith_formats::tensile::{Library, LibraryFile, Predicate, Row, SizeMapping, TableRow};

use crate::support::{LIBRARY, ONE_KERNEL, Ran, SHARD, Workspace, gfx1100, llvm, stack, tree};

/// A kernel that does nothing, and declares what a sound one would.
const KERNEL: &str = "
.text
.globl NAME
.p2align 8
.type NAME,@function
NAME: s_endpgm
.rodata
.p2align 6
.amdhsa_kernel NAME
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
  .amdhsa_wavefront_size32 1
  .amdhsa_group_segment_fixed_size 65536
.end_amdhsa_kernel
.data
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
- { .name: NAME, .symbol: NAME.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8,
    .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 32,
    .vgpr_count: 256, .sgpr_count: 100, .max_flat_workgroup_size: 1024,
    .args: [{ .offset: 0, .size: 8, .value_kind: by_value }] }
.end_amdgpu_metadata
";

/// A built library of one kernel.
struct Built(Workspace);

impl Built {
    fn new() -> Self {
        let work = Workspace::new().with_data();
        work.build(ONE_KERNEL, "--run none").succeeds(&[]);
        Self(work)
    }

    fn table(&self) -> LibraryFile {
        LibraryFile::parse(SHARD, &self.0.files(LIBRARY)[&format!("{SHARD}.dat")]).unwrap()
    }

    fn with_table(self, change: impl FnOnce(&mut LibraryFile)) -> Self {
        let mut table = self.table();
        change(&mut table);
        self.with_file(&format!("{SHARD}.dat"), &table.to_bytes())
    }

    fn with_file(self, name: &str, bytes: &[u8]) -> Self {
        self.0.write(&format!("{LIBRARY}/{name}"), bytes);
        self
    }

    fn without(self, name: &str) -> Self {
        fs::remove_file(self.0.path(LIBRARY).join(name)).unwrap();
        self
    }

    /// Assembles `source` in place of the kernel.
    fn with_kernel(self, processor: &str, source: &str) -> Self {
        let source = source.replace("NAME", &self.table().solutions[0].name);
        let line = format!("clang -target amdgcn-amd-amdhsa -mcpu={processor} -c a.s");
        let object = llvm(&line, tree(&[("a.s", source.as_bytes())]), &["a.o"]).unwrap().outputs;
        let linked = llvm("ld.lld -shared a.o -o a.co", object, &["a.co"]).unwrap().outputs;
        let bytes = linked.read(stack().engine().store(), "a.co").unwrap();
        self.with_file(&format!("{SHARD}.co"), &bytes)
    }

    fn verify(&self, types: &str) -> Ran {
        self.0.run(&format!("verify dist/gfx1100 --target gfx1100 --data data --types {types}"))
    }

    /// Expects findings of the kind `id` alone, and returns the error.
    #[track_caller]
    fn has(&self, id: &str) -> String {
        let error = self.verify(ONE_KERNEL).fails(1, &[&format!("[{id}]")]).stderr;
        let mut findings = error.lines().filter(|line| line.ends_with(']'));
        assert!(findings.all(|line| line.ends_with(&format!("[{id}]"))), "{error}");
        error
    }
}

fn rows(file: &mut LibraryFile) -> &mut Vec<TableRow> {
    let Library::Problem { rows } = &mut file.library else { panic!("no Problem at the top") };
    let Library::Matching { table, .. } = &mut rows[0].library else { panic!("no size table") };
    table
}

#[test]
fn faults_in_a_code_object() {
    Built::new().with_kernel("gfx1100", KERNEL).verify(ONE_KERNEL).succeeds(&["gfx1100: sound"]);
    Built::new().with_kernel("gfx1101", KERNEL).has("wrong-target");
    for (from, to, id) in [
        ("NAME", "other", "missing-kernel"),
        (".data", ".data\n.quad elsewhere", "undefined-symbol"),
        ("65536", "65537", "too-much-lds"),
        ("vgpr_count: 256", "vgpr_count: 257", "too-many-registers"),
        ("sgpr_count: 100", "sgpr_count: 120", "too-many-registers"),
        ("size: 1024", "size: 32", "workgroup-too-large"),
        (".size: 8", ".size: 512", "too-few-arguments"),
    ] {
        Built::new().with_kernel("gfx1100", &KERNEL.replace(from, to)).has(id);
    }
}

#[test]
fn a_wave_size_that_the_gpu_lacks() {
    let built = Built::new().with_kernel("gfx1100", KERNEL);
    let manifest = "data/manifests/targets.toml";
    let text = built.0.read(manifest);
    let only_64 =
        text.replace("sizes = [32, 64]", "sizes = [64]").replace("sizes = [32]", "sizes = [64]");
    built.0.write(manifest, only_64.replace("wave-size = 32", "wave-size = 64"));
    built.has("wrong-wave-size");
}

/// No locked stack has a runtime that is old enough, so this calls the checks directly.
#[test]
fn a_code_object_that_is_too_new_for_the_runtime() {
    let built = Built::new();
    let target = gfx1100();
    let folder = LibraryFolder::existing(&built.0.path(LIBRARY)).unwrap();
    let files = stack().installed_library(&target, &folder).unwrap();
    let library = rocsmith_kernel_check::Library::open(stack().engine(), &target, &files).unwrap();
    let ids = |newest| {
        let inventory = library.check(&problem_types(&[ONE_KERNEL.into()]).unwrap(), newest);
        inventory.findings.iter().map(|finding| finding.id).collect::<Vec<_>>()
    };
    assert_eq!((ids(6), ids(5)), (vec![], vec!["code-object-too-new"; 2]));
}

#[test]
fn faults_in_a_table() {
    Built::new().with_table(|file| rows(file)[0].index += 1).has("dangling-row");
    Built::new().with_table(|file| rows(file)[0].key.push(1)).has("malformed-row");
    Built::new().with_table(|file| rows(file).clear()).has("unserved-problem");
    Built::new().with_table(|file| file.solutions.extend_from_within(..)).has("duplicate-index");
    let stream_k = Built::new().with_table(|file| file.solutions[0].size_mapping.stream_k = 1);
    stream_k.has("unknown-convention");
}

#[test]
fn solutions_that_rocblas_could_not_launch() {
    let changes: [fn(&mut SizeMapping); 4] = [
        |mapping| mapping.work_group = [0, 0, 0],
        |mapping| mapping.work_group[0] /= 2,
        |mapping| mapping.macro_tile[1] *= 2,
        |mapping| mapping.depth_u = 0,
    ];
    for change in changes {
        let built = Built::new().with_table(|file| change(&mut file.solutions[0].size_mapping));
        built.has("impossible-solution");
    }
    // With no condition of its own, it is selected for whatever leads to its file.
    let other_batches = Built::new().with_table(|file| {
        file.solutions[0].problem_predicate = Predicate::TruePred;
        file.solutions[0].problem_type.strided_batched = false;
    });
    assert!(other_batches.has("unserved-problem").contains("selects a solution for"));
}

#[test]
fn well_formed_tables_that_tensile_refuses() {
    let unknown_distance = Built::new().with_table(|file| {
        if let Library::Matching { distance, .. } = file.library.branches_mut().remove(0) {
            *distance = "Nearest".into();
        }
    });
    assert!(unknown_distance.has("unreadable-table").contains("`Nearest`"));
    let misplaced_condition = Built::new().with_table(|file| {
        let row = Row { predicate: Predicate::EqualityMatching, library: file.library.clone() };
        file.library = Library::Hardware { rows: vec![row] };
    });
    misplaced_condition.has("unreadable-table");

    let built = Built::new();
    let name = "TensileLibrary_lazy_gfx1100.dat";
    let mut entry = LibraryFile::parse(name, &built.0.files(LIBRARY)[name]).unwrap();
    let Library::Hardware { rows } = &mut entry.library else { panic!("no Hardware at the top") };
    rows.push(Row { predicate: Predicate::TruePred, library: Library::Single { index: 7 } });
    built.with_file(name, &entry.to_bytes()).has("dangling-row");
}

#[test]
fn missing_and_unreadable_files() {
    let code = format!("{SHARD}.co");
    let table = format!("{SHARD}.dat");
    assert!(Built::new().without(&code).has("missing-file").contains(&code));
    Built::new().without("Kernels.so-000-gfx1100.hsaco").has("missing-file");
    Built::new().with_file(&code, b"\x7fELF").has("unreadable-code-object");
    for name in [table.as_str(), "TensileLibrary_lazy_gfx1100.dat"] {
        Built::new().without(name).verify(ONE_KERNEL).fails(1, &[&format!("{name} is missing")]);
        let damaged = Built::new().with_file(name, b"- yaml");
        damaged.verify(ONE_KERNEL).fails(1, &[&format!("{name} is not a library file")]);
    }
}

#[test]
fn many_findings_and_long_names_make_a_short_error() {
    let built = Built::new().with_table(|file| file.solutions[0].name += &"_AF0EM1".repeat(100));
    let parts = [ONE_KERNEL, "[missing-kernel]", "and 97 more [unserved-problem]", "`--types`"];
    let error = built.verify("f16,bf16,f32,f64,c32,c64,int8").fails(1, &parts).stderr;
    assert!(error.len() < 800, "{error}");
}
