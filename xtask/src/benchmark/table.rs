//! The figures, as Markdown and as JSON.

use serde::Serialize;

use super::Figure;

/// A number and its unit.
#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Amount {
    value: f64,
    unit: &'static str,
}

impl Amount {
    pub(super) fn new(value: f64, unit: &'static str) -> Self {
        Self { value, unit }
    }

    pub(super) fn seconds(value: f64) -> Self {
        Self::new(value, "s")
    }

    pub(super) fn bytes(bytes: f64) -> Self {
        Self::new(bytes / 1e6, "MB")
    }

    /// To three significant digits, or to a whole number.
    fn text(self) -> String {
        let Self { value, unit } = self;
        let decimals = if value.fract() == 0.0 { 0.0 } else { 2.0 - value.log10().floor() };
        format!("{value:.*}{}{unit}", decimals as usize, if unit == "%" { "" } else { " " })
    }
}

/// What the project aims for, in the unit of the row's result.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Goal {
    AtMost(f64),
    AtLeast(f64),
}

#[derive(Debug, Serialize)]
pub(super) struct Row {
    what: String,
    measured: Amount,
    baseline: Option<Baseline>,
    /// What the goal is about: `measured`, or its ratio to the baseline.
    result: Amount,
    goal: Option<Goal>,
    met: Option<bool>,
}

#[derive(Debug, Serialize)]
struct Baseline {
    what: &'static str,
    measured: Amount,
}

impl Row {
    pub(super) fn new(what: impl Into<String>, measured: Amount) -> Self {
        let what = what.into();
        Self { what, measured, baseline: None, result: measured, goal: None, met: None }
    }

    pub(super) fn beside(self, what: &'static str, measured: Amount) -> Self {
        Self { baseline: Some(Baseline { what, measured }), ..self }
    }

    pub(super) fn ratio(self, value: f64, unit: &'static str) -> Self {
        Self { result: Amount::new(value, unit), ..self }
    }

    pub(super) fn goal(self, goal: Goal) -> Self {
        let met = match goal {
            Goal::AtMost(limit) => self.result.value <= limit,
            Goal::AtLeast(limit) => self.result.value >= limit,
        };
        Self { goal: Some(goal), met: Some(met), ..self }
    }

    fn cells(&self) -> [String; 6] {
        let limit = |value| Amount { value, ..self.result }.text();
        let baseline = self.baseline.as_ref();
        [
            self.what.clone(),
            self.measured.text(),
            baseline.map_or(String::new(), |baseline| {
                format!("{}: {}", baseline.what, baseline.measured.text())
            }),
            if self.result.unit == self.measured.unit { String::new() } else { self.result.text() },
            self.goal.map_or(String::new(), |goal| match goal {
                Goal::AtMost(value) => format!("at most {}", limit(value)),
                Goal::AtLeast(value) => format!("at least {}", limit(value)),
            }),
            self.met.map_or("", |met| if met { "yes" } else { "no" }).into(),
        ]
    }
}

#[derive(Serialize)]
pub(super) struct Table {
    schema: u32,
    target: &'static str,
    processor: String,
    cores: usize,
    jobs: usize,
    /// Empty for all problem types.
    types: Vec<String>,
    rows: Vec<Named>,
}

#[derive(Serialize)]
struct Named {
    figure: Figure,
    #[serde(flatten)]
    row: Row,
}

impl Table {
    pub(super) fn new(target: &'static str, jobs: usize, types: &[String]) -> Self {
        let cpuinfo = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = cpuinfo.lines().find_map(|line| line.strip_prefix("model name\t: "));
        let processor = model.unwrap_or("an unnamed processor").to_owned();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { schema: 1, target, processor, cores, jobs, types: types.to_vec(), rows: Vec::new() }
    }

    pub(super) fn add(&mut self, figure: Figure, rows: Vec<Row>) {
        self.rows.extend(rows.into_iter().map(|row| Named { figure, row }));
    }

    pub(super) fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string")
    }

    /// Its columns are padded, so that it reads as well on a terminal.
    pub(super) fn markdown(&self) -> String {
        let head = ["Figure", "Measured", "Beside", "Ratio", "Goal", "Met"].map(String::from);
        let mut lines = vec![head];
        lines.extend(self.rows.iter().map(|named| named.row.cells()));
        let width = |column: usize| lines.iter().map(|line| line[column].len()).max().unwrap_or(0);
        let widths: [usize; 6] = std::array::from_fn(width);
        lines.insert(1, widths.map(|width| "-".repeat(width)));

        let Self { target, processor, cores, jobs, types, .. } = self;
        let types = if types.is_empty() { "all problem types" } else { &types.join(", ") };
        let mut text =
            format!("{target}, {types}, `-j {jobs}`, on {cores} cores of {processor}.\n");
        for line in lines {
            let cells = line.iter().zip(widths).map(|(cell, width)| format!(" {cell:width$} |"));
            text += &format!("\n|{}", cells.collect::<String>());
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_goal_is_about_the_ratio_if_there_is_one() {
        let step = || Row::new("step", Amount::seconds(120.44));
        let row = step().beside("bare", Amount::seconds(0.01234)).ratio(1.204, "times");
        assert_eq!(
            row.goal(Goal::AtMost(1.15)).cells(),
            ["step", "120 s", "bare: 0.0123 s", "1.20 times", "at most 1.15 times", "no"]
        );
        assert_eq!(step().goal(Goal::AtMost(150.0)).cells()[3..], ["", "at most 150 s", "yes"]);
        assert_eq!(step().goal(Goal::AtLeast(150.0)).met, Some(false));
    }
}
