//! An installed compiler in the place of a stack's.

use crate::{Catalog, ProbedCompiler};

use super::{PROJECT, load, project_files, request};

fn recorded(catalog: &Catalog, name: &str) -> ProbedCompiler {
    catalog.probes().results.iter().find(|compiler| compiler.name == name).unwrap().clone()
}

#[test]
fn it_is_compared_with_the_compiler_of_the_stack_that_answers() {
    let catalog = &*PROJECT;
    let compiler = recorded(catalog, "clang-19");
    for (arguments, stack) in [
        ("gfx1100", "forky"),
        ("gfx1100 --stack experimental", "experimental"),
        ("gfx90a --component hiptensor", "experimental"),
    ] {
        let (_, upgrade) = catalog.resolve_with(&compiler, &request(catalog, arguments)).unwrap();
        assert_eq!(upgrade.stack, stack);
        assert_eq!(upgrade.from, catalog.stack(Some(stack)).unwrap().components["llvm"].version);
    }
}

#[test]
fn it_does_not_inherit_what_the_stacks_package_also_provides() {
    let mut files = project_files();
    let extra = "\n[[components.llvm.also-provides]]\ncapabilities = ['gfx1100']\n\
                 strength = 'measured'\nsource = 'A backport'\n";
    files.get_mut("manifests/stacks/forky.toml").unwrap().extend(extra.bytes());
    let catalog = &load(&files);
    let mut compiler = recorded(catalog, "clang-21");
    compiler.capabilities.insert("gfx1100".to_owned(), false);
    let (answer, _) = catalog.resolve_with(&compiler, &request(catalog, "gfx1100")).unwrap();
    let error = answer.into_result().unwrap_err().to_string();
    assert!(error.contains("needs support for gfx1100"), "{error}");
}
