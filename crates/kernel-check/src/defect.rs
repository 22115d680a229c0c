//! Tells whether a library file has a defect that a stack's manifest lists.

use std::collections::BTreeSet;

use rocsmith_catalog::Defect;
use rocsmith_engine::Digest;
use rocsmith_formats::tensile::{LibraryFile, Solution};

/// What a manifest records to recognise `solutions` by: the SHA-256 of their kernels' names, one a
/// line, in the order of their indexes.
pub fn fingerprint(solutions: &[&Solution]) -> String {
    let mut sorted = solutions.to_vec();
    sorted.sort_by_key(|solution| solution.index);
    let names: Vec<&str> = sorted.iter().map(|solution| solution.name.as_str()).collect();
    Digest::of(names.join("\n").as_bytes()).hex()
}

/// Whether `file` has the solutions of `defect`. Without a fingerprint, any of its indexes counts.
pub fn is_defect_in(defect: &Defect, file: &LibraryFile) -> bool {
    let found = solutions_of(defect, file);
    match &defect.fingerprint {
        Some(expected) => fingerprint(&found) == *expected,
        None => !found.is_empty(),
    }
}

/// The solutions of `file` that have one of the indexes of `defect`.
pub(crate) fn solutions_of<'f>(defect: &Defect, file: &'f LibraryFile) -> Vec<&'f Solution> {
    let indexes = BTreeSet::from_iter(&defect.solutions);
    file.solutions.iter().filter(|solution| indexes.contains(&solution.index)).collect()
}

#[cfg(test)]
mod tests {
    use rocsmith_formats::tensile::{Library, Predicate, ProblemType, SizeMapping};

    use super::*;

    fn file(kernels: &[&str]) -> LibraryFile {
        let solution = |(index, name): (u32, &&str)| {
            let mapping = SizeMapping::new([8, 8, 1], [32, 16], [4, 2], 8);
            let problem = ProblemType::all()[0];
            Solution::new((*name).to_owned(), index, problem, Predicate::TruePred, mapping)
        };
        let solutions = (0..).zip(kernels).map(solution).collect();
        LibraryFile { solutions, library: Library::Single { index: 0 } }
    }

    #[test]
    fn another_build_with_the_same_indexes_does_not_have_the_defect() {
        let debians = file(&["sound", "wrong", "worse"]);
        let mut defect = Defect {
            processor: "gfx803".into(),
            solutions: vec![2, 1],
            fingerprint: Some(fingerprint(&[&debians.solutions[2], &debians.solutions[1]])),
            reason: "wrong results".into(),
            harmless: false,
        };
        let another = file(&["wrong", "worse", "sound"]);
        assert!(is_defect_in(&defect, &debians));
        assert!(!is_defect_in(&defect, &another));

        defect.fingerprint = None;
        assert!(is_defect_in(&defect, &another));
        assert!(!is_defect_in(&defect, &file(&["sound"])));
    }
}
