//! Prints measurements, and sums up how two libraries compare.

use std::fmt::Write;

use rocsmith_kernel_check::{Measurement, Predicted, geometric_mean};
use serde::Serialize;

use super::device::Device;
use crate::output::{evidence_lines, table};

/// The simulator's classes of instructions, and their headings.
const CLASSES: [(&str, &str); 6] = [
    ("matrix", "matrix"),
    ("vector", "vector"),
    ("scalar", "scalar"),
    ("lds", "lds"),
    ("vector_memory", "vmem"),
    ("scalar_memory", "smem"),
];

/// One problem, on one library or two.
#[derive(Serialize)]
pub(super) struct Case {
    pub problem_type: String,
    pub size: [u32; 3],
    pub ours: Measurement,
    pub theirs: Option<Measurement>,
}

impl Case {
    /// Ours, and then theirs.
    pub(super) fn measurements(&self) -> impl Iterator<Item = &Measurement> {
        std::iter::once(&self.ours).chain(&self.theirs)
    }

    /// Ours over theirs, if both have a figure.
    fn ratio(&self) -> Option<f64> {
        Some(figure(&self.ours)? / figure(self.theirs.as_ref()?)?)
    }
}

/// Ours over theirs, in all cases together.
#[derive(Serialize)]
pub(super) struct Summary {
    /// Of instructions on the simulator, and otherwise of times. A case that lacks one is left out.
    geometric_mean: f64,
    worst: f64,
    worst_global_bytes: Option<f64>,
    cases_with_lower_occupancy: usize,
    cases_with_spills: usize,
}

/// What libraries are compared by.
fn figure(measurement: &Measurement) -> Option<f64> {
    let predicted = measurement.estimate().map(|estimate| estimate.predicted_us);
    predicted.or(measurement.microseconds).or(measurement.instructions.map(|count| count as f64))
}

impl Summary {
    pub(super) fn of(cases: &[Case]) -> Option<Self> {
        let pairs = Vec::from_iter(
            cases.iter().filter_map(|case| Some((&case.ours, case.theirs.as_ref()?))),
        );
        let ratios = Vec::from_iter(cases.iter().filter_map(Case::ratio));
        let bytes =
            |measurement: &Measurement| Some(measurement.counts.as_ref()?.global_bytes as f64);
        let bytes = pairs.iter().filter_map(|(ours, theirs)| Some(bytes(ours)? / bytes(theirs)?));
        let lower = pairs.iter().filter(|(a, b)| a.resources.occupancy < b.resources.occupancy);
        Some(Self {
            worst: ratios.iter().copied().reduce(f64::max)?,
            geometric_mean: geometric_mean(&ratios),
            worst_global_bytes: bytes.reduce(f64::max),
            cases_with_lower_occupancy: lower.count(),
            cases_with_spills: pairs
                .iter()
                .filter(|pair| pair.0.resources.scratch_size > 0)
                .count(),
        })
    }

    fn describe(&self, what: &str) -> String {
        let mut text = format!(
            "Ours over theirs: {what} {:.2} (geometric mean), {:.2} at worst",
            self.geometric_mean, self.worst
        );
        if let Some(bytes) = self.worst_global_bytes {
            let _ = write!(text, "; global bytes {bytes:.2} at worst");
        }
        let lower = self.cases_with_lower_occupancy;
        let spills = self.cases_with_spills;
        text + &format!(".\nOurs has lower occupancy in {lower} cases, and spills in {spills}.\n")
    }
}

/// How far the predicted times among `cases` can be trusted.
pub(super) fn evidence(cases: &[Case]) -> Vec<String> {
    let estimates = cases.iter().flat_map(Case::measurements).filter_map(Measurement::estimate);
    evidence_lines(estimates.map(|estimate| &estimate.grounds))
}

pub(super) fn render(cases: &[Case], device: &Device) -> String {
    let (what, details) = match device {
        Device::Simulator => {
            let classes = CLASSES.map(|(_, heading)| heading);
            ("instructions", [&classes[..], &["global bytes", "LDS bytes", "conflicts"]].concat())
        }
        Device::Gpu(_) => ("microseconds", vec!["GFLOP/s"]),
        Device::Model(_) => ("predicted µs", vec!["GFLOP/s", "roofline", "bound", "evidence"]),
    };
    let mut head = vec!["problem type", "size", "whose", what, "ratio"];
    head.extend(details);
    head.extend(["VGPRs", "SGPRs", "scratch", "occupancy"]);
    let mut rows = vec![Vec::from_iter(head.iter().map(ToString::to_string))];
    let mut notes = String::new();
    for case in cases {
        let Case { problem_type, size: [m, n, k], ours, theirs } = case;
        let size = format!("{m}x{n}x{k}");
        let ratio = case.ratio().map(|ratio| format!("{ratio:.2}")).unwrap_or_default();
        rows.push(row([problem_type, &size, "ours", &ratio], ours));
        rows.extend(theirs.iter().map(|theirs| row(["", "", "theirs", ""], theirs)));
        for (whose, measurement) in ["ours", "theirs"].into_iter().zip(case.measurements()) {
            if let Some(Predicted::NotTimed { not_timed, .. }) = &measurement.prediction {
                let _ =
                    writeln!(notes, "Not timed: {problem_type} at {size}, {whose}: {not_timed}");
            }
        }
    }
    if cases.iter().flat_map(Case::measurements).any(|each| each.checked_at.is_some()) {
        notes +=
            "The kernels for the largest sizes were checked at smaller ones, to spare the CPU.\n";
    }
    for line in evidence(cases) {
        let _ = writeln!(notes, "{line}");
    }
    let summary = Summary::of(cases).map(|summary| summary.describe(what)).unwrap_or_default();
    table(&rows, 3) + &summary + &notes
}

fn row([problem, size, whose, ratio]: [&str; 4], measurement: &Measurement) -> Vec<String> {
    let decimals = usize::from(measurement.instructions.is_none());
    let figure = figure(measurement).map_or("-".to_owned(), |value| format!("{value:.decimals$}"));
    let mut row = Vec::from([problem, size, whose, &figure, ratio].map(String::from));
    row.extend(measurement.gigaflops.map(|speed| format!("{speed:.0}")));
    match &measurement.prediction {
        Some(Predicted::Timed { estimate, roofline }) => row.extend([
            format!("{:.0}%", 100.0 * roofline),
            estimate.bound.to_string(),
            estimate.grounds.speed_evidence.to_owned(),
        ]),
        Some(Predicted::NotTimed { .. }) => {
            row.extend(["-", "-", "-", "not timed"].map(String::from))
        }
        None => {}
    }
    if let Some(counts) = &measurement.counts {
        let classes = CLASSES.map(|(class, _)| counts.classes.get(class).copied().unwrap_or(0));
        let traffic = [counts.global_bytes, counts.lds_bytes, counts.lds_bank_conflicts];
        row.extend(classes.iter().chain(&traffic).map(u64::to_string));
    }
    let taken = &measurement.resources;
    row.extend([taken.vgprs, taken.sgprs, taken.scratch_size].map(|count| count.to_string()));
    row.push(taken.occupancy.map_or("unknown".into(), |waves| waves.to_string()));
    row
}
