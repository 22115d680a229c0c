//! Stock `rocblas-bench` as the judge of one call.

/// One c64 GEMM through the stock `rocblas-bench`.
pub(crate) const ZGEMM: &str =
    "rocblas-bench -f gemm -r z -m 33 -n 35 -k 9 --initialization rand_int -v 1 -i 1 -j 0";

/// Its output ends with a line of names and one of values. Each error among those must be 0.
#[track_caller]
pub(crate) fn assert_no_error(output: &str) {
    let mut lines = output.lines().skip_while(|line| !line.contains("norm_error"));
    let (names, values) = lines.next().zip(lines.next()).expect(output);
    for (name, value) in names.rsplit(',').zip(values.rsplit(',')) {
        assert!(!name.starts_with("norm_error") || value.trim() == "0", "{output}");
    }
}
