//! The report of a product, whichever builder made it.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::evidence::Evidence;

/// In a prefix, the GEMM library's report or, with none, that of the component last built.
pub(crate) const REPORT: &str = "report.json";
/// In a prefix, the folder with the report of each recipe.
pub(crate) const REPORTS: &str = "reports";

/// What went into a product, and what is known of it. It serialises as the document that a prefix
/// stores, and displays as a summary for the terminal.
#[derive(Debug, Clone)]
pub struct Report {
    /// What the summary is headed with.
    pub title: String,
    /// The most that is known of the product's device code.
    pub evidence: Evidence,
    /// What the tuning of its GEMM kernels rests on, if it has any.
    pub tuning: Option<String>,
    /// The stored document, with its fields in the builder's order.
    pub(crate) json: String,
    pub(crate) summary: String,
}

impl Report {
    /// `details` has the fields that are particular to the builder.
    pub(crate) fn new(
        title: String,
        evidence: Evidence,
        details: &(impl Serialize + fmt::Display),
    ) -> Self {
        let json = serde_json::to_string_pretty(details).expect("every key is a string") + "\n";
        Self { title, evidence, tuning: None, json, summary: details.to_string() }
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let document: Value =
            serde_json::from_str(&self.json).map_err(serde::ser::Error::custom)?;
        document.serialize(serializer)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary)
    }
}
