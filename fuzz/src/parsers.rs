//! One harness for each parser. Each says whether the bytes were accepted, and must never panic.
//! The end-to-end tests include this file.
#![allow(unreachable_pub)]

use std::io::Cursor;

use rocsmith_catalog::Waiver;
use rocsmith_engine::Package;
use rocsmith_formats::bitcode::{Bitcode, is_bitcode};
use rocsmith_formats::code_object::CodeObject;
use rocsmith_formats::embedded::device_code;
use rocsmith_formats::tensile::{Call, Folder, Format, Loader, Logic, Parsed, ProblemType};
use rocsmith_patch::PatchFile;

/// An ELF file for a GPU, with its notes and descriptors.
pub fn code_object(bytes: &[u8]) -> bool {
    CodeObject::parse(bytes).is_ok()
}

/// LLVM bitcode.
pub fn bitcode(bytes: &[u8]) -> bool {
    Bitcode::parse(bytes).is_ok()
}

/// Bundles, offload binaries, hosts' ELF files and archives.
pub fn embedded(bytes: &[u8]) -> bool {
    let read = |code: &[u8]| if is_bitcode(code) { bitcode(code) } else { code_object(code) };
    device_code(bytes, |_, code| Ok(read(code))).is_ok_and(|all| !all.contains(&false))
}

/// A library file in either format, and what rocBLAS would select and launch from it.
pub fn library(bytes: &[u8]) -> bool {
    let format = if bytes.starts_with(b"-") { Format::Yaml } else { Format::MessagePack };
    let Ok(parsed) = Parsed::read("file", format, bytes) else { return false };
    let loader = if parsed.legacy == Some(true) { Loader::V5_5 } else { Loader::V6_4 };
    let parsed = std::sync::Arc::new(parsed);
    // The file stands in for every one that it names.
    let has = |name: &str| name.contains("lazy") == parsed.file.solutions.is_empty();
    let Ok((folder, _)) = Folder::open_partly(loader, "gfx90a", has, |_, _| Ok(parsed.clone()))
    else {
        return false;
    };
    for solution in &parsed.file.solutions {
        let problem = solution.problem().unwrap_or(ProblemType::all()[0]);
        for size in [[1, 1, 1], [4096, 4096, 1]] {
            let call = Call::new(problem, solution.problem_predicate.demands().fit(size), 1);
            let _ = (folder.select(&call), loader.launches(solution, &call, 104));
        }
    }
    true
}

/// A `.deb`, an `.rpm`, a zip file or a tarball.
pub fn package(bytes: &[u8]) -> bool {
    let wanted = |path: &str| path.contains("library");
    Package::read(Cursor::new(bytes), bytes.len() as u64, &std::env::temp_dir(), wanted).is_ok()
}

/// One of AMD's tuning files.
pub fn logic(bytes: &[u8]) -> bool {
    Logic::parse("logic.yaml", bytes).is_ok()
}

/// A unified diff, with its header.
pub fn patch(bytes: &[u8]) -> bool {
    let patch = PatchFile::new("a.patch", bytes);
    patch.subject().and(patch.paths()).is_ok()
}

/// A file of waivers, which is read as the manifests are.
pub fn waivers(bytes: &[u8]) -> bool {
    Waiver::read_all("waivers.toml", bytes, &["missing-file"]).is_ok()
}
