use std::path::{Path, PathBuf};

use clap::Args;
use rocsmith_diagnostic::Result;
use rocsmith_engine::Progress;
use rocsmith_matrix::{Results, Shard};
use rocsmith_report::{Change, Changes, Report, Scope, Sources, Tally};
use serde_json::json;

use crate::Context;
use crate::output::Reply;

const DIST: &str = "dist";

#[derive(Args)]
pub(crate) struct Flags {
    /// The folder that gets index.html, compatibility.json and compatibility.md [default: dist]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A folder that `build` wrote, or one report.json; repeatable [default: dist, and `--out`]
    #[arg(long, value_name = "PATH", num_args = 1..)]
    builds: Vec<PathBuf>,
    /// What `verify --run gpu`, `bench --against distro` or `test` printed with `--json`, or a folder of such files; repeatable
    #[arg(long, value_name = "PATH", num_args = 1..)]
    results: Vec<PathBuf>,
    /// The results of a matrix's shards, or a folder of them, to merge into matrix.json, .md and .xml
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with = "diff")]
    matrix: Vec<PathBuf>,
    /// Show what changed since this compatibility.json. Nothing is written without `--out`
    #[arg(long, value_name = "OLD.json")]
    diff: Option<PathBuf>,
    /// Only these GPUs; repeatable, and takes a list [default: all]
    #[arg(long, value_name = "T")]
    target: Vec<String>,
    /// What the grids are for; repeatable, and takes a list [default: gemm,rocblas,device-libs]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    component: Vec<String>,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let old = self.diff.as_deref().map(Report::read).transpose()?;
        let targets =
            if self.target.is_empty() { Vec::new() } else { context.targets(&self.target)? };
        // The page is published, and the rest of the path is the maintainer's own business.
        let folders =
            context.data.overlays.iter().filter_map(|overlay| overlay.folder.canonicalize().ok());
        let scope = Scope {
            targets,
            components: self.component.clone(),
            revision: context.data.revision.clone(),
            overlays: folders
                .filter_map(|folder| Some(folder.file_name()?.display().to_string()))
                .collect(),
        };
        let out = self.out.clone().or(old.is_none().then(|| DIST.into()));
        if let Some(out) = &out {
            Report::may_write_in(out)?;
        }
        let matrix =
            if self.matrix.is_empty() { None } else { Some(Results::merge(&self.matrix)?) };
        if let (Some(out), Some(_)) = (&out, &matrix) {
            Results::may_write_in(out, Shard::WHOLE)?;
        }
        let sources = self.sources(context)?;
        let report =
            Report::new(&context.catalog, &context.data, &scope, sources, &Progress::stderr())?;

        let mut text = String::new();
        if let Some(out) = out {
            let names = report.write_in(&out)?.join(", ");
            text = format!("wrote {names} in {}\n{}", out.display(), render_tally(&report.tally()));
            if let Some(results) = matrix {
                results.write(&out)?;
                text += &format!(
                    "wrote matrix.json, matrix.md and matrix.xml: {}\n",
                    results.summary()
                );
            }
        }
        Ok(match old.map(|old| report.changes_since(&old)) {
            Some(changes) => Reply::new(text + &render_changes(&changes), json!(changes)),
            None => Reply::new(text, json!(report)),
        })
    }

    fn sources(&self, context: &Context) -> Result<Sources> {
        let catalog = &context.catalog;
        let mut sources = Sources::default();
        if self.builds.is_empty() {
            for folder in [Path::new(DIST)].into_iter().chain(self.out.as_deref()) {
                sources.find_builds(catalog, folder)?;
            }
        }
        for path in &self.builds {
            sources.add_builds(catalog, path)?;
        }
        for path in &self.results {
            sources.add_results(catalog, path)?;
        }
        Ok(sources)
    }
}

fn render_tally(tally: &Tally) -> String {
    let Tally { gpus, verdicts, evidence, libraries, passed, failed, unmatched_runs } = tally;
    let in_words = |counts: &[(String, usize)]| {
        Vec::from_iter(counts.iter().map(|(what, count)| format!("{count} {what}"))).join(", ")
    };
    let mut text = format!("  GPUs       {gpus}\n");
    text += &format!("  cells      {}\n", in_words(verdicts));
    text += &format!("  evidence   {}\n", in_words(evidence));
    text += &format!("  libraries  {libraries}\n");
    text += &format!("  hardware   {passed} passed, {failed} failed\n");
    for (gpu, digest) in unmatched_runs {
        text +=
            &format!("  warning    a result for {gpu} is of {digest}, which is no build here\n");
    }
    text
}

fn render_changes(changes: &Changes) -> String {
    let mut text = String::new();
    for Change { kind, subject, gpus, before, after } in &changes.changes {
        let mark = match (before, after) {
            (None, _) => "new",
            (_, None) => "gone",
            _ => "changed",
        };
        text += &format!("{mark} {kind}: {subject}\n");
        let gpus = Some(gpus.join(", "));
        for (label, value) in [("for", &gpus), ("was", before), ("now", after)] {
            if let Some(value) = value.as_ref().filter(|value| !value.is_empty()) {
                text += &format!("  {label} {value}\n");
            }
        }
    }
    match changes.reworded_cells {
        0 if changes.changes.is_empty() => text + "nothing changed\n",
        0 => text,
        count => text + &format!("{count} cells keep their answer, and differ in its details\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_shows_only_the_sides_that_it_has() {
        let change = Change {
            kind: "cell",
            subject: "gemm".into(),
            gpus: vec!["gfx1100".into()],
            before: None,
            after: Some("yes".into()),
        };
        let changes = Changes { changes: vec![change], reworded_cells: 0 };
        assert_eq!(render_changes(&changes), "new cell: gemm\n  for gfx1100\n  now yes\n");
        assert_eq!(render_changes(&Changes::default()), "nothing changed\n");
    }
}
