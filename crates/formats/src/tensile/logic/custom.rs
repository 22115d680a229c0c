//! A solution that names a kernel of its own, and what that kernel takes for granted.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::tensile::yaml::{LineError, Node};

/// The longest name that still fits in a file's name.
const MAX_NAME: usize = 240;

/// A hand-written kernel.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CustomKernel {
    /// Its symbol, and the name of its source file less the extension.
    pub name: String,
    /// Where the logic file names it.
    pub line: u32,
    /// It is right only for calls that meet all of these.
    pub assertions: Vec<Assertion>,
    /// `StaggerU` and `_staggerStrideShift`, from which rocBLAS computes one of its arguments.
    pub stagger: [u32; 2],
}

/// One of Tensile's `Assert` parameters. An `index` of a size counts M, N, the batch and K.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Assertion {
    SizeMultiple { index: u32, value: u32 },
    SizeEqual { index: u32, value: u32 },
    SizeGreaterThan { index: u32, value: u32 },
    SizeLessThan { index: u32, value: u32 },
    Alpha(i32),
    Beta(i32),
    CEqualsD,
}

/// As in `K is a multiple of 32`.
impl fmt::Display for Assertion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (index, relation, value) = match *self {
            Self::SizeMultiple { index, value } => (index, "is a multiple of", value),
            Self::SizeEqual { index, value } => (index, "is", value),
            Self::SizeGreaterThan { index, value } => (index, "is over", value),
            Self::SizeLessThan { index, value } => (index, "is under", value),
            Self::Alpha(value) => return write!(f, "alpha is {value}"),
            Self::Beta(value) => return write!(f, "beta is {value}"),
            Self::CEqualsD => return f.write_str("C is D"),
        };
        let size = ["M", "N", "the batch count"].get(index as usize).unwrap_or(&"K");
        write!(f, "{size} {relation} {value}")
    }
}

impl CustomKernel {
    pub(super) fn from_yaml(solution: &Node) -> Result<Option<Self>, LineError> {
        let Some(node) = solution.get("CustomKernelName").filter(|name| !name.is_off()) else {
            return Ok(None);
        };
        let name = node.text()?;
        let is_symbol = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && !name.starts_with(|first: char| first.is_ascii_digit());
        if !is_symbol || name.len() > MAX_NAME {
            return Err(node.expected(&format!(
                "a kernel's symbol, of up to {MAX_NAME} letters, digits and underscores"
            )));
        }
        let mut assertions = Vec::new();
        for (name, _) in solution.fields()? {
            let value = solution.field(name)?;
            if !value.is_off() {
                assertions.extend(assertions_of(name, value)?);
            }
        }
        assertions.retain(|each| !matches!(each, Assertion::SizeMultiple { value: ..=1, .. }));
        assertions.sort();
        assertions.dedup();
        let count = |name| solution.get(name).map_or(Ok(0), Node::count);
        let stagger = [count("StaggerU")?, count("_staggerStrideShift")?];
        Ok(Some(Self { name: name.to_owned(), line: node.line, assertions, stagger }))
    }
}

/// The assertions that the parameter `name` makes. Most parameters make none.
fn assertions_of(name: &str, node: &Node) -> Result<Vec<Assertion>, LineError> {
    use Assertion::*;
    let multiple = |index| Ok(vec![SizeMultiple { index, value: node.count()? }]);
    let each = |make: fn(u32, u32) -> Assertion| {
        // Tensile writes -1 for a size that is not restricted.
        let set = node.fields()?.iter().filter(|(_, value)| value.integer().ok() != Some(-1));
        set.map(|(key, value)| match key.parse() {
            Ok(index @ 0..4) => Ok(make(index, value.count()?)),
            _ => Err(value.error(format!("`{key}` is no size: 0 is M, 1 N, 2 the batch and 3 K"))),
        })
        .collect()
    };
    let scalar = || match node.real() {
        Ok(value @ (1.0 | -1.0)) => Ok(value as i32),
        _ => Err(node.expected("1, -1 or false")),
    };
    let unsupported = || Err(node.error(format!("this `{name}` is not supported")));
    match name {
        "AssertFree0ElementMultiple" => multiple(0),
        "AssertFree1ElementMultiple" => multiple(1),
        "AssertSummationElementMultiple" => multiple(3),
        "AssertSizeMultiple" => each(|index, value| SizeMultiple { index, value }),
        "AssertSizeEqual" => each(|index, value| SizeEqual { index, value }),
        "AssertSizeGreaterThan" => each(|index, value| SizeGreaterThan { index, value }),
        "AssertSizeLessThan" => each(|index, value| SizeLessThan { index, value }),
        "AssertAlphaValue" => Ok(vec![Alpha(scalar()?)]),
        "AssertBetaValue" => Ok(vec![Beta(scalar()?)]),
        "AssertCEqualsD" => node.switch().map(|_| vec![CEqualsD]),
        "AssertAIGreaterThanEqual" | "AssertAILessThanEqual" if node.real()? > 0.0 => unsupported(),
        // The elements of a column are next to each other in every BLAS call.
        _ if name.starts_with("AssertStride") => match node.fields()? {
            [(index, stride)] if index == "0" && stride.count()? == 1 => Ok(Vec::new()),
            _ => unsupported(),
        },
        _ => Ok(Vec::new()),
    }
}
