//! The comparison's results for the locked sources of rocBLAS, for the verbs that download nothing.
//!
//! `record.tsv` is generated: a test compares those sources again, and fails if it is stale. A line
//! is for some of one processor's general tables in one source. Its columns are those of [`Line`].

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use rocsmith_catalog::{Catalog, Lock, Processor};
use rocsmith_formats::tensile::{Loader, ProblemType};
use rocsmith_gemm::{Assessment, Basis};

use crate::data::Data;
use crate::gemm::logic_files::lineage;
use crate::gemm::shipped::shipped_path;
use crate::locked::ROCBLAS;
use crate::release::loader_of;

/// How many hexadecimal digits of its first tarball's SHA-256 stand for a source.
pub(super) const SOURCE_DIGITS: usize = 12;
/// In the place of a processor, for the fallback files.
pub(super) const FALLBACK: &str = "fallback";
/// In a column that has no value.
pub(super) const NONE: &str = "-";

static RECORD: LazyLock<Vec<Line>> = LazyLock::new(|| {
    let lines = include_str!("record.tsv").lines();
    lines.map(|line| Line::parse(line).expect("a test writes this file")).collect()
});

struct Line {
    source: &'static str,
    processor: &'static str,
    /// A set of types, such as `HHS_BH`.
    types: &'static str,
    /// Two columns: the basis, and the processor that was measured.
    assessment: Assessment,
    /// How many problem types of that set the line is for.
    count: usize,
    /// Of their tables.
    fingerprints: Vec<&'static str>,
}

impl Line {
    fn parse(line: &'static str) -> Option<Self> {
        let columns = Vec::from_iter(line.split('\t'));
        let [source, processor, types, basis, measured_on, count, fingerprints] = columns[..]
        else {
            return None;
        };
        let assessment = Assessment {
            basis: Basis::ALL.into_iter().find(|each| each.to_string() == basis)?,
            measured_on: (measured_on != NONE).then(|| measured_on.to_owned()),
        };
        let fingerprints = fingerprints.split(' ').collect();
        Some(Self {
            source,
            processor,
            types,
            assessment,
            count: count.parse().ok()?,
            fingerprints,
        })
    }
}

/// What is recorded of the table with `fingerprint`, if AMD has it among `processor`'s own.
pub(super) fn own_table(processor: &str, fingerprint: &str) -> Option<Assessment> {
    let mut lines = RECORD.iter().filter(|line| line.processor == processor);
    Some(lines.find(|line| line.fingerprints.contains(&fingerprint))?.assessment.clone())
}

/// The same for any table of AMD's, as a library for `processor` has it.
pub(super) fn any_table(processor: &str, fingerprint: &str) -> Option<Assessment> {
    own_table(processor, fingerprint).or_else(|| {
        let line = RECORD.iter().find(|line| line.fingerprints.contains(&fingerprint))?;
        Some(line.assessment.clone().borrowed())
    })
}

/// The tuning that builds on one stack get.
pub struct RecordedTuning<'a> {
    data: &'a Data,
    catalog: &'a Catalog,
    loader: Loader,
    lines: Vec<&'static Line>,
}

impl<'a> RecordedTuning<'a> {
    /// `None` if `stack` has no locked source of rocBLAS, or one that is not in the record.
    pub fn of(
        data: &'a Data,
        catalog: &'a Catalog,
        stack: &rocsmith_catalog::Stack,
    ) -> Option<Self> {
        let lock = Lock::load(&data.files, stack).ok()?;
        let sha256 = &lock.source(stack, ROCBLAS).ok()?.first()?.sha256;
        let lines = Vec::from_iter(RECORD.iter().filter(|line| sha256.starts_with(line.source)));
        let loader = loader_of(stack).ok()?;
        (!lines.is_empty()).then_some(Self { data, catalog, loader, lines })
    }

    /// For each set of types, how many of its problem types have each basis on `processor`, in a
    /// build with the default tables.
    pub fn by_types(&self, processor: &Processor) -> BTreeMap<String, BTreeMap<Assessment, usize>> {
        let mut by_types = self.amds_by_types(processor);
        if shipped_path(self.data, self.catalog, processor).is_none() {
            return by_types;
        }
        let known =
            BTreeSet::from_iter(ProblemType::all().iter().map(|each| each.types.to_string()));
        for (_, counts) in by_types.iter_mut().filter(|(types, _)| known.contains(*types)) {
            let others = counts.extract_if(.., |amds, _| amds.basis != Basis::Measured);
            let predicted: usize = others.map(|(_, count)| count).sum();
            if predicted > 0 {
                counts.insert(Assessment::of(Basis::Predicted), predicted);
            }
        }
        by_types
    }

    /// The same in a build with AMD's tables alone.
    pub fn amds_by_types(
        &self,
        processor: &Processor,
    ) -> BTreeMap<String, BTreeMap<Assessment, usize>> {
        let has_tables =
            |relative: &&Processor| self.lines.iter().any(|line| line.processor == relative.name);
        let owner = lineage(self.catalog, processor).find(has_tables).map(|owner| &*owner.name);
        let mut totals = BTreeMap::<_, usize>::new();
        for problem in self.loader.problem_types(&ProblemType::all()) {
            *totals.entry(problem.types.to_string()).or_default() += 1;
        }
        let mut by_types = BTreeMap::new();
        for (types, total) in totals {
            let mut counts = BTreeMap::new();
            for line in &self.lines {
                if Some(line.processor) != owner || line.types != types {
                    continue;
                }
                let own = line.assessment.clone();
                let assessment =
                    if line.processor == processor.name { own } else { own.borrowed() };
                *counts.entry(assessment).or_default() += line.count;
            }
            let untuned = total.saturating_sub(counts.values().sum());
            if untuned > 0 {
                counts.insert(Assessment::of(Basis::Default), untuned);
            }
            by_types.insert(types, counts);
        }
        by_types
    }
}
