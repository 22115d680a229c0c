//! The GEMM that a command line of `rocblas-bench` asks for.

use rocsmith_formats::tensile::{Alternate, Batching, DataType, Op, ProblemType, Types};

use super::Problem;
use crate::size::Size;

/// `rocblas_gemm_flags_fp16_alt_impl`, and `_rnz`.
const ALTERNATE: u32 = 0x4;
const ROUND: u32 = 0x10;

/// The words of one command line.
pub(super) struct Command<'a>(pub Vec<&'a str>);

impl Command<'_> {
    /// The word after the last of `flags`; empty at the end of the line.
    pub(super) fn get(&self, flags: &[&str]) -> Option<&str> {
        let at = self.0.iter().rposition(|word| flags.contains(word))?;
        Some(self.0.get(at + 1).unwrap_or(&""))
    }

    fn number(&self, flags: &[&str], default: Option<u32>) -> Result<u32, String> {
        let flag = flags[0];
        let Some(word) = self.get(flags) else {
            return default
                .ok_or_else(|| format!("this GEMM has no `{flag}`; is the line cut short?"));
        };
        let number =
            word.parse::<i32>().map_err(|_| format!("`{flag} {word:.40}` is no 32-bit number"))?;
        // rocBLAS logs a call before it checks it.
        Ok(number.max(0) as u32)
    }

    /// `None` for an 8-bit float, for which there are no kernels here.
    fn data_type(
        &self,
        flag: &str,
        default: Option<&'static str>,
    ) -> Result<Option<DataType>, String> {
        let Some(word) = self.get(&[flag]).or_else(|| self.get(&["-r", "--precision"])).or(default)
        else {
            return Err(format!("this GEMM has neither `-r` nor `{flag}`; is the line cut short?"));
        };
        let data_type = match word {
            "f32_r" | "s" => DataType::Float,
            "f64_r" | "d" => DataType::Double,
            "f32_c" | "c" => DataType::ComplexFloat,
            "f64_c" | "z" => DataType::ComplexDouble,
            "f16_r" | "h" => DataType::Half,
            "bf16_r" => DataType::BFloat16,
            "i8_r" => DataType::Int8,
            "i32_r" => DataType::Int32,
            "f8_r" | "bf8_r" => return Ok(None),
            other => return Err(format!("`{other:.40}` is no type")),
        };
        Ok(Some(data_type))
    }

    fn op(&self, flag: &str, input: DataType) -> Result<Op, String> {
        match self.get(&[flag]).unwrap_or("N") {
            "N" | "n" => Ok(Op::N),
            "C" | "c" if input.is_complex() => Ok(Op::C),
            "T" | "t" | "C" | "c" => Ok(Op::T),
            other => Err(format!("`{flag} {other:.40}` is not N, T or C")),
        }
    }

    /// `None` for another routine, for types that have no kernels here, or for an empty product.
    pub(super) fn gemm(&self, function: &str) -> Result<Option<(Problem, Size)>, String> {
        let function = function.to_ascii_lowercase();
        let batching = match function.trim_end_matches("_64").trim_end_matches("_ex") {
            "gemm" | "gemm_strided_batched" => Batching::Strided,
            "gemm_batched" => Batching::Pointers,
            _ => return Ok(None),
        };
        let side = |flags: [&str; 2]| self.number(&flags, None);
        let sides = [side(["-m", "--sizem"])?, side(["-n", "--sizen"])?, side(["-k", "--sizek"])?];
        let default_batches = if function.contains("batched") { None } else { Some(1) };
        let batches = self.number(&["--batch_count"], default_batches)?;
        // A log has `-r` before the sizes, but the types of `gemm_ex` after them, where they can be cut off.
        let default_type = (!function.contains("_ex")).then_some("f32_r");
        let input = self.data_type("--a_type", default_type)?;
        let output = self.data_type("--d_type", default_type)?;
        let compute = self.data_type("--compute_type", default_type)?;
        let [Some(input), Some(output), Some(compute)] = [input, output, compute] else {
            return Ok(None);
        };
        let types = Types::new(input, output, compute != input);
        let ops = [self.op("--transposeA", input)?, self.op("--transposeB", input)?];
        let problem = ProblemType { types, ops, batching };
        let flags = self.number(&["--flags"], Some(0))?;
        let alternate = match (flags & ALTERNATE, flags & ROUND) {
            (0, _) => Alternate::Off,
            (_, 0) => Alternate::Truncate,
            _ => Alternate::Round,
        };
        if types.compute() != compute || !ProblemType::all().contains(&problem) {
            return Ok(None);
        }
        Ok(Size::new(sides, batches).map(|size| ((problem, alternate), size)))
    }
}
