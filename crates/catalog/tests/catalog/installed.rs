//! An installed compiler in the place of a stack's.

use rocsmith_catalog::{Catalog, ProbedCompiler};

use crate::{load, project_files, request};

fn recorded(catalog: &Catalog, name: &str) -> ProbedCompiler {
    catalog.probes().results.iter().find(|it| it.name == name).unwrap().clone()
}

#[test]
fn it_is_compared_with_the_compiler_of_the_stack_that_answers() {
    let catalog = load(&project_files());
    let compiler = recorded(&catalog, "clang-19");
    for (arguments, stack) in [
        ("gfx1100", "forky"),
        ("gfx1100 --stack experimental", "experimental"),
        ("gfx1100 --component hipblas", "trixie"),
    ] {
        let (_, upgrade) = catalog.resolve_with(&compiler, &request(&catalog, arguments)).unwrap();
        assert_eq!(upgrade.stack, stack);
        assert_eq!(upgrade.from, catalog.stack(Some(stack)).unwrap().components["llvm"].version);
    }
}
