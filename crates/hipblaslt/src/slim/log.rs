//! The calls in a log of hipBLASLt's.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_diagnostic::{Error, Result, decode_text};

use crate::numbers::DataType;
use crate::tables::ProblemType;

const HOW_TO_LOG: &str = "run the program with HIPBLASLT_LOG_MASK=32 and HIPBLASLT_LOG_FILE=FILE";

/// The distinct calls of a program, and the solution that each selected.
#[derive(Debug)]
pub struct Workload {
    pub(super) name: String,
    /// Each with the number of the first line that has it.
    pub(super) calls: BTreeMap<LoggedCall, usize>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct LoggedCall {
    pub solution: u32,
    /// M, N, the count of batches, and K.
    pub key: [u32; 4],
    transposes: [bool; 2],
    /// Of A and of D, as the log spells them.
    types: [String; 2],
}

impl Workload {
    /// The most that a log may have.
    pub const MAX_BYTES: u64 = 4 << 30;

    /// Reads lines of `hipblaslt-bench` commands, or of a profile. Other lines are passed over.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let mut calls = BTreeMap::new();
        let unreadable = || Error::bad_input(format!("cannot read the log {name}"));
        let text = decode_text(bytes).map_err(|why| unreadable().reason(why))?;
        for (line, number) in text.lines().zip(1..) {
            if !line.contains("hipblaslt-bench --") && !line.contains("function: matmul") {
                continue;
            }
            let call = LoggedCall::parse(line).map_err(|field| {
                unreadable()
                    .reason(format!("the call in line {number} has no valid `{field}`"))
                    .hint(format!("delete that line if it was cut short, or {HOW_TO_LOG}"))
            })?;
            calls.entry(call).or_insert(number);
        }
        if calls.is_empty() {
            return Err(
                Error::bad_input(format!("{name} has no call of hipBLASLt")).hint(HOW_TO_LOG)
            );
        }
        Ok(Self { name: name.to_owned(), calls })
    }

    /// How many distinct solutions its calls selected.
    pub fn solutions(&self) -> usize {
        BTreeSet::from_iter(self.calls.keys().map(|call| call.solution)).len()
    }
}

impl LoggedCall {
    /// The error is the field that is missing. A group's line has those of each GEMM, and the first count.
    fn parse(line: &str) -> Result<Self, &'static str> {
        let words =
            Vec::from_iter(line.split([' ', '\t', ',', '"', '\'']).filter(|word| !word.is_empty()));
        let field = |name: &'static str| {
            let is_name = |word: &str| word.trim_matches(['-', ':']).eq_ignore_ascii_case(name);
            let is_key = |word: &str| word.starts_with('-') || word.ends_with(':');
            let found = words.windows(2).find(|pair| is_key(pair[0]) && is_name(pair[0]));
            found.map(|pair| pair[1]).ok_or(name)
        };
        let number = |name| field(name)?.parse().map_err(|_| name);
        Ok(Self {
            solution: number("solution_index")?,
            key: [number("m")?, number("n")?, number("batch_count")?, number("k")?],
            transposes: [field("transA")? != "N", field("transB")? != "N"],
            types: [field("a_type")?.to_owned(), field("d_type")?.to_owned()],
        })
    }

    /// Whether a solution for `problem` can be the one that it selected.
    pub(super) fn suits(&self, problem: &ProblemType) -> bool {
        self.transposes == [problem.trans_a, problem.trans_b]
            && self.types == [problem.a_type, problem.d_type].map(logged_name)
    }
}

fn logged_name(data_type: DataType) -> &'static str {
    match data_type {
        DataType::Double => "f64_r",
        DataType::Float => "f32_r",
        DataType::Half => "f16_r",
        DataType::BFloat16 => "bf16_r",
        DataType::Float8 => "f8_r",
        DataType::BFloat8 => "bf8_r",
        DataType::Float8Fnuz => "f8_fnuz_r",
        DataType::BFloat8Fnuz => "bf8_fnuz_r",
        DataType::Int32 => "i32_r",
        DataType::Int8 => "i8_r",
        DataType::Other => "",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COMMAND: &str = "hipblaslt-bench --api_method c -m 64 -n 48 -k 32 --transA T --transB N \
        --batch_count 2 --a_type f16_r --d_type f32_r --solution_index 7 --iters 1";
    const PROFILE: &str = "- { function: matmul, M: 64, N: 48, K: 32, transA: T, transB: N, \
        batch_count: 2, a_type: f16_r, d_type: f32_r, solution_index: 7, call_count: 3 }";

    #[test]
    fn a_command_and_a_profile_give_one_call_among_other_lines() {
        let text = format!("\u{feff}Loading\r\n[rank 0] {COMMAND}\r\n{PROFILE}\r\n");
        let calls = Vec::from_iter(Workload::parse("log", text.as_bytes()).unwrap().calls);
        let types = ["f16_r".into(), "f32_r".into()];
        let call =
            LoggedCall { solution: 7, key: [64, 48, 2, 32], transposes: [true, false], types };
        assert_eq!(calls, [(call, 2)]);
    }

    #[test]
    fn a_log_with_no_call_or_with_a_cut_one_is_refused() {
        let error = |text: &str| Workload::parse("log", text.as_bytes()).unwrap_err().to_string();
        assert!(error("rocblas-bench -f gemm").contains("HIPBLASLT_LOG_MASK=32"));
        assert!(error(&COMMAND[..80]).contains("line 1 has no valid `solution_index`"));
    }
}
