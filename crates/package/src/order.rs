//! What to build, in the form that a package stores.

use std::path::Path;

use rocsmith_build::{GEMM, Kernels, LayoutOptions, LibraryOptions, Tables, problem_types};
use rocsmith_catalog::{Catalog, Request};
use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::{Format, ProblemType};
use serde::{Deserialize, Serialize};

use crate::layout::default_name;

/// Every option of `build` that can change what it makes, and that is no path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    pub(crate) component: String,
    pub(crate) targets: Vec<String>,
    pub(crate) stack: Option<String>,
    with: Vec<String>,
    no_patches: bool,
    kernels: Kernels,
    /// Empty for all.
    pub(crate) types: Vec<String>,
    #[serde(default, skip_serializing_if = "is_best")]
    tuning: Tables,
    modelled: bool,
    yaml: bool,
    lazy: Option<bool>,
    compress: bool,
    any_layout: bool,
}

fn is_best(tables: &Tables) -> bool {
    *tables == Tables::Best
}

impl Order {
    /// What `request` and `library` ask for.
    pub fn new(request: &Request, library: &LibraryOptions) -> Self {
        let is_all = library.problem_types.len() == ProblemType::all().len();
        let mut targets = Vec::from_iter(request.targets.iter().map(ToString::to_string));
        targets.sort();
        Self {
            component: request.component.as_deref().unwrap_or(GEMM).trim().to_ascii_lowercase(),
            targets,
            stack: request.stack.clone(),
            with: request.with.clone(),
            no_patches: request.no_patches,
            kernels: library.kernels,
            types: if is_all {
                Vec::new()
            } else {
                library.problem_types.iter().map(ToString::to_string).collect()
            },
            tuning: library.tables,
            modelled: library.modelled,
            yaml: library.layout.format == Format::Yaml,
            lazy: library.layout.lazy,
            compress: library.layout.compress,
            any_layout: library.layout.any,
        }
    }

    /// The problem types that its packages have; empty for all. A distro's kernels are never cut down.
    pub(crate) fn types_held(&self) -> &[String] {
        if self.kernels == Kernels::Distro { &[] } else { &self.types }
    }

    /// What the names of its packages start with, unless the packager says otherwise.
    pub(crate) fn default_name(&self) -> String {
        default_name(&self.component, self.kernels == Kernels::Distro)
    }

    /// The flags of `package` that give this order.
    pub(crate) fn arguments(&self) -> Vec<String> {
        let mut all = vec![format!("--component={}", self.component)];
        all.extend(self.targets.iter().map(|target| format!("--target={target}")));
        all.extend(self.stack.iter().map(|stack| format!("--stack={stack}")));
        all.extend(self.with.iter().map(|setting| format!("--with={setting}")));
        all.extend(self.types.iter().map(|problem| format!("--types={problem}")));
        for (is_given, flag) in [
            (self.no_patches, "--no-patches"),
            (self.kernels == Kernels::Distro, "--kernels=distro"),
            (self.tuning == Tables::Amd, "--tuning=amd"),
            (self.modelled, "--modelled"),
            (self.yaml, "--library-format=yaml"),
            (self.lazy == Some(true), "--loading=lazy"),
            (self.lazy == Some(false), "--loading=single-file"),
            (self.compress, "--compress"),
            (self.any_layout, "--any-layout"),
        ] {
            all.extend(is_given.then(|| flag.to_owned()));
        }
        all
    }

    pub(crate) fn request(&self, catalog: &Catalog) -> Result<Request> {
        Ok(Request {
            component: Some(self.component.clone()),
            stack: self.stack.clone(),
            with: self.with.clone(),
            no_patches: self.no_patches,
            ..Request::new(catalog.targets().parse_list(&self.targets)?)
        })
    }

    pub(crate) fn library(&self, logic: Option<&Path>) -> Result<LibraryOptions> {
        let layout = LayoutOptions {
            format: if self.yaml { Format::Yaml } else { Format::MessagePack },
            lazy: self.lazy,
            compress: self.compress,
            any: self.any_layout,
        };
        Ok(LibraryOptions {
            kernels: self.kernels,
            from: None,
            log: None,
            problem_types: problem_types(&self.types)?,
            tables: self.tuning,
            logic: logic.map(Path::to_owned),
            modelled: self.modelled,
            layout,
        })
    }
}
