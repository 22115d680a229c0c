//! The files that describe builds: recipes, matrices and waivers. Also the schemas of all files.

use rocsmith_diagnostic::Result;

use super::{PROJECT, assert_refused, files_of, load, read_folders, small_files};
use crate::{Files, MatrixCell, Origin, Recipe, Waiver};

/// A recipe with `keys` from its third line on.
fn recipe_in_format(format: u32, keys: &str) -> Result<Recipe> {
    let text = format!(
        "format = {format}\ndescription = 'A library'\n{keys}\n\
         [build]\nsystem = 'script'\noutputs = ['lib']\nscript = \"\"\"\r\nmake \\\\  \r\nall\"\"\"\n\
         [[smoke]]\nname = 'it runs'\nrun = 'true'\nsays = 'hello'"
    );
    let files = files_of(&[("recipes/gemm.toml", &text)]);
    Ok(Recipe::load(&files, &load(&small_files()), "gemm")?.unwrap())
}

fn recipe(keys: &str) -> Result<Recipe> {
    recipe_in_format(2, keys)
}

#[test]
fn a_recipes_format_decides_whether_it_is_per_target() {
    for (format, per_target, layer) in [(1, false, "toolchain"), (2, true, "math")] {
        let recipe = recipe_in_format(format, "").unwrap();
        assert_eq!(recipe.per_target, per_target);
        assert_eq!(recipe.layer, layer);
    }
    assert_refused(recipe_in_format(3, "new = 1"), "format 3 is newer than this rocsmith");
}

#[test]
fn a_script_continues_a_line_however_it_was_saved() {
    assert_eq!(recipe("").unwrap().script.unwrap(), "make \\\nall");
}

#[test]
fn a_recipes_source_gives_its_origin() {
    let own = |source: &str| format!("version = '1.0.0'\nsource = {{ {source} }}");
    let digest = "AB".repeat(32);
    for (keys, origin) in [
        (String::new(), Origin::Stack),
        (own(""), Origin::Recipe),
        ("source.package = 'dash'".to_owned(), Origin::Packages(vec!["dash".to_owned()])),
        (own("folder = ' ../a '"), Origin::Folder { path: "../a".to_owned(), sha256: None }),
        (
            own(&format!("tarball = 'a.tar', sha256 = '{digest} '")),
            Origin::Tarball { location: "a.tar".to_owned(), sha256: "ab".repeat(32), size: None },
        ),
        (
            own(&format!("git = 'r', commit = '{}'", &digest[..40])),
            Origin::Git { repository: "r".to_owned(), commit: "ab".repeat(20) },
        ),
    ] {
        assert_eq!(recipe(&keys).unwrap().origin, origin);
    }
}

#[test]
fn a_source_must_be_pinned() {
    let url = "tarball = 'https://example.org/a.tar'";
    let digest = format!("sha256 = '{}'", "0".repeat(64));
    for (keys, expected) in [
        (url, "4: `sha256` is missing"),
        (&format!("{url}\n{digest}"), "4: `size` is missing"),
        (&format!("{url}\nsize = 0"), "6: the number must be from 1 to 34359738368"),
        (&format!("{url}\ngit = 'b'"), "6: a source is a `tarball` or a `git`, not both"),
        ("git = 'b'", "4: `commit` is missing"),
        ("git = 'b'\ncommit = 'v1.0'", "6: `v1.0` is not a full hash; a tag or a branch can move"),
        (&format!("git = 'b'\n{digest}"), "6: `sha256` is only for a `tarball` or a `folder`"),
        ("folder = ' '", "5: `folder` is empty"),
    ] {
        assert_refused(
            recipe(&format!("version = '1.0.0'\n[source]\n{keys}")),
            &format!("gemm.toml:{expected}"),
        );
    }
    assert_refused(recipe("source.folder = 'a'"), "gemm.toml:3: a recipe with a source of its own");
}

#[test]
fn a_wrong_recipe_is_refused_with_its_line() {
    let instances = "[[instances]]\nfile = 'recipe/a.cpp'";
    for (keys, expected) in [
        ("depends = ['lvm']", "3: unknown component `lvm`"),
        ("license = 'free'", "3: `free` is not an SPDX licence expression"),
        ("source.patches = ['a']", "3: unknown patch `gemm/a`"),
        ("per-target = false\ndepends = []", "4: only a recipe with `per-target = true`"),
        ("[[instances]]\nfile = '../a.cpp'", "4: `../a.cpp` is not `source`"),
        (&format!("{instances}\neach.A = ['x y']"), "5: `x y` is not made of letters"),
        (&format!("{instances}\ntargets = ['cdna']"), "5: unknown processor or family `cdna`"),
        (&format!("{instances}\n{instances}"), "5: two instances are named a"),
    ] {
        assert_refused(recipe(keys), &format!("gemm.toml:{expected}"));
    }
}

#[test]
fn instances_are_every_combination_up_to_a_limit() {
    let each = |lists: &str| {
        recipe(&format!("[[instances]]\nfile = 'source/k.hip'\neach = {{ {lists} }}"))
    };
    let instances = each("B = ['x', 'y'], A = ['1', '2']").unwrap().instances;
    assert_eq!(
        Vec::from_iter(instances.iter().map(|instance| &instance.name)),
        ["k-1-x", "k-1-y", "k-2-x", "k-2-y"]
    );
    assert_eq!(instances[1].flags, ["-DA=1", "-DB=y"]);
    let values = |count| Vec::from_iter((0..count).map(|value| format!("v{value}")));
    let square = |side: u32| each(&format!("A = {0:?}, B = {0:?}", values(side)));
    assert_eq!(square(64).unwrap().instances.len(), 4096);
    assert_refused(square(65), "up to 4096 instances");
}

#[test]
fn the_projects_recipes_and_matrix_load() {
    let mut files = read_folders(&["manifests", "patches", "recipes", "ci"]);
    let catalog = load(&files);
    assert!(!MatrixCell::read_all("", &files["ci/matrix.toml"], &catalog).unwrap().is_empty());
    files.retain(|path, _| path.starts_with("recipes/") && path.matches('/').count() == 1);
    for name in files.keys().filter_map(|path| path["recipes/".len()..].strip_suffix(".toml")) {
        assert!(Recipe::load(&files, &catalog, name).unwrap().is_some());
    }
    assert!(Recipe::load(&Files::new(), &PROJECT, "llvm").unwrap().is_none());
}

fn matrix(tables: &str) -> Result<Vec<MatrixCell>> {
    let text = format!(
        "format = 1\nstacks = ['OLD']\ncomponents = ['gemm', 'llvm']\ntargets = ['all']\n{tables}"
    );
    MatrixCell::read_all("m.toml", text.as_bytes(), &load(&small_files()))
}

#[test]
fn a_matrix_crosses_excludes_includes_and_marks_failures() {
    let cells = matrix(
        "[[exclude]]\ncomponents = ['llvm']\n\
         [[include]]\nstacks = ['old']\ncomponents = ['llvm']\ntargets = ['One']\ntypes = ['f32']\n\
         [[expect-failure]]\ntargets = ['gfx2']\nsays = 'no'\nreason = 'too new'",
    )
    .unwrap();
    let names = Vec::from_iter(cells.iter().map(ToString::to_string));
    assert_eq!(
        names,
        ["gemm for gfx1 on old", "gemm for gfx2 on old", "llvm for gfx1 on old (f32)"]
    );
    assert_eq!(
        Vec::from_iter(cells.iter().map(|cell| cell.expected_failure.is_some())),
        [false, true, false]
    );
}

#[test]
fn a_wrong_matrix_is_refused_with_its_line() {
    let include = |list: &str| {
        format!(
            "[[include]]\nstacks = [{}]\ncomponents = [{list}]\ntargets = ['all']",
            "'old',".repeat(100)
        )
    };
    for (tables, expected) in [
        ("[[exclude]]\ncomponents = ['gem']", "6: unknown component `gem`"),
        ("[[exclude]]\n[[exclude]]", "6: this matches no cell"),
        ("[[expect-failure]]\nsays = ' '\nreason = 'a'", "6: `says` is empty"),
        (&include(&"'gemm',".repeat(50)), "8: a matrix may have up to 10000 cells"),
    ] {
        assert_refused(matrix(tables), &format!("m.toml:{expected}"));
    }
}

fn waivers(keys: &str) -> Result<Vec<Waiver>> {
    Waiver::read_all(
        "w.toml",
        format!("format = 1\n[[waive]]\n{keys}").as_bytes(),
        &["missing-file"],
    )
}

#[test]
fn a_waiver_accepts_only_what_all_of_its_patterns_match() {
    let keys =
        "id = 'missing-file'\nfile = '*.co'\ntarget = 'GFX90a'\ncontains = 'gone'\nreason = 'a'";
    let waiver = waivers(keys).unwrap().remove(0);
    assert!(waiver.accepts("missing-file", "a.co", "gfx90a:xnack-", "it is gone"));
    assert!(!waiver.accepts("other", "a.co", "gfx90a", "gone"));
    assert!(!waiver.accepts("missing-file", "a.dat", "gfx90a", "gone"));
    assert!(!waiver.accepts("missing-file", "a.co", "gfx908", "gone"));
    assert!(!waiver.accepts("missing-file", "a.co", "gfx90a", "lost"));
}

#[test]
fn a_wrong_waiver_is_refused_with_its_line() {
    for (keys, expected) in [
        (
            "id = 'missing-fil'\nreason = 'a'",
            "3: unknown finding `missing-fil`; did you mean `missing-file`?",
        ),
        ("id = 'missing-file'\nwhy = 'a'", "4: unknown key `why`"),
        ("id = 'missing-file'", "2: missing field `reason`"),
        ("id = 'missing-file'\nreason = ' '", "4: `reason` is empty"),
    ] {
        assert_refused(waivers(keys), &format!("w.toml:{expected}"));
    }
}

#[test]
fn each_schema_forbids_other_keys_and_newer_formats() {
    for (name, schema) in crate::schemas() {
        let newest = if matches!(name, "lock" | "recipe") { 2 } else { 1 };
        assert_eq!(schema["properties"]["format"]["maximum"], newest, "{name}");
        assert_eq!(schema["additionalProperties"], false, "{name}");
        assert!(schema["required"].as_array().unwrap().contains(&"format".into()), "{name}");
        assert!(!schema.to_string().contains("null"), "{name}");
    }
}

#[test]
fn a_variant_takes_the_place_of_the_keys_that_it_has_on_a_stack_with_its_version() {
    let files = read_folders(&["recipes"]);
    let recipe = Recipe::load(&files, &PROJECT, "hipblas").unwrap().unwrap();
    let [forky, trixie] =
        ["forky", "trixie"].map(|name| recipe.on(PROJECT.stack(Some(name)).unwrap()));
    assert!(forky.prebuilt && forky.depends == ["rocblas"] && forky.patches.is_empty());
    assert!(!trixie.prebuilt && trixie.depends == ["gemm"] && trixie.origin == Origin::Stack);
    assert_eq!(trixie.smoke.len(), forky.smoke.len());
}

#[test]
fn only_a_package_is_prebuilt_or_has_further_ones() {
    assert_refused(recipe("source.prebuilt = true"), "`prebuilt` is only for a `package`");
    assert_refused(recipe("source.further-packages = ['a']"), "is only for a `package`");
}
