//! How an overlay's files add to the project's, and components that have only a recipe.

use rocsmith_diagnostic::Result;

use super::scenarios::transcript;
use super::{GEMM, LLVM, STACK, TARGETS, assert_refused, files_of, small_files};
use crate::{Catalog, Overlay, Verdict, Version};

const EVIDENCE: &str = "strength = 'measured'\nsource = 'own'\n[sources]\nown = 'We tried it'";

fn overlaid(texts: &[(&str, &str)]) -> Result<Catalog> {
    Catalog::load_with(&small_files(), &[Overlay::new("own", files_of(texts))])
}

#[test]
fn a_claim_overrules_the_one_below_it() {
    let text = format!(
        "format = 1\n[[provides]]\ncapabilities = ['fast']\nversions = '=1'\nabsent = '=2'\n{EVIDENCE}"
    );
    let catalog = overlaid(&[(LLVM, &text)]).unwrap();
    let verdicts =
        [1, 2, 3, 4].map(|major| catalog.provides("llvm", &Version::new(major, 0, 0), "fast"));
    assert_eq!(verdicts, [Verdict::Yes, Verdict::No, Verdict::Yes, Verdict::Unknown]);
}

#[test]
fn a_requirement_can_be_lifted() {
    let text = format!(
        "format = 1\n[[no-longer-requires]]\nfrom = 'llvm'\nversions = '*'\ncapabilities = ['fast']\n{EVIDENCE}"
    );
    transcript(&overlaid(&[]).unwrap(), &[(1, "gfx1 llvm=1")]);
    transcript(&overlaid(&[(GEMM, &text)]).unwrap(), &[(0, "gfx1 llvm=1")]);
}

#[test]
fn an_added_version_is_only_inferred_to_be_like_its_neighbours() {
    let catalog = overlaid(&[(GEMM, "format = 1\nversions = ['2.0.0']")]).unwrap();
    let text = transcript(&catalog, &[(0, "gfx1 gemm=2")]);
    assert!(text.contains("inferred (gemm 2.0.0 is like the versions around it)"), "{text}");
}

#[test]
fn a_known_processor_can_gain_products_and_nothing_else() {
    let text = "format = 1\n[processors.gfx1]\nproducts = ['One', 'Uno']\n";
    let catalog = overlaid(&[(TARGETS, text)]).unwrap();
    assert_eq!(catalog.targets().parse_one("uno").unwrap().processor().products.len(), 2);
    let more = format!("{text}elf-machine = 9");
    assert_refused(
        overlaid(&[(TARGETS, &more)]),
        "own/manifests/targets.toml:2: without `architecture`",
    );
}

#[test]
fn a_stack_with_no_suites_adds_to_the_one_below() {
    let text = "format = 1\n[components.llvm]\nversion = '3.0.0'\n\
                [layers.math]\npackages = ['more']\n\
                [layers.a]\nextends = 'math'\nsuites = ['other']\npackages = ['new']";
    let [below, added] = [overlaid(&[]), overlaid(&[(STACK, text)])]
        .map(|catalog| catalog.unwrap().stacks()[0].clone());
    assert_eq!(added.components["llvm"].version.major, 3);
    assert!(added.components.keys().eq(below.components.keys()));
    let [math, own] = added.layer_chain("a").unwrap()[..] else { panic!("not two layers") };
    let before = below.layer_chain("math").unwrap()[0];
    assert!(
        before.packages.iter().chain([&"more".to_owned()]).all(|name| math.packages.contains(name))
    );
    assert_eq!([&math.suites, &own.suites], [&below.suites, &vec!["other".to_owned()]]);

    let cycle = format!("{text}\n").replace("['more']", "['more']\nextends = 'a'");
    assert_refused(overlaid(&[(STACK, &cycle)]), "`extends` leads into a cycle");
    assert_refused(overlaid(&[("manifests/stacks/typo.toml", text)]), "no stack typo to add to");
}

#[test]
fn a_component_can_join_a_group_that_has_no_components_name() {
    let joins = "format = 1\ngroups = ['both']";
    let catalog = overlaid(&[(GEMM, joins), (LLVM, joins)]).unwrap();
    assert_eq!(catalog.groups()["both"], ["gemm", "llvm"]);
    assert_refused(overlaid(&[(GEMM, "format = 1\ngroups = ['llvm']")]), "name of a component");
}

#[test]
fn a_stack_takes_the_place_of_the_one_below() {
    let text = String::from_utf8(small_files()[STACK].clone()).unwrap().replace("2.0.0", "3.0.0");
    let catalog = overlaid(&[(STACK, &text)]).unwrap();
    let [stack] = catalog.stacks() else { panic!("there is not one stack") };
    assert_eq!(stack.components["llvm"].version.major, 3);
    assert_eq!(stack.overlay, Some("own".into()));
}

#[test]
fn a_recipe_with_no_manifest_joins_the_stacks_that_have_what_it_needs() {
    let recipe =
        |keys: &str| format!("format = 2\nversion = '1.0.0'\nbuild.toolchain = 'gcc'\n{keys}");
    let stack = String::from_utf8(small_files()[STACK].clone()).unwrap()
        + "components.gcc.version = '1.0.0'";
    let catalog = overlaid(&[
        (STACK, &stack),
        ("manifests/components/gcc.toml", "format = 1\ndescription = ''\nversions = ['1.0.0']"),
        ("recipes/able.toml", &recipe("depends = ['gemm']")),
        ("recipes/no-layer.toml", &recipe("layer = 'other'")),
        ("recipes/no-dependency.toml", &recipe("depends = ['no-layer']")),
        ("recipes/ignored.toml", "format = 1\nversion = 3"),
    ])
    .unwrap();
    assert_eq!(
        Vec::from_iter(catalog.stacks()[0].components.keys()),
        ["able", "gcc", "gemm", "llvm"]
    );
    assert!(catalog.outline("no-layer").is_ok() && catalog.outline("ignored").is_err());
    assert_refused(overlaid(&[("recipes/a.toml", "format = 2")]), "a.toml:1: `version` is missing");
}
