//! Reads from a logic file what a build needs.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use rocsmith_diagnostic::{Error, Result, decode_text};
use serde::{Deserialize, Serialize};

use super::custom::CustomKernel;
use super::tuning::Tuning;
use super::variant::Variant;
use super::{problem_type, solution};
use crate::tensile::data_type::DataType;
use crate::tensile::problem::{Alternate, ProblemType};
use crate::tensile::yaml::{self, LineError, Node};

/// One logic file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Logic {
    /// The processor that it is for, or `None` in a fallback file, which suits any.
    pub processor: Option<String>,
    /// The kind of GEMM.
    pub problem: ProblemType,
    /// The file's solutions, in order.
    pub tunings: Vec<Tuning>,
    /// The size table.
    pub sizes: Vec<TunedSize>,
    /// The name of every parameter that a solution sets.
    pub parameters: BTreeSet<String>,
    /// The devices and calls that the table is for.
    pub variant: Variant,
    /// The kernels that solutions name, by position in [`Logic::tunings`].
    pub custom_kernels: BTreeMap<usize, CustomKernel>,
    /// Whether any row was ranked by a model, and not timed on a GPU.
    pub modelled: bool,
}

/// One row of a size table.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct TunedSize {
    /// M, N and K.
    pub size: [u32; 3],
    /// The batch count.
    pub batches: u32,
    /// The fastest solution, as a position in [`Logic::tunings`].
    pub tuning: usize,
    /// What AMD measured for its own kernel. It breaks ties between rows.
    pub speed: f64,
    /// The leading dimensions of D, C, A and B, if the row has them. rocBLAS does not select by them.
    pub leading: Option<[u32; 4]>,
}

impl TunedSize {
    /// A row without leading dimensions.
    pub fn new(size: [u32; 3], batches: u32, tuning: usize, speed: f64) -> Self {
        Self { size, batches, tuning, speed, leading: None }
    }

    /// The square of the distance by which rocBLAS finds the nearest row. It leaves out the batch.
    pub fn distance_squared(&self, sides: [u32; 3]) -> u128 {
        let pairs = sides.into_iter().zip(self.size);
        pairs.map(|(wanted, tuned)| u128::from(wanted.abs_diff(tuned)).pow(2)).sum()
    }

    /// Whether rocBLAS tries this row before `other`: the nearer to `sides` first, and else the faster.
    pub fn compare_for(&self, sides: [u32; 3], other: &Self) -> Ordering {
        let nearer = self.distance_squared(sides).cmp(&other.distance_squared(sides));
        nearer.then(other.speed.total_cmp(&self.speed)).then(self.size.cmp(&other.size))
    }
}

impl Logic {
    /// The largest file that is read. AMD's largest is a tenth of it.
    pub const MAX_BYTES: usize = 512 << 20;

    /// Refuses a file of more than [`Self::MAX_BYTES`], which spares reading it.
    pub fn check_size(name: &str, bytes: u64) -> Result<()> {
        if bytes > Self::MAX_BYTES as u64 {
            return Err(
                unreadable(name).reason(format!("it is over {} MiB", Self::MAX_BYTES >> 20))
            );
        }
        Ok(())
    }

    /// Reads the file called `name`.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        read(name, bytes, |root| Self::from_yaml(&root))
    }

    pub(super) fn from_yaml(root: &Node) -> Result<Self, LineError> {
        if let Some(library) = root.get("Library").or_else(|| root.get("LibraryType")) {
            return Err(
                library.error("decision trees and other experimental libraries are not supported")
            );
        }
        let parts = root.list()?;
        // The part after the size table is required so that a file cut between rows is noticed.
        let [version, _schedule, processor, _devices, problem, solutions, _order, table, rest @ ..] =
            parts
        else {
            return Err(cut_short(root));
        };
        if rest.is_empty() {
            return Err(cut_short(root));
        }
        let mut variant = Variant::from_yaml(processor, rest)?;
        let processor = processor.get("Architecture").unwrap_or(processor).text()?;
        let (problem_type, alternate) = problem_type::from_yaml(problem)?;
        variant.alternate = variant.alternate.max(alternate);
        let types = problem_type.types;
        if variant.alternate != Alternate::Off
            && (types.input != DataType::Half || !types.high_precision)
        {
            return Err(
                problem.error(format!("`Fp16AltImpl` is for f16 with f32 sums, not {types}"))
            );
        }

        let mut tunings = Vec::new();
        let mut positions = BTreeMap::new();
        let mut custom_kernels = BTreeMap::new();
        let is_hipblaslts = problem_type::is_hipblaslts(problem);
        let mut checker = solution::Checker::new(problem_type, variant.alternate, is_hipblaslts);
        for (position, solution) in solutions.list()?.iter().enumerate() {
            tunings.push(Tuning { alternate: variant.alternate, ..Tuning::from_yaml(solution)? });
            checker.check(solution)?;
            if let Some(kernel) = CustomKernel::from_yaml(solution)? {
                custom_kernels.insert(position, kernel);
            }
            let index = solution.get("SolutionIndex").map_or(Ok(position as u32), Node::count)?;
            positions.insert(index, position);
        }
        // Some of AMD's files repeat indexes. Their rows mean positions, which is how Tensile reads.
        if positions.len() < tunings.len() {
            positions = (0..).zip(0..tunings.len()).collect();
        }
        let rows = if table.is_off() { &[] } else { table.list()? };
        Ok(Self {
            processor: (processor != "fallback").then(|| processor.to_owned()),
            problem: problem_type,
            tunings,
            sizes: rows.iter().map(|row| tuned_size(row, &positions)).collect::<Result<_, _>>()?,
            parameters: checker.parameters,
            variant,
            custom_kernels,
            modelled: version.get("Modelled").map_or(Ok(false), Node::switch)?,
        })
    }
}

fn unreadable(name: &str) -> Error {
    Error::bad_input(format!("cannot read the logic file {name}"))
}

/// Hands the file's tree to `interpret`, and adds the file's name to any error.
pub(super) fn read<T>(
    name: &str,
    bytes: &[u8],
    interpret: impl FnOnce(Node) -> Result<T, LineError>,
) -> Result<T> {
    Logic::check_size(name, bytes.len() as u64)?;
    let text = decode_text(bytes).map_err(|error| {
        unreadable(name).reason(format!("{name}:{}: {error}", error.line)).hint("save it as UTF-8")
    })?;
    yaml::parse(&text).and_then(interpret).map_err(|LineError { line, message }| {
        let error = unreadable(name).reason(format!("{name}:{line}: {message}"));
        // Text pasted from a web page has these, and no editor shows them.
        match text.lines().zip(1..).find(|(line, _)| line.contains('\u{a0}')) {
            Some((_, line)) => error.hint(format!("line {line} has a no-break space (U+00A0)")),
            None => error,
        }
    })
}

/// The error for a file that lacks parts, on the line of its last value.
pub(super) fn cut_short(root: &Node) -> LineError {
    let mut last = root;
    while let Some(next) = last.list().ok().and_then(<[_]>::last) {
        last = next;
    }
    let last = last.fields().ok().and_then(<[_]>::last).map_or(last, |(_, node)| node);
    last.error("the file is cut short: a size table and then `- null` must follow the solutions")
}

fn tuned_size(row: &Node, positions: &BTreeMap<u32, usize>) -> Result<TunedSize, LineError> {
    let [sizes, winner] = row.tuple()?;
    let ([m, n, batches, k], leading) = match sizes.list()?.len() {
        4 => (sizes.counts()?, None),
        _ => {
            let [m, n, batches, k, leading @ ..] = sizes.counts::<8>()?;
            ([m, n, batches, k], Some(leading))
        }
    };
    let [index, speed] = winner.tuple()?;
    let index = index.count()?;
    let missing = || winner.error(format!("no solution has SolutionIndex {index}"));
    let tuning = *positions.get(&index).ok_or_else(missing)?;
    Ok(TunedSize { size: [m, n, k], batches, tuning, speed: speed_of(speed)?, leading })
}

/// A row's speed, which is zero if it was not timed. Tensile writes infinity where it took no time.
pub(super) fn speed_of(node: &Node) -> Result<f64, LineError> {
    if node.text().is_ok_and(|text| text == ".inf") { Ok(0.0) } else { node.real() }
}
