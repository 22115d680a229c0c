//! Problem types as people name them.

use std::collections::BTreeSet;

use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::{DataType, ProblemType};

/// The problem types that `lists` name, separated by commas, semicolons or spaces; all of them if
/// it is empty. A name is an input type (`f16`), a set of types (`HHS_BH`), or one problem type
/// (`Cijk_Ailk_Bljk_HHS_BH_GB`), in any letter case.
pub fn problem_types(lists: &[String]) -> Result<Vec<ProblemType>> {
    let all = ProblemType::all();
    let words = lists.iter().flat_map(|list| list.split([',', ';', ' ']));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let means = |word: &str, problem| names(problem).iter().any(|n| n.eq_ignore_ascii_case(word));
    if let Some(word) = words.iter().find(|word| !all.iter().any(|&problem| means(word, problem))) {
        let known = |kind: usize| {
            let names: BTreeSet<_> =
                all.iter().map(|&problem| names(problem)[kind].clone()).collect();
            Vec::from_iter(names).join(", ")
        };
        return Err(Error::bad_input(format!("`{word}` names no problem type")).hint(format!(
            "use an input type: {}\na set of types: {}\nor one problem type, such as {}",
            known(0),
            known(1),
            all[0]
        )));
    }
    let wanted = |&problem: &_| words.is_empty() || words.iter().any(|word| means(word, problem));
    Ok(all.into_iter().filter(wanted).collect())
}

fn names(problem: ProblemType) -> [String; 3] {
    let input = match problem.types.input {
        DataType::Float | DataType::XFloat32 => "f32",
        DataType::Double => "f64",
        DataType::ComplexFloat => "c32",
        DataType::ComplexDouble => "c64",
        DataType::Half => "f16",
        DataType::BFloat16 => "bf16",
        _ => "int8",
    };
    [input.to_owned(), problem.types.to_string(), problem.to_string()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_name_selects_its_problem_types() {
        let count = |list: &str| problem_types(&[list.to_owned()]).map(|all| all.len());
        assert_eq!(count(""), Ok(100));
        assert_eq!(count("F16"), Ok(24));
        assert_eq!(count("hhs_bh, c64"), Ok(26));
        assert_eq!(count("Cijk_Ailk_Bljk_SB;Cijk_Ailk_Bljk_SB"), Ok(1));
        assert!(count("f8").unwrap_err().to_string().contains("bf16, c32"));
    }
}
