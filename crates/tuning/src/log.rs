//! Reads the `rocblas-bench` command lines that rocBLAS logs under `ROCBLAS_LAYER=2`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use rocsmith_diagnostic::{Error, Result, decode_text};
use rocsmith_formats::tensile::{Alternate, Batching, DataType, Op, ProblemType, Types};

use crate::size::Size;

/// rocBLAS's lines are under 1 KiB.
const MAX_LINE: u64 = 1 << 20;
const MAX_SIZES: usize = 100_000;
/// `rocblas_gemm_flags_fp16_alt_impl`, and `_rnz`.
const ALTERNATE: u32 = 0x4;
const ROUND: u32 = 0x10;

type Problem = (ProblemType, Alternate);

/// The sizes to tune for each kind of GEMM.
pub type Workload = BTreeMap<Problem, BTreeSet<Size>>;

/// What a program asked of rocBLAS.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Log {
    /// Its GEMMs.
    pub workload: Workload,
    /// Calls of other routines, of types that have no kernels here, or with nothing to multiply.
    pub other_calls: usize,
}

impl Log {
    /// Lines that are not rocBLAS's, such as the program's own output, are passed over.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| unreadable(&name).reason(error))?;
        Self::parse(&name, file)
    }

    /// A log can be gigabytes long, so it is decoded and read a line at a time.
    fn parse(name: &str, bytes: impl Read) -> Result<Self> {
        let mut reader = BufReader::new(DecodeReaderBytes::new(bytes));
        let mut log = Self::default();
        let mut sizes = 0;
        let mut not_text = None;
        let mut line = Vec::new();
        for number in 1_u64.. {
            let bad_line = |why: String| unreadable(name).reason(format!("{name}:{number}: {why}"));
            line.clear();
            let read = (&mut reader).take(MAX_LINE).read_until(b'\n', &mut line);
            match read.map_err(|error| bad_line(error.to_string()))? as u64 {
                0 => break,
                MAX_LINE => {
                    return Err(bad_line(format!("the line is over {} MiB", MAX_LINE >> 20)));
                }
                _ => {}
            }
            if number == 1 {
                not_text = decode_text(&line).err();
            }
            // The program's own output can have any bytes, even on the line of a call.
            sizes += log.add_line(&String::from_utf8_lossy(&line)).map_err(bad_line)?;
            if sizes > MAX_SIZES {
                return Err(bad_line(format!("the log has over {MAX_SIZES} different sizes")));
            }
        }
        if sizes > 0 {
            return Ok(log);
        }
        let error = Error::bad_input(format!("{name} has no GEMM to tune"));
        Err(match not_text {
            Some(why) => error.reason(format!("{name}:1: {why}")).hint("save it as UTF-8"),
            None => error.reason(format!("it logs {} other calls", log.other_calls)).hint(
                "run the program with ROCBLAS_LAYER=2, and ROCBLAS_LOG_BENCH_PATH set to a file",
            ),
        })
    }

    /// Adds the calls on `line`, and returns how many sizes are new. A line has several calls if
    /// they end in a carriage return alone, or if two processes wrote at once.
    fn add_line(&mut self, line: &str) -> Result<usize, String> {
        let mut new_sizes = 0;
        for command in line.split("rocblas-bench").skip(1) {
            let words = command.split([' ', '\t', '\r', '\n', '=', '\u{a0}']);
            let command = Command(words.filter(|word| !word.is_empty()).collect());
            let Some(function) = command.get(&["-f", "--function"]) else { continue };
            let Some((problem, size)) = command.gemm(function)? else {
                self.other_calls += 1;
                continue;
            };
            if self.workload.entry(problem).or_default().insert(size) {
                new_sizes += 1;
            }
        }
        Ok(new_sizes)
    }
}

fn unreadable(name: &str) -> Error {
    Error::bad_input(format!("cannot read the log {name}"))
}

/// The words of one command line.
struct Command<'a>(Vec<&'a str>);

impl Command<'_> {
    /// The word after the last of `flags`; empty at the end of the line.
    fn get(&self, flags: &[&str]) -> Option<&str> {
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
    fn data_type(&self, flag: &str) -> Result<Option<DataType>, String> {
        let Some(word) = self.get(&[flag]).or_else(|| self.get(&["-r", "--precision"])) else {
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
    fn gemm(&self, function: &str) -> Result<Option<(Problem, Size)>, String> {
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
        let input = self.data_type("--a_type")?;
        let output = self.data_type("--d_type")?;
        let compute = self.data_type("--compute_type")?;
        let [Some(input), Some(output), Some(compute)] = [input, output, compute] else {
            return Ok(None);
        };
        let types = Types { input, output, high_precision: compute != input };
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

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = "\
./rocblas-bench -f gemm -r f32_r --transposeA C --transposeB N -m 8 -n 16 -k 4 --alpha 1 --lda 4
the program's own words about rocblas-bench
./rocblas-bench -f axpy -r f32_r -n 40 --alpha 1 --incx 1 --incy 1
./rocblas-bench -f gemm -r f32_r --transposeA T --transposeB N -m 8 -n 16 -k 4 --alpha 2 --lda 9
./rocblas-bench -f gemm -r f32_r --transposeA T --transposeB N -m 8 -n 16 -k 0
./rocblas-bench -f gemm_batched -r f64_c --transposeA C --transposeB T -m 1 -n 2 -k 3 --batch_count 5
./rocblas-bench -f gemm_ex -m 7 -n 6 -k 5 --a_type f16_r --d_type f16_r --compute_type f32_r --flags 20
";

    fn parse(text: &str) -> Result<Log> {
        Log::parse("x.log", text.as_bytes())
    }

    #[test]
    fn each_gemm_is_found_once_under_its_problem_type() {
        let log = parse(LOG).unwrap();
        let found = log.workload.iter().flat_map(|((problem, alternate), sizes)| {
            sizes.iter().map(move |size| format!("{problem} {alternate:?} {size}"))
        });
        let expected = [
            "Cijk_Alik_Bljk_SB Off 8x16x4",
            "Cijk_AlikC_Bjlk_ZB_GB Off 1x2x3x5",
            "Cijk_Ailk_Bljk_HHS_BH Round 7x6x5",
        ];
        assert_eq!(
            (found.collect::<Vec<_>>(), log.other_calls),
            (expected.map(String::from).into(), 2)
        );
        let saved =
            format!("\u{feff}{}", LOG.replace('\n', "\r\n").replace("./", "[rank 0] /opt/"));
        assert_eq!(parse(&saved).as_ref(), Ok(&log));
        assert_eq!(parse(&LOG.replace('\n', "\r")), Ok(log));
    }

    #[test]
    fn a_damaged_line_is_named() {
        for (from, to, message) in [
            (" --batch_count 5", "", "x.log:6: this GEMM has no `--batch_count`"),
            ("-m 7", "-m seven", "x.log:7: `-m seven` is no 32-bit number"),
            ("--transposeB T", "--transposeB", "x.log:6: `--transposeB -m` is not N, T or C"),
            ("f64_c", "f64", "x.log:6: `f64` is no type"),
            ("own words", &"x".repeat(1 << 20), "x.log:2: the line is over 1 MiB"),
            ("gemm", "gemv", "x.log has no GEMM to tune"),
        ] {
            let error = parse(&LOG.replace(from, to)).unwrap_err();
            assert!(error.to_string().contains(message), "{message}\n{error}");
        }
    }

    #[test]
    fn utf16_is_read_if_it_has_a_byte_order_mark_and_named_if_not() {
        let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
        assert_eq!(Log::parse("x.log", &*wide(&format!("\u{feff}{LOG}"))), parse(LOG));
        assert!(Log::parse("x.log", &*wide(LOG)).unwrap_err().to_string().contains("UTF-16"));
    }

    #[test]
    fn stray_bytes_outside_the_calls_are_passed_over() {
        let bytes = [b"caf\xe9\n\0\0\xff", LOG.as_bytes(), b"\x80"].concat();
        assert_eq!(Log::parse("x.log", &*bytes), parse(LOG));
    }
}
