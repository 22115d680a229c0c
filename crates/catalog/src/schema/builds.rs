//! The schemas of recipes, matrices and waivers.

use serde_json::Value;

use super::{file, flag, list, named, number, one_of, table, text, texts};
use crate::read::FORMAT;
use crate::recipe::load::ALLOWANCES;

pub(super) fn recipe() -> Value {
    let source = table([
        ("tarball", text(), "The path or URL of an archive with one top folder"),
        ("git", text(), "The path or URL of a repository"),
        ("folder", text(), "A path, from this file"),
        ("package", text(), "A binary package in one of the stack's layers"),
        ("sha256", text(), "Of the tarball or the folder"),
        ("size", number(), "Of a tarball at a URL, in bytes"),
        ("commit", text(), "A full hash"),
        ("license", text(), "An SPDX expression for the source"),
        ("subfolder", text(), "The folder in it that is the source"),
        ("keep", texts(), "The only files and folders that the build sees"),
        ("omit", texts(), "Those that it does not"),
        ("patches", texts(), "Applied whether or not the resolver asks for them"),
    ]);
    let build = table([
        ("system!", one_of(["cmake", "script"]), "What builds it"),
        ("script", text(), "Shell commands, for `script`"),
        ("toolchain", one_of(["llvm", "gcc"]), "The compiler"),
        ("project", text(), "The folder of the top CMakeLists.txt, in `source` or `recipe`"),
        ("options", texts(), "Further arguments for CMake"),
        ("outputs!", texts(), "Files that the prefix must have"),
    ]);
    let targets = || ("targets", texts(), "Only for these processors and families");
    let instances = table([
        ("file!", text(), "A HIP file in `source` or `recipe`"),
        ("flags", texts(), "The compiler's arguments"),
        ("each", named(texts()), "Macros and their values. Every combination is an instance"),
        ("types", texts(), "Only if `--types` has one of these"),
        targets(),
    ]);
    let smoke = table([
        ("name!", text(), "What it shows"),
        ("run!", text(), "A shell script"),
        ("says!", text(), "Text that it must print"),
        ("fails", flag(), "It must exit with an error"),
        ("launches", text(), "Text in the name of a kernel that it must launch"),
        (
            "allow",
            list(one_of(ALLOWANCES.map(|it| it.0))),
            "What its kernels may do without a fault",
        ),
        ("types", texts(), "Only if `--types` has all of these"),
        targets(),
    ]);
    file(
        "recipes/NAME.toml",
        crate::recipe::FORMAT,
        [
            ("description!", text(), "What it makes"),
            (
                "license",
                text(),
                "An SPDX expression for its own files, and by default for its source",
            ),
            (
                "version",
                text(),
                "Its own version. Without one, the version and source are the stack's",
            ),
            ("versions", text(), "The range of the stack's versions that it is for"),
            ("per-target", flag(), "`false` is for a program for the host"),
            ("layer", text(), "The stack's layer that it runs in"),
            ("depends", texts(), "Other recipes, and `gemm`"),
            ("need", texts(), "Features that the set must have"),
            ("source", source, "What it builds"),
            ("build!", build, "How"),
            ("instances", list(instances), "Compilations that are cached one by one"),
            ("smoke!", list(smoke), "The tests that it must pass"),
        ],
    )
}

pub(super) fn matrix() -> Value {
    let crossing = || {
        [
            ("stacks!", texts(), "Stacks' names"),
            ("components!", texts(), "`gemm`, and recipes' names"),
            ("targets!", texts(), "As for `--target`"),
            ("types", texts(), "As for `--types`"),
        ]
    };
    let filter =
        || ["stacks", "components", "targets"].map(|it| (it, texts(), "Left out, it matches all"));
    let failure = [
        ("says!", text(), "Text that the error has"),
        ("reason!", text(), "Why it is put up with"),
    ];
    file(
        "A matrix of builds",
        FORMAT,
        crossing().into_iter().chain([
            ("exclude", list(table(filter())), "Takes out the cells that match"),
            ("include", list(table(crossing())), "Adds a further crossing"),
            (
                "expect-failure",
                list(table(filter().into_iter().chain(failure))),
                "Cells that must fail",
            ),
        ]),
    )
}

pub(super) fn waivers() -> Value {
    let waiver = table([
        ("id!", text(), "The kind of finding"),
        ("target", text(), "A GPU; `*` and `?` are wildcards"),
        ("file", text(), "A file's name, likewise"),
        ("contains", text(), "Text in the message"),
        ("reason!", text(), "Why it is accepted"),
    ]);
    file("Findings that `verify` accepts", FORMAT, [("waive", list(waiver), "One for each")])
}
