//! `compatibility.md`. GPUs whose grids read the same share one, and so do neighbouring releases.

use std::fmt;

use crate::library::Library;
use crate::model::{Answer, COLUMN, Report, TARGET, Table, Verdict};
use crate::recipes::{RecipeBuild, SuiteRun};
use crate::speed::Speed;
use crate::test_level::TestLevel;

/// The first line, by which an earlier one is known.
pub(crate) const MARK: &str = "<!-- Written by `rocsmith report`. -->";

const LEGEND: &str = "\
A cell is **yes**, **patch** (yes with patches), no, or ? (unknown). Its letter says how far that
set has been tried on that GPU, and `!` that one of its libraries failed on a GPU.

| Letter | Evidence | Meaning |
|---|---|---|
| D | Declared | It follows from the manifests |
| P | Probed | The compiler's targets and features that decide it were tried on that compiler |
| B | Built | These versions and patches were built for this GPU |
| S | Simulated | That library's kernels gave right results on a simulator |
| H | Run on hardware | They did on a GPU, by the word of whoever sent the result |
";

struct Markdown<'a>(&'a Report);

/// The GPUs that have a grid, and its cells in words.
struct Shared<'a> {
    table: &'a Table,
    gpus: Vec<&'a str>,
    rows: Vec<String>,
}

impl Report {
    /// `compatibility.md`.
    pub fn markdown(&self) -> String {
        Markdown(self).to_string()
    }
}

impl fmt::Display for Markdown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { rocsmith, revision, overlays, .. } = self.0;
        let at =
            revision.as_ref().map(|revision| format!(" at {}", code(revision))).unwrap_or_default();
        let names = Vec::from_iter(overlays.iter().map(|name| code(name))).join(", ");
        let laid = if names.is_empty() { "" } else { &format!(", with the overlays {names}") };
        writeln!(
            f,
            "{MARK}\n# ROCm compatibility\n\nMade by rocsmith {rocsmith}{at}{laid}.\n\n{LEGEND}"
        )?;
        let grids = self.shared_grids();
        self.gpus(f, &grids)?;
        self.libraries(f)?;
        self.hardware(f)?;
        self.speeds(f)?;
        self.recipes(f)?;
        let mut numbered = grids.iter().zip(1..).peekable();
        for table in &self.0.tables {
            heading(f, table)?;
            while let Some((shared, number)) =
                numbered.next_if(|(shared, _)| std::ptr::eq(shared.table, table))
            {
                grid(f, shared, number)?;
            }
        }
        Ok(())
    }
}

impl<'a> Markdown<'a> {
    fn shared_grids(&self) -> Vec<Shared<'a>> {
        let mut all = Vec::<Shared<'_>>::new();
        for table in &self.0.tables {
            let start = all.len();
            for gpu in &self.0.gpus {
                let row =
                    |row: &Vec<usize>| row.iter().map(|at| cell(&self.0.answers[*at])).collect();
                let rows = Vec::from_iter(self.0.grids[table.grids[&gpu.name]].iter().map(row));
                match all[start..].iter_mut().find(|shared| shared.rows == rows) {
                    Some(shared) => shared.gpus.push(&gpu.name),
                    None => all.push(Shared { table, gpus: vec![&gpu.name], rows }),
                }
            }
        }
        all
    }

    fn gpus(&self, f: &mut fmt::Formatter<'_>, grids: &[Shared<'_>]) -> fmt::Result {
        let titles =
            String::from_iter(self.0.tables.iter().map(|table| format!(" {} |", title(table))));
        let rule = "---|".repeat(self.0.tables.len());
        writeln!(f, "## GPUs\n\n| GPU | Products |{titles}\n|---|---|{rule}")?;
        for gpu in &self.0.gpus {
            let own = grids.iter().zip(1..).filter(|(shared, _)| shared.gpus.contains(&&*gpu.name));
            let links = String::from_iter(
                own.map(|(_, number)| format!(" [Grid {number}](#grid-{number}) |")),
            );
            let products = text(&[&gpu.products[..], &gpu.members].concat().join(", "));
            writeln!(f, "| {} | {products} |{links}", text(&gpu.name))?;
        }
        Ok(())
    }

    fn libraries(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n## Libraries\n")?;
        if self.0.libraries.is_empty() {
            return writeln!(f, "No build went into this report.");
        }
        writeln!(
            f,
            "| Library | Problem types | Tuning | Size | Verification | Simulator | Digest |"
        )?;
        writeln!(f, "|---|---|---|--:|---|---|---|")?;
        for library @ Library { coverage: [served, all], sha256, .. } in &self.0.libraries {
            let name = text(&library.name());
            let tuning = text(&library.tuning);
            let simulated = text(&library.simulated);
            let size = library.size();
            let verification = library.verification();
            writeln!(
                f,
                "| {name} | {served} of {all} | {tuning} | {size} | {verification} | {simulated} \
                 | `{sha256:.12}` |"
            )?;
        }
        writeln!(f)?;
        for library in &self.0.libraries {
            for warning in &library.warnings {
                writeln!(f, "- {}: {}", text(&library.name()), text(warning))?;
            }
        }
        Ok(())
    }

    fn speeds(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.speeds.is_empty() && self.0.predictions.is_empty() {
            return Ok(());
        }
        writeln!(
            f,
            "\n## Speed beside AMD's kernels\n\nA time from hardware rests on the word of whoever sent it.\n"
        )?;
        writeln!(
            f,
            "| GPU | Device | Stack | Types | Cases | Ours over AMD's | Worst | Evidence |\n|---|---|---|---|---|---|---|---|"
        )?;
        for speed in self.0.speeds.iter().chain(&self.0.predictions) {
            let Speed { gpu, device, stack, types, cases, geometric_mean, worst, prediction } =
                speed;
            let evidence = text(prediction.as_deref().unwrap_or("timed on hardware"));
            let [device, stack, types] =
                [device, stack.as_deref().unwrap_or("unknown"), types].map(text);
            writeln!(
                f,
                "| {gpu} | {device} | {stack} | {types} | {cases} | {geometric_mean:.2} | {worst:.2} | {evidence} |"
            )?;
        }
        Ok(())
    }

    fn recipes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.recipes.is_empty() {
            writeln!(
                f,
                "\n## Other libraries\n\n| GPU | Library | Stack | Evidence |\n|---|---|---|---|"
            )?;
        }
        for RecipeBuild { target, component, stack, version, evidence } in &self.0.recipes {
            let [component, version, stack] = [component, version, stack].map(|word| text(word));
            writeln!(f, "| {target} | {component} {version} | {stack} | {evidence} |")?;
        }
        if !self.0.suites.is_empty() {
            writeln!(
                f,
                "\n## The libraries' own tests\n\n\
                 | GPU | Library | Stack | Tested | Evidence | Passed | Failed | Known bugs | Skipped |\n\
                 |---|---|---|---|---|--:|--:|--:|--:|"
            )?;
        }
        for run @ SuiteRun { target, passed, failed, known_bugs, skipped, .. } in &self.0.suites {
            let words = [&run.component, &run.stack, &run.tested, &run.evidence];
            let words = words.map(|word| text(word)).join(" | ");
            writeln!(f, "| {target} | {words} | {passed} | {failed} | {known_bugs} | {skipped} |")?;
        }
        Ok(())
    }

    fn hardware(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n## Results from hardware\n")?;
        if self.0.hardware.is_empty() {
            writeln!(f, "There are none: nothing in this report has run on a GPU.")?;
        }
        for run in &self.0.hardware {
            let [gpu, _, device, driver, runtime] = run.key().map(code);
            let status = if run.passed { "passed" } else { "**failed**" };
            let is_here = self.0.libraries.iter().any(|library| run.is_of(library));
            let stray = if is_here { "" } else { ", which is no build here," };
            let digest = run.short_digest();
            let outcome = code(&run.outcome);
            writeln!(
                f,
                "- `{digest}`{stray} {status} on {gpu}, {device}, with {driver} and HIP {runtime}: \
                 {outcome}"
            )?;
        }
        Ok(())
    }
}

fn title(table: &Table) -> String {
    text(&table.title())
}

fn heading(f: &mut fmt::Formatter<'_>, table: &Table) -> fmt::Result {
    let what = text(&table.description);
    let with = text(&table.compiler_description);
    writeln!(
        f,
        "\n## {}\n\n{what}. {with}.\n\nThese commands give a cell's reason.\n",
        title(table)
    )?;
    let release = table.rows.iter().find(|row| row.mix.is_none());
    for row in table.rows.iter().filter(|row| row.mix.is_some()).chain(release) {
        let command = row.command.replace(TARGET, "GPU").replace(COLUMN, "VERSION");
        writeln!(f, "- {}: {}", text(&row.name), code(&command))?;
    }
    Ok(())
}

fn grid(f: &mut fmt::Formatter<'_>, shared: &Shared<'_>, number: usize) -> fmt::Result {
    let Shared { table, gpus, rows } = shared;
    writeln!(f, "\n### Grid {number}\n\n{}: {}.\n", title(table), text(&gpus.join(", ")))?;
    let rule = ":-:|".repeat(table.columns.len());
    writeln!(f, "|{}|{}|\n|---|{rule}", text(&table.compiler), table.columns.join("|"))?;
    let rows = Vec::from_iter(table.rows.iter().zip(rows));
    for alike in rows.chunk_by(|a, b| a.1 == b.1 && a.0.mix.is_none() && b.0.mix.is_none()) {
        let (newest, cells) = alike[0];
        let (oldest, _) = alike[alike.len() - 1];
        let name = match newest.name.rsplit(' ').next() {
            Some(release) if alike.len() > 1 => format!("{} to {release}", oldest.name),
            _ => newest.name.clone(),
        };
        writeln!(f, "|{}|{cells}", text(&name))?;
    }
    Ok(())
}

fn cell(answer: &Answer<usize>) -> String {
    let verdict = match answer.verdict {
        Verdict::Yes => "**yes**",
        Verdict::Patches => "**patch**",
        Verdict::No => "no",
        Verdict::Unknown => "?",
    };
    let letter = match answer.evidence {
        TestLevel::Declared => 'D',
        TestLevel::Probed => 'P',
        TestLevel::Built => 'B',
        TestLevel::Simulated => 'S',
        TestLevel::Hardware => 'H',
    };
    format!("{verdict} {letter}{}|", if answer.disputed { "!" } else { "" })
}

/// Plain words stay as they are. Anything that a renderer might act on goes into a code span, the
/// one place where none makes a link of an address or a mention of a name.
fn text(text: &str) -> String {
    let is_plain =
        |character: char| character.is_ascii_alphanumeric() || " ,.:;'()+-".contains(character);
    let word = |word: &str| {
        let is_address = word.to_ascii_lowercase().contains("www.");
        if word.chars().all(is_plain) && !is_address { word.to_owned() } else { code(word) }
    };
    Vec::from_iter(text.split_whitespace().map(word)).join(" ")
}

/// Renderers differ on how a span's or a cell's end is escaped, so look-alikes stand in for those.
fn code(text: &str) -> String {
    format!("`{}`", text.replace('`', "'").replace('|', "¦").replace('\\', "⧵"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_words_stay_outside_a_code_span() {
        for (given, written) in [
            ("Radeon RX 7900 (XT)", "Radeon RX 7900 (XT)"),
            ("see WWW.example.org", "see `WWW.example.org`"),
            ("@name <b>", "`@name` `<b>`"),
            ("a|b`c", "`a¦b'c`"),
        ] {
            assert_eq!(text(given), written);
        }
    }
}
