//! Reads what rocBLAS logs: `rocblas-bench` command lines under `ROCBLAS_LAYER=2`, and a profile
//! under `ROCBLAS_LAYER=4`.

mod command;
mod profile;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use rocsmith_diagnostic::{Error, Result, decode_text};
use rocsmith_formats::tensile::{Alternate, ProblemType};

use self::command::Command;
use crate::size::Size;

/// rocBLAS's lines are under 1 KiB.
const MAX_LINE: u64 = 1 << 20;
const MAX_SIZES: usize = 100_000;

type Problem = (ProblemType, Alternate);

/// The sizes to tune for each kind of GEMM.
pub type Workload = BTreeMap<Problem, BTreeSet<Size>>;

/// How often each GEMM was called.
pub type CallCounts = BTreeMap<(Problem, Size), u64>;

/// What a program asked of rocBLAS.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Log {
    /// Its GEMMs.
    pub workload: Workload,
    /// How often each was called.
    pub call_counts: CallCounts,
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
        let mut not_text = None;
        let mut line = Vec::new();
        for number in 1_u64.. {
            let bad_line = |why: String| unreadable(name).reason(format!("{name}:{number}: {why}"));
            let room = MAX_LINE - line.len() as u64;
            let read = (&mut reader).take(room).read_until(b'\n', &mut line);
            let is_at_end = read.map_err(|error| bad_line(error.to_string()))? == 0;
            if line.len() as u64 == MAX_LINE {
                return Err(bad_line(format!("the line is over {} MiB", MAX_LINE >> 20)));
            }
            if number == 1 {
                not_text = decode_text(&line).err();
            }
            // As in a shell, a line that ends in `\` goes on in the next.
            if !is_at_end && let Some(before) = line.trim_ascii_end().strip_suffix(b"\\") {
                line.truncate(before.len());
                line.push(b' ');
                continue;
            }
            // The program's own output can have any bytes, even on the line of a call.
            log.add_line(&String::from_utf8_lossy(&line)).map_err(bad_line)?;
            line.clear();
            if log.call_counts.len() > MAX_SIZES {
                return Err(bad_line(format!("the log has over {MAX_SIZES} different sizes")));
            }
            if is_at_end {
                break;
            }
        }
        if !log.workload.is_empty() {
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

    /// A line has several calls if they end in a carriage return alone, or if two processes wrote at once.
    fn add_line(&mut self, line: &str) -> Result<(), String> {
        for command in line.split("rocblas-bench").skip(1) {
            let words = command.split([' ', '\t', '\r', '\n', '=', '\u{a0}']);
            self.add(
                &Command(words.filter(|word| !word.is_empty() && *word != "\\").collect()),
                1,
            )?;
        }
        for entry in profile::entries(line) {
            let (command, count) = entry?;
            self.add(&command, count)?;
        }
        Ok(())
    }

    fn add(&mut self, command: &Command<'_>, count: u64) -> Result<(), String> {
        let Some(function) = command.get(&["-f", "--function"]) else { return Ok(()) };
        let Some((problem, size)) = command.gemm(function)? else {
            self.other_calls = self.other_calls.saturating_add(count as usize);
            return Ok(());
        };
        self.workload.entry(problem).or_default().insert(size);
        let calls = self.call_counts.entry((problem, size)).or_default();
        *calls = calls.saturating_add(count);
        Ok(())
    }
}

fn unreadable(name: &str) -> Error {
    Error::bad_input(format!("cannot read the log {name}"))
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
    fn a_typed_command_has_rocblas_benchs_default_type() {
        let typed = "rocblas-bench -f gemm -m 8 -n 16 -k 4";
        assert_eq!(parse(typed).unwrap(), parse(&format!("{typed} -r f32_r")).unwrap());
        assert!(parse(&typed.replace("gemm", "gemm_ex")).is_err());
    }

    #[test]
    fn a_command_that_is_broken_over_lines_is_one_call() {
        for ending in ["\\\n  ", "\\ \r\n", "\\\r"] {
            let broken = LOG.replace(" --transposeB", &format!(" {ending}--transposeB")) + "\\";
            assert_eq!(parse(&broken), parse(LOG));
        }
    }

    #[test]
    fn a_profile_gives_the_same_calls_with_their_counts() {
        let profile = r#"
- { rocblas_function: "rocblas_sgemm", atomics_mode: atomics_allowed, transA: 'T', transB: 'N', M: 8, N: 16, K: 4, alpha: 1.0, call_count: 2 }
- { rocblas_function: "rocblas_saxpy", N: 40, incx: 1, incy: 1, call_count: 2 }
- { rocblas_function: "rocblas_zgemm_batched", transA: 'C', transB: 'T', M: 1, N: 2, K: 3, batch_count: 5, call_count: 1 }
- { rocblas_function: "rocblas_gemm_ex", a_type: "f16_r", d_type: "f16_r", compute_type: "f32_r", M: 7, N: 6, K: 5, flags: 20, call_count: 1 }
"#;
        assert_eq!(parse(profile), parse(LOG));
        let named = parse(&profile.replace("flags: 20", "flags: fp16_alt_impl")).unwrap();
        assert!(named.workload.keys().any(|(_, alternate)| *alternate == Alternate::Truncate));
        let cut = parse(&profile[..profile.len() - 20]).unwrap_err();
        assert!(cut.to_string().contains("x.log:5: this entry has no `}`"), "{cut}");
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
