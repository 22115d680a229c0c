//! The report of a product: the document that a prefix stores, and its summary for the terminal.
//!
//! The builders fill these types in. Nothing here does I/O.

pub(crate) mod files;
pub(crate) mod hipblaslt;
pub(crate) mod host_library;
pub(crate) mod library;
pub(crate) mod recipe;
pub(crate) mod tuning;

use std::fmt;

use rocsmith_catalog::TargetId;
use rocsmith_engine::Isolation;
use serde::Serialize;

use self::hipblaslt::HipblasltDetails;
use self::library::LibraryDetails;
use self::recipe::RecipeDetails;
use crate::evidence::Evidence;

/// In a prefix, the GEMM library's report or, with none, that of the component last built.
pub(crate) const REPORT: &str = "report.json";
/// In a prefix, the folder with the report of each recipe.
pub(crate) const REPORTS: &str = "reports";
/// The version of the stored document's format.
const SCHEMA: u32 = 1;

/// What went into a product, and what is known of it. It serialises as the document that a prefix
/// stores, and displays as a summary for the terminal.
#[derive(Debug, Clone, Serialize)]
pub struct Report {
    schema: u32,
    /// `None` for a program for the host.
    target: Option<TargetId>,
    #[serde(flatten)]
    details: Details,
    /// `None` if no tool ran, as for kernels that were cut out of a package.
    isolation: Option<Isolation>,
}

/// The fields that only one kind of product has.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub(crate) enum Details {
    Library(Box<LibraryDetails>),
    Hipblaslt(Box<HipblasltDetails>),
    Recipe(Box<RecipeDetails>),
}

impl Report {
    pub(crate) fn new(
        target: Option<&TargetId>,
        isolation: Option<Isolation>,
        details: Details,
    ) -> Self {
        Self { schema: SCHEMA, target: target.cloned(), details, isolation }
    }

    /// What the summary is headed with: the component or, for a GEMM library, its target.
    pub fn title(&self) -> String {
        match &self.details {
            Details::Library(_) => self.target.iter().map(ToString::to_string).collect(),
            Details::Hipblaslt(library) => library.component.to_owned(),
            Details::Recipe(recipe) => recipe.component.clone(),
        }
    }

    /// The most that is known of the product's device code.
    pub fn evidence(&self) -> Evidence {
        match &self.details {
            Details::Library(library) => library.verification.evidence(),
            Details::Hipblaslt(library) => library.evidence,
            Details::Recipe(recipe) => recipe.evidence,
        }
    }

    /// What the tuning of its GEMM kernels rests on, if it has any.
    pub fn tuning(&self) -> Option<&str> {
        match &self.details {
            Details::Library(library) => Some(&library.tuning.summary),
            Details::Hipblaslt(library) => Some(&library.tuning),
            Details::Recipe(_) => None,
        }
    }

    /// Drops what it says of the distro's rocBLAS, which a prefix with its own does not use.
    pub(crate) fn leave_out_distros_rocblas(&mut self) {
        if let Details::Library(library) = &mut self.details {
            library.host_library = None;
        }
    }

    /// The document that a prefix stores.
    pub(crate) fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.details {
            Details::Library(library) => library.summarise(f, self.isolation),
            Details::Hipblaslt(library) => library.summarise(f, self.isolation),
            Details::Recipe(recipe) => recipe.summarise(f, self.target.as_ref(), self.isolation),
        }
    }
}
