//! The rows and columns of a table, and the question that each cell asks.

use std::collections::BTreeMap;

use rocsmith_catalog::{Catalog, Outline, Request, TargetId, Version};
use rocsmith_diagnostic::{Error, Result};

use crate::library::Library;
use crate::model::{COLUMN, Row, TARGET, Table};

pub(crate) const COMPILER: &str = "llvm";
/// What `check` asks about unless it is told otherwise.
pub(crate) const GEMM: &str = "gemm";
pub(crate) const DEVICE_LIBS: &str = "device-libs";

/// One component against one line of compilers.
pub(crate) struct Axes {
    component: Outline,
    pub compiler: Outline,
    pub rows: Vec<Versions>,
}

/// What a row fixes: a whole ROCm release, or a mix of releases.
#[derive(Clone)]
pub(crate) struct Versions {
    name: String,
    is_mix: bool,
    stack: Option<String>,
    with: Vec<String>,
}

impl Axes {
    /// Those for upstream's compilers, and for each fork's.
    pub(crate) fn all(catalog: &Catalog, name: &str, built: &[Library]) -> Result<Vec<Self>> {
        let component = catalog.outline(name)?;
        let upstream = catalog.outline(COMPILER)?;
        let members = component.members.iter().map(|name| catalog.outline(name));
        let mut members = members.collect::<Result<Vec<_>>>()?;
        let rocm =
            [&component].into_iter().chain(&members).find(|member| member.follows_rocm).cloned();
        let no_grid = || {
            Error::bad_input(format!("there is no grid for {}", component.name))
                .reason("a grid is of something that needs both LLVM and a part of ROCm")
                .hint(format!("ask `rocsmith check --component {}`", component.name))
        };
        let rocm = rocm.ok_or_else(no_grid)?;
        if !component.members.contains(&upstream.name) {
            return Err(no_grid());
        }
        members.retain(|member| member.name != COMPILER && member.name != GEMM);
        let mut rows = mixes(catalog, &component, &members, built);
        rows.extend(rocm.series.iter().rev().map(|release| Versions {
            name: format!("ROCm {release}"),
            is_mix: false,
            stack: None,
            with: vec![format!("rocm={release}")],
        }));
        let compilers = [&upstream.name].into_iter().chain(&upstream.forks);
        let axes = |name: &String| {
            let compiler = catalog.outline(name)?;
            Ok(Self { component: component.clone(), compiler, rows: rows.clone() })
        };
        compilers.map(axes).collect()
    }

    pub(crate) fn request(&self, gpu: &TargetId, row: &Versions, column: &str) -> Request {
        Request {
            component: Some(self.component.name.clone()),
            stack: row.stack.clone(),
            with: self.with(row, column),
            ..Request::new(vec![gpu.clone()])
        }
    }

    fn with(&self, row: &Versions, column: &str) -> Vec<String> {
        [&[format!("{}={column}", self.compiler.name)], &row.with[..]].concat()
    }

    /// The same question as [`Self::request`], for a shell.
    fn command(&self, row: &Versions) -> String {
        let mut command = format!("rocsmith check --target {TARGET}");
        if self.component.name != GEMM {
            command += &format!(" --component {}", self.component.name);
        }
        if let Some(stack) = &row.stack {
            command += &format!(" --stack {stack}");
        }
        for pair in self.with(row, COLUMN) {
            command += &format!(" --with {pair}");
        }
        command
    }

    pub(crate) fn table(&self, grids: BTreeMap<String, usize>) -> Table {
        let row = |row: &Versions| Row {
            name: row.name.clone(),
            mix: row.is_mix.then(|| row.with.join(", ").replace('=', " ")),
            command: self.command(row),
        };
        Table {
            component: self.component.name.clone(),
            description: self.component.description.clone(),
            compiler: self.compiler.name.clone(),
            compiler_description: self.compiler.description.clone(),
            columns: self.compiler.series.clone(),
            rows: self.rows.iter().map(row).collect(),
            grids,
        }
    }
}

/// A distribution takes its parts from several ROCm releases, so no build of one is evidence for
/// any release's row. Each stack has a row of its own, and so has each other set that was built.
fn mixes(
    catalog: &Catalog,
    root: &Outline,
    members: &[Outline],
    built: &[Library],
) -> Vec<Versions> {
    let pins = |version: &dyn Fn(&String) -> Option<Version>| {
        let pin = |member: &Outline| Some(format!("{}={}", member.name, version(&member.name)?));
        Vec::from_iter(members.iter().filter_map(pin))
    };
    let stacks = catalog.stacks().iter().filter(|stack| stack.components.contains_key(&root.name));
    let mut rows = Vec::from_iter(stacks.map(|stack| Versions {
        name: stack.name.clone(),
        is_mix: true,
        stack: Some(stack.name.clone()),
        with: pins(&|name| Some(stack.components.get(name)?.version.clone())),
    }));
    for library in
        built.iter().filter(|library| library.compiled && library.versions.contains_key(&root.name))
    {
        let with = pins(&|name| library.versions.get(name).cloned());
        if rows.iter().all(|row| row.with != with) {
            let base = rows.iter().find(|row| row.name == library.stack);
            let changed =
                with.iter().filter(|pin| base.is_none_or(|base| !base.with.contains(pin)));
            let changed = Vec::from_iter(changed.map(|pin| pin.replace('=', " "))).join(", ");
            let name = format!("{} with {changed}", library.stack);
            let stack = base.and_then(|base| base.stack.clone());
            rows.push(Versions { name, is_mix: true, stack, with });
        }
    }
    rows
}
