//! One case of a suite, and whether it can be simulated.

use super::layout::Layout;

/// One record of a data file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Case {
    /// Its place in the file that it came from.
    pub(super) index: usize,
    pub(super) record: Vec<u8>,
}

impl Case {
    pub(super) fn function<'a>(&'a self, layout: &Layout) -> &'a str {
        layout.text(&self.record, "function")
    }

    /// Such a case looks only at statuses, and its good calls get matrices that nothing has written.
    pub(super) fn is_bad_arg(&self, layout: &Layout) -> bool {
        self.function(layout).ends_with("_bad_arg")
    }

    pub(super) fn describe(&self, layout: &Layout) -> String {
        let [m, n, k, batch] = self.sizes(layout);
        format!("case{} {} M={m} N={n} K={k} batch={batch}", self.index, self.function(layout))
    }

    /// Why it should not be started, if there is a reason.
    pub(super) fn skip_reason(&self, layout: &Layout, gpu: &str, limit: u64) -> Option<String> {
        let platforms = layout.text(&self.record, "known_bug_platforms");
        if platforms.split([':', ',', ' ']).any(|platform| platform.eq_ignore_ascii_case(gpu)) {
            return Some(format!("rocBLAS lists it as a known bug on {gpu}"));
        }
        (self.work(layout) > limit)
            .then(|| format!("too large to simulate: over {limit} multiply-adds"))
    }

    /// Roughly its multiply-adds. Each routine leaves the sizes that it does not use at a default.
    fn work(&self, layout: &Layout) -> u64 {
        let function = self.function(layout);
        let [m, n, k, batch] = self.sizes(layout).map(|size| size.max(0).cast_unsigned());
        let sizes = match function.split('_').next().unwrap_or_default() {
            _ if self.is_bad_arg(layout) => [0; 3],
            "gemm" => [m, n, k.max(1)],
            "trtri" => [n; 3],
            "hemm" | "symm" | "trmm" | "trsm" => {
                let left = layout.text(&self.record, "side").eq_ignore_ascii_case("L");
                [m, n, if left { m } else { n }]
            }
            _ => [n, n, k.max(1)],
        };
        let batch = if function.contains("batched") { batch } else { 1 };
        sizes.into_iter().fold(batch, u64::saturating_mul)
    }

    fn sizes(&self, layout: &Layout) -> [i64; 4] {
        ["M", "N", "K", "batch_count"].map(|name| layout.number(&self.record, name))
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::suite::layout::tests::YAML;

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
            ("syrk", "", [999, 10, 10, 1], None),
            ("trsm", "", [2, 30, 1, 1], Some("too large")),
            ("gemm", "gfx908, GFX1100", [1; 4], Some("known bug")),
            ("gemm", "gfx11000", [1; 4], None),
        ] {
            let texts = [("function", function), ("known_bug_platforms", platforms)];
            let case = Case { index: 0, record: record(&texts, sizes) };
            match (case.skip_reason(&layout, "gfx1100", 1000), reason) {
                (Some(found), Some(wanted)) => assert!(found.contains(wanted), "{found}"),
                (found, wanted) => assert_eq!(found.as_deref(), wanted, "{function} {sizes:?}"),
            }
        }
    }
}
