//! The part of the report that says whose tuning a library has.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rocsmith_catalog::TargetId;
use rocsmith_gemm::{Coverage, Origin, Parameters, Plan};
use serde::Serialize;

use crate::logic_files::{LeftOut, MODELLED};

#[derive(Debug, Clone, Serialize)]
pub(super) struct TuningReport {
    pub(super) summary: String,
    /// For each problem type, the tuning that serves it on any device and at any size.
    problem_types: BTreeMap<String, Origin>,
    logic_files: Vec<Coverage>,
    unused_logic_files: Vec<String>,
    left_out: Vec<LeftOut>,
    parameters: Option<Parameters>,
}

impl TuningReport {
    /// There is no plan for a distro's library.
    pub(super) fn new(
        target: &TargetId,
        plan: Option<&Plan>,
        donor: Option<&str>,
        left_out: Vec<LeftOut>,
    ) -> Self {
        let coverage = plan.map_or(&[][..], Plan::coverage);
        let mut problem_types = BTreeMap::new();
        for file in coverage.iter().filter(|file| file.is_general() && file.rows > 0) {
            let best = problem_types.entry(file.problem_type.clone()).or_insert(file.tuning);
            if *best == Origin::Default {
                *best = file.tuning;
            }
        }
        Self {
            summary: match (plan, donor) {
                (None, Some(donor)) => {
                    format!("that of {donor}, whose files do not say whose it is")
                }
                (None, None) => {
                    format!("AMD's for {target} where it has any, and otherwise the default")
                }
                (Some(_), _) => summarise(&problem_types, coverage, target),
            },
            problem_types,
            logic_files: coverage.to_vec(),
            unused_logic_files: left_out.iter().map(|each| each.file.clone()).collect(),
            left_out,
            parameters: plan.map(|plan| plan.parameters().clone()),
        }
    }
}

fn summarise(origins: &BTreeMap<String, Origin>, files: &[Coverage], target: &TargetId) -> String {
    let amd = format!("AMD's for {}", target.processor().name);
    let lent = files.iter().find(|file| file.tuning == Origin::Borrowed);
    let lender = lent.and_then(|file| file.processor.as_deref()).unwrap_or_default();
    let borrowed = format!("borrowed from {lender}");
    let labels = [
        (Origin::Amd, amd.as_str()),
        (Origin::Borrowed, &borrowed),
        (Origin::User, "yours"),
        (Origin::Default, "the default"),
    ];
    let parts = labels.into_iter().filter_map(|(origin, label)| {
        let count = origins.values().filter(|&&each| each == origin).count();
        (count > 0).then(|| format!("{label} in {count}"))
    });
    format!("{} of {} problem types", parts.collect::<Vec<_>>().join(", "), origins.len())
}

impl fmt::Display for TuningReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "  tuning     {}", self.summary)?;
        let special = self.logic_files.iter().filter(|file| !file.is_general());
        let variants = BTreeSet::from_iter(special.map(|file| match file.tuning {
            Origin::User => format!("{} (yours)", file.variant),
            _ => file.variant.clone(),
        }));
        if !variants.is_empty() {
            writeln!(f, "  variants   {}", Vec::from_iter(variants).join("; "))?;
        }
        let mut first = BTreeMap::new();
        for file in self.logic_files.iter().filter(|file| file.tuning == Origin::User) {
            let kind = (&file.problem_type, &file.variant, file.processor.is_some());
            let (one, other) = (*first.entry(kind).or_insert(&file.file), &file.file);
            if one != other {
                let remedy = "`logic merge` keeps the faster row of each size";
                writeln!(f, "  warning    {one} and {other} share one table; {remedy}")?;
            }
        }
        for file in self.logic_files.iter().filter(|file| file.modelled) {
            let name = &file.file;
            writeln!(f, "  modelled   {name} is ranked by the simulator's counts, not timed")?;
        }
        for LeftOut { file, reason } in self.left_out.iter().filter(|it| it.reason == MODELLED) {
            writeln!(f, "  left out   {file}: {reason}")?;
        }
        let custom = self.logic_files.iter().flat_map(|file| &file.custom_kernels);
        for name in BTreeSet::from_iter(custom) {
            writeln!(f, "  custom     {name}, built from your source")?;
        }
        let replaced = self.logic_files.iter().flat_map(|file| &file.replaced_custom_kernels);
        for name in BTreeSet::from_iter(replaced) {
            writeln!(f, "  stand-in   a template of the same shape, for AMD's {name}")?;
        }
        Ok(())
    }
}
