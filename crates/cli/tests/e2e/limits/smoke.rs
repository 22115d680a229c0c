//! The smoke test's cases at the limits each find a fault that small problems do not show.

use rocsmith_formats::tensile::{LibraryFile, Predicate};

use super::{TYPE, write_logic};
use crate::support::Workspace;

/// Takes the upper bound on one size out of every solution in `folder`: on M for 0, and on N for 1.
pub(super) fn drop_size_limit(work: &Workspace, folder: &str, size: u32) {
    for (name, bytes) in work.files(folder).into_iter().filter(|(name, _)| name.ends_with(".dat")) {
        let mut file = LibraryFile::parse(&name, &bytes).unwrap();
        for solution in &mut file.solutions {
            let Predicate::And { value } = &mut solution.problem_predicate else { continue };
            value.retain(
                |term| !matches!(term, Predicate::SizeLessThan { index, .. } if *index == size),
            );
        }
        work.write(&format!("{folder}/{name}"), file.to_bytes());
    }
}

#[test]
fn a_solution_that_takes_more_than_a_grid_holds_fails() {
    for (target, parts) in [
        ("gfx1201", ["only 16 bits of its y", "once N is over 524288"]),
        ("gfx1100", ["threads in x to 32 bits", "once M is over 536870904"]),
    ] {
        let work = Workspace::new();
        write_logic(&work, target, 1);
        work.run(&format!("build --target {target} --types {TYPE} --logic logic.yaml"))
            .succeeds(&[]);
        let folder = format!("dist/{target}/lib/rocblas/library");
        drop_size_limit(&work, &folder, u32::from(target == "gfx1201"));
        let verify = format!("verify {folder} --types {TYPE} --run sim --json");
        if target == "gfx1201" {
            work.run(&verify).fails(1, &["when N is over 524288 [grid-overflow]"]);
        }
        work.write(
            "waivers.toml",
            "format = 1\n[[waive]]\nid = 'grid-overflow'\nreason = 'to run it'",
        );
        let ran = work.run(&format!("{verify} --waivers waivers.toml")).fails(1, &[]);
        assert!(parts.iter().all(|part| ran.stdout.contains(part)), "{}", ran.stdout);
    }
}

/// Breaks a template, and expects the build to fail at a call whose description has `parts`.
#[track_caller]
fn is_found(file: &str, from: &str, to: &str, parts: &[&str]) {
    let work = Workspace::new().with_data();
    write_logic(&work, "gfx1100", 2);
    work.edit(&format!("data/kernels/{file}"), from, to);
    work.build(TYPE, "--data data --logic logic.yaml").fails(1, parts);
}

#[test]
fn an_offset_of_32_bits_into_a_or_b_is_found() {
    is_found(
        "source.hpp",
        "start += offset<u64>(by)",
        "start += offset<u32>(by)",
        &["wrong result"],
    );
}

#[test]
fn an_offset_of_32_bits_into_a_tile_of_d_is_found() {
    is_found(
        "epilogue.hpp",
        "if (!near)",
        "if (!near && rows == 0)",
        &["_rocsmith64 fails", "ldd"],
    );
}

#[test]
fn a_batch_stride_with_a_sign_is_found() {
    is_found("arguments.hpp", "batch * strides.batch", "batch * i32(strides.batch)", &["stride_a"]);
}

#[test]
fn a_persistent_workgroup_that_stops_after_one_tile_is_found() {
    is_found(
        "schedule.hpp",
        "jobsLeft <= workgroups",
        "jobsLeft != 0",
        &["_rocsmith64 fails", "N 1,"],
    );
}

#[test]
fn a_helper_that_trusts_a_grid_of_32_bits_is_found() {
    is_found("reduce.hpp", "launched == wanted", "launched != 0", &["_GSU2_", "wrong result"]);
}
