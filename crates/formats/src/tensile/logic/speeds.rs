//! A logic file's size table on its own, for comparing many files without reading their solutions.

use memchr::memmem;
use rocsmith_diagnostic::Result;

use super::parse::{cut_short, read, speed_of};
use super::problem_type;
use super::variant::Variant;
use crate::tensile::problem::ProblemType;
use crate::tensile::yaml::{LineError, Node};

/// What starts each part of a file, after the first, in the layout that Tensile writes.
const NEXT_PART: &[u8] = b"\n- ";
/// How many parts come before the solutions.
const PARTS_BEFORE_SOLUTIONS: usize = 5;

/// The sizes in a logic file, and the speed that it gives for each.
#[derive(Debug, Clone, PartialEq)]
pub struct SpeedTable {
    /// The processor that the file is for, or `None` in a fallback file.
    pub processor: Option<String>,
    /// The kind of GEMM.
    pub problem: ProblemType,
    /// The devices and calls that the table is for.
    pub variant: Variant,
    /// Each row's M, N and K, and its speed.
    pub rows: Vec<([u32; 3], f64)>,
}

impl SpeedTable {
    /// Reads the logic file called `name`. It is much quicker after [`Self::without_solutions`].
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        read(name, bytes, |root| Self::from_yaml(&root))
    }

    /// The text of a logic file, with an empty list in place of the solutions, which are most of
    /// it. A file that is laid out otherwise than Tensile's is left whole.
    pub fn without_solutions(bytes: &[u8]) -> Vec<u8> {
        let first_part = bytes.starts_with(&NEXT_PART[1..]).then_some(0);
        let later_parts = memmem::find_iter(bytes, NEXT_PART).map(|newline| newline + 1);
        let mut starts = first_part.into_iter().chain(later_parts).skip(PARTS_BEFORE_SOLUTIONS);
        let Some(start) = starts.next() else { return bytes.to_vec() };
        let Some(end) = starts.next() else { return bytes.to_vec() };
        [&bytes[..start], b"- []\n", &bytes[end..]].concat()
    }

    fn from_yaml(root: &Node) -> Result<Self, LineError> {
        let [_, _, processor, _, problem, _solutions, _, table, rest @ ..] = root.list()? else {
            return Err(cut_short(root));
        };
        let mut variant = Variant::from_yaml(processor, rest)?;
        let (problem, alternate) = problem_type::from_yaml(problem)?;
        variant.alternate = variant.alternate.max(alternate);
        let processor = processor.get("Architecture").unwrap_or(processor).text()?;
        let mut rows = Vec::new();
        for row in if table.is_off() { &[] } else { table.list()? } {
            let [sizes, winner] = row.tuple()?;
            let [m, n, _batches, k, ..] = sizes.list()? else {
                return Err(sizes.expected("M, N, the batch count and K"));
            };
            let [_solution, speed] = winner.tuple()?;
            rows.push(([m.count()?, n.count()?, k.count()?], speed_of(speed)?));
        }
        let processor = (processor != "fallback").then(|| processor.to_owned());
        Ok(Self { processor, problem, variant, rows })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensile::Logic;

    #[test]
    fn a_file_without_its_solutions_has_the_same_table() {
        let text = include_bytes!("sample.yaml");
        let logic = Logic::parse("sample", text).unwrap();
        let shorter = SpeedTable::without_solutions(text);
        assert!(memmem::find(text, b"DepthU").is_some());
        assert!(memmem::find(&shorter, b"DepthU").is_none());

        let expected = SpeedTable {
            processor: logic.processor,
            problem: logic.problem,
            variant: logic.variant,
            rows: logic.sizes.iter().map(|row| (row.size, row.speed)).collect(),
        };
        assert!(!expected.rows.is_empty());
        assert_eq!(SpeedTable::parse("sample", text).unwrap(), expected);
        assert_eq!(SpeedTable::parse("sample", &shorter).unwrap(), expected);
    }
}
