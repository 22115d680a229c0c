//! What a record of rocBLAS's says of its case, and whether that can be simulated.

use crate::suite::case::Case;
use crate::suite::options::Routines;
use crate::suite::records::layout::Layout;

const TYPES: [&str; 6] =
    ["a_type", "b_type", "c_type", "d_type", "compute_type", "composite_compute_type"];

pub(super) fn case(program: &str, layout: &Layout, index: usize, record: Vec<u8>) -> Case {
    let function = layout.text(&record, "function");
    let [m, n, k, batch] = sizes(layout, &record);
    let kind = type_name(layout.number(&record, "a_type"));
    Case {
        index,
        program: program.to_owned(),
        name: format!("case{index} {function} {kind} M={m} N={n} K={k} batch={batch}"),
        group: function.to_owned(),
        kind: layout.joined(&record, &TYPES),
        skip: None,
        record,
    }
}

/// What rocBLAS calls a value of `rocblas_datatype`.
pub(super) fn type_name(value: i64) -> &'static str {
    match value {
        150 => "f16_r",
        151 => "f32_r",
        152 => "f64_r",
        154 => "f32_c",
        155 => "f64_c",
        160 => "i8_r",
        168 => "bf16_r",
        _ => "other",
    }
}

/// Why a case should not be started, if there is a reason. `limit` is in multiply-adds.
pub(super) fn skip_reason(layout: &Layout, record: &[u8], gpu: &str, limit: u64) -> Option<String> {
    let platforms = layout.text(record, "known_bug_platforms");
    if platforms.split([':', ',', ' ']).any(|platform| platform.eq_ignore_ascii_case(gpu)) {
        return Some(format!("rocBLAS lists it as a known bug on {gpu}"));
    }
    (work(layout, record) > limit)
        .then(|| format!("too large to simulate: over {limit} multiply-adds"))
}

/// Roughly the multiply-adds of a case of level 3, and 0 for any other. Each routine leaves the sizes
/// that it does not use at a default.
fn work(layout: &Layout, record: &[u8]) -> u64 {
    let function = layout.text(record, "function");
    let [m, n, k, batch] = sizes(layout, record).map(|size| size.max(0).cast_unsigned());
    let sizes = match function.split('_').next().unwrap_or_default() {
        _ if function.ends_with("_bad_arg") => [0; 3],
        "gemm" => [m, n, k.max(1)],
        "trtri" => [n; 3],
        "hemm" | "symm" | "trmm" | "trsm" => {
            let left = layout.text(record, "side").eq_ignore_ascii_case("L");
            [m, n, if left { m } else { n }]
        }
        _ if Routines::GemmCallers.include(function) => [n, n, k.max(1)],
        _ => [0; 3],
    };
    let batch = if function.contains("batched") { batch } else { 1 };
    sizes.into_iter().fold(batch, u64::saturating_mul)
}

fn sizes(layout: &Layout, record: &[u8]) -> [i64; 4] {
    ["M", "N", "K", "batch_count"].map(|name| layout.number(record, name))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::suite::records::layout::tests::YAML;

    pub(in crate::suite) fn record(texts: &[(&str, &str)], sizes: [i64; 4]) -> Vec<u8> {
        let layout = Layout::parse(YAML).unwrap();
        let mut record = vec![0; layout.record_len];
        for (name, text) in [("category", "quick")].iter().chain(texts) {
            layout.set_text(&mut record, name, text);
        }
        record[56..88].copy_from_slice(&sizes.map(i64::to_le_bytes).concat());
        record
    }

    #[test]
    fn large_cases_and_known_bugs_are_skipped_with_their_reason() {
        let layout = Layout::parse(YAML).unwrap();
        for (function, platforms, sizes, reason) in [
            ("gemm", "", [10, 10, 10, 5], None),
            ("gemm_batched", "", [10, 10, 10, 2], Some("too large")),
            ("gemm", "", [i64::MAX; 4], Some("too large")),
            ("gemm", "", [-1, 9999, 9999, 1], None),
            ("gemm_bad_arg", "", [999; 4], None),
            ("gemv", "", [999; 4], None),
            ("syrk", "", [999, 10, 10, 1], None),
            ("trsm", "", [2, 30, 1, 1], Some("too large")),
            ("gemm", "gfx908, GFX1100", [1; 4], Some("known bug")),
            ("gemm", "gfx11000", [1; 4], None),
        ] {
            let texts = [("function", function), ("known_bug_platforms", platforms)];
            match (skip_reason(&layout, &record(&texts, sizes), "gfx1100", 1000), reason) {
                (Some(found), Some(wanted)) => assert!(found.contains(wanted), "{found}"),
                (found, wanted) => assert_eq!(found.as_deref(), wanted, "{function} {sizes:?}"),
            }
        }
    }
}
