//! What the templates do beyond giving right results on small problems.

use std::collections::BTreeSet;
use std::sync::Arc;

use rocsmith_build::problem_types;
use rocsmith_formats::tensile::{Call, Folder, launches};
use rocsmith_sim::{Config, Device, Executable, Launch, Services};
use serde_json::Value;

use crate::programs::{compile, trace};
use crate::support::{LIBRARY, Workspace, objdump};

/// Tuned for every generation, with few kernels.
const HALF: &str = "Cijk_Alik_Bjlk_HHS_BH";

fn with_extremes() -> Workspace {
    let work = Workspace::new();
    let flags = "-D__HIP_PLATFORM_AMD__ extremes.cpp -lrocblas -lamdhip64";
    compile(&work, "rocblas", "extremes", flags);
    work
}

/// The goals of docs/figures.md that a comparison with AMD's kernels misses.
fn missed(summary: &Value) -> Vec<&'static str> {
    let goals = [
        ("geometric_mean", 1.15),
        ("worst", 1.6),
        ("worst_global_bytes", 1.1),
        ("cases_with_lower_occupancy", 0.0),
        ("cases_with_spills", 0.0),
    ];
    let misses = goals.into_iter().filter(|(name, most)| summary[name].as_f64().unwrap() > *most);
    misses.map(|(name, _)| name).collect()
}

#[test]
fn our_kernels_are_as_lean_as_amds() {
    for target in ["gfx1100", "gfx1030", "gfx90a"] {
        let line = format!("bench --target {target} --against distro --types {HALF} --json");
        let json = Workspace::new().run(&format!("{line} --device sim")).succeeds(&[]).json();
        assert_eq!(missed(&json["summary"]), [""; 0], "{json:#}");
        let square = &json["cases"][0];
        for side in [&square["ours"], &square["theirs"]] {
            assert_eq!(side["classes"]["matrix"].is_u64(), target != "gfx1030", "{side}");
            // At the least, A, B and C are read once, and D is written.
            assert!(side["global_bytes"].as_u64() >= Some(4 * 2 * 256 * 256), "{side}");
            assert!(side["lds_bytes"].as_u64() > Some(0) && side["occupancy"].is_f64(), "{side}");
        }
    }
}

#[test]
fn a_wasteful_kernel_misses_every_goal() {
    let work = Workspace::new().with_data();
    let waste = "volatile u32 spilled[64];
        for (u32 i = 0; i < 4096; ++i) spilled[i % 64] = load<u32>(args.template matrix<kA, In>(0) + afresh(i));
        asm volatile(\"\" ::: \"v255\");
        const Share share =";
    work.edit("data/kernels/gemm.hpp", "const Share share =", waste);
    let line = "bench --data data --target gfx1100 --against distro --types Cijk_Alik_Bjlk_HSS_BH";
    let json =
        work.run(&format!("{line} --size 64x64x64 --device sim --json")).succeeds(&[]).json();
    assert_eq!(missed(&json["summary"]).len(), 5, "{json:#}");
}

#[test]
fn matrices_of_more_than_4_gib_are_read_and_written() {
    let line = "exec --target gfx1100 --types Cijk_Ailk_Bljk_SB --trace trace -- ./extremes far";
    let work = with_extremes();
    work.run(line).succeeds(&[]);
    let traced = trace(&work, "trace");
    let names = traced.iter().map(|launch| launch["kernel"].as_str().unwrap());
    let widths = Vec::from_iter(names.filter_map(|name| Some(name.split_once("_rocsmith")?.1)));
    // Only A and B need the fallback.
    assert_eq!(widths, ["64", "64", "32", "32"]);
}

#[test]
fn fp16_alt_impl_keeps_the_subnormal_numbers_that_gfx90a_flushes() {
    let line = format!("exec --target gfx90a --types {HALF} -- ./extremes alternate");
    let ran = with_extremes().run(&line).succeeds(&[]);
    // As they are, cut down to bf16, and rounded to it with ties towards zero.
    assert_eq!(ran.stdout, "0 1030 1036\n1 1024 1032\n1 1032 1032\n");
}

/// The tiles, of 3 by 11, that the first `started` workgroups write under `mapping`.
fn first_tiles(mapping: i32, started: u32) -> BTreeSet<(u32, u32)> {
    const TYPE: &str = "Cijk_Ailk_Bljk_DB";
    let work = Workspace::new();
    work.write(
        "logic.yaml",
        format!(
            "- {{MinimumRequiredVersion: 4.35.0}}\n- mine\n- gfx1100\n- []
- {{DataType: 1, IndexAssignmentsA: [0, 3, 2], IndexAssignmentsB: [3, 1, 2]}}
- - {{MacroTile0: 8, MacroTile1: 8, DepthU: 4, ThreadTile: [1, 1], WorkGroup: [8, 8, 1],
     WorkGroupMapping: {mapping}}}
- [2, 3, 0, 1]\n- [[[8, 8, 1, 8], [0, 1.0]]]\n- null\n"
        ),
    );
    work.build(TYPE, "--logic logic.yaml").succeeds(&[]);
    let files = work.files(LIBRARY);
    let folder = Folder::load("gfx1100", |name| Ok(files[name].clone())).unwrap();

    let device = Device::new(Config::default()).unwrap();
    // With alpha and beta zero, a workgroup only clears its tile.
    let mut call = Call::new(problem_types(&[TYPE.into()]).unwrap()[0], [24, 88, 1], 1);
    let mut d = vec![0xff; 24 * 88 * 8];
    call.matrices[3].address = device.memory().alloc(d.len() as u64, "D").unwrap();
    device.memory().write(call.matrices[3].address, &d).unwrap();
    let (shard, solution) = folder.select(&call).unwrap();
    let code = files[&shard.code_object(solution, "gfx1100")].clone();
    let module =
        device.load_executable(&Executable::new(code, Arc::new(objdump())).unwrap()).unwrap();
    let whole = &launches(solution, &call, 1).unwrap()[0];
    let grid = [3 * whole.threads, started / 3, 1];
    let workgroup = [whole.threads, 1, 1];
    let part = Launch {
        grid,
        workgroup,
        dynamic_lds: 0,
        services: Services::default(),
        kernarg: &whole.arguments,
    };
    device.launch(&module, &whole.kernel, &part).unwrap();
    device.memory().read(call.matrices[3].address, &mut d).unwrap();
    let cleared = d.chunks(8).zip(0..).filter(|(bytes, _)| bytes[0] == 0);
    cleared.map(|(_, at)| (at % 24 / 8, at / 24 / 8)).collect()
}

#[test]
fn workgroups_take_their_tiles_in_the_order_that_the_logic_asks_for() {
    let block = |rows: u32, columns: u32| {
        BTreeSet::from_iter((0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))))
    };
    assert_eq!(first_tiles(1, 6), block(3, 2));
    assert_eq!(first_tiles(3, 6), block(2, 3));
    assert_eq!(first_tiles(-2, 6), block(2, 3));
    assert_eq!(first_tiles(6, 6), block(1, 6));
    assert_eq!(first_tiles(-1, 6), block(1, 6));
    for mapping in [4, -2] {
        assert_eq!(first_tiles(mapping, 33), block(3, 11));
    }
}

#[test]
fn each_matrix_unit_is_used_and_gives_right_results() {
    let int8_and_bf16 = "Cijk_Alik_Bjlk_I8II_BH,Cijk_Ailk_Bljk_BSS_BH";
    for (target, types, instructions) in [
        ("gfx908", "Cijk_Ailk_Bljk_BBS_BH_GB,Cijk_Ailk_Bljk_CB", ["x4bf16", "x4f32"]),
        ("gfx942", "Cijk_Alik_Bjlk_I8II_BH,Cijk_AlikC_Bjlk_ZB", ["32x32x16_i8", "16x16x4_f64"]),
        ("gfx950", int8_and_bf16, ["32x32x32_i8", "32x32x16_bf16"]),
        ("gfx1201", "Cijk_Alik_Bjlk_I8II_BH,Cijk_Alik_Bjlk_BBS_BH", ["x16_iu8", "x16_bf16"]),
    ] {
        let line = format!("build --target {target} --types {types} --json");
        let json = Workspace::new().run(&line).succeeds(&[]).json();
        let used =
            json["reports"][0]["verification"]["simulated"]["matrix_instructions"].to_string();
        assert!(
            instructions.iter().all(|instruction| used.contains(instruction)),
            "{target}: {used}"
        );
    }
}
