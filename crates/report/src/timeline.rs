//! A run's timeline, as a page and as a trace in the format of Chrome and Perfetto.

use std::path::Path;

use rocsmith_diagnostic::Result;
use rocsmith_engine::{ActionRun, Documents, Journal, Progress, ResultSource, Span, contains};
use serde_json::{Value, json};

/// How many of the longest actions the page lists.
const LISTED: usize = 50;

/// A span, and the action that it is of unless it is a stage.
type Bar<'a> = (&'a Span, Option<&'a ActionRun>);

const NAMES: [&str; 2] = ["timings.html", "timings.trace.json"];

/// Fails if writing a timeline in `folder` would replace anything but an earlier one.
pub fn may_write_timeline(folder: &Path) -> Result<()> {
    documents(folder).check()
}

fn documents(folder: &Path) -> Documents<2> {
    let [page_name, trace_name] = NAMES.map(str::to_owned);
    Documents {
        folder: folder.to_owned(),
        owner: "timings".into(),
        writer: "the timeline",
        files: [
            (page_name, |start| contains(start, "<title>rocsmith's timings</title>")),
            (trace_name, |start| {
                contains(start, r#"{"name":"Stages"}"#) && contains(start, r#"{"name":"Actions"}"#)
            }),
        ],
    }
}

/// Writes `timings.html` and `timings.trace.json` in `folder`.
pub fn write_timeline(journal: &Journal, folder: &Path, progress: &Progress) -> Result<()> {
    let groups = [
        ("Stages", lanes(journal.stages.iter().map(|stage| (stage, None)).collect())),
        ("Actions", lanes(journal.actions.iter().map(|ran| (&ran.span, Some(ran))).collect())),
    ];
    documents(folder).write([page(journal, &groups), trace(&groups).to_string()])?;
    let [page_file, trace_file] = NAMES.map(|name| folder.join(name));
    progress.message(format!("wrote {} and {}", page_file.display(), trace_file.display()));
    Ok(())
}

/// Its start and its end, in microseconds.
fn ends(span: &Span) -> [u64; 2] {
    [span.start, span.start + span.seconds].map(|seconds| (seconds * 1e6) as u64)
}

/// As few rows as hold `bars` with no overlap.
fn lanes(mut bars: Vec<Bar<'_>>) -> Vec<Vec<Bar<'_>>> {
    bars.sort_by_key(|bar| ends(bar.0));
    let mut lanes = Vec::<Vec<Bar<'_>>>::new();
    for bar in bars {
        match lanes
            .iter_mut()
            .find(|lane| lane.last().is_none_or(|last| ends(last.0)[1] <= ends(bar.0)[0]))
        {
            Some(lane) => lane.push(bar),
            None => lanes.push(vec![bar]),
        }
    }
    lanes
}

fn trace(groups: &[(&str, Vec<Vec<Bar<'_>>>)]) -> Value {
    let mut events = Vec::new();
    let mut thread = groups.len();
    for (process, (name, lanes)) in (1..).zip(groups) {
        events.push(
            json!({ "ph": "M", "name": "process_name", "pid": process, "args": { "name": name } }),
        );
        for lane in lanes {
            thread += 1;
            events.extend(lane.iter().map(|(span, ran)| {
                let [start, end] = ends(span);
                let args = ran.map_or(json!({}), |ran| json!(ran));
                json!({ "ph": "X", "name": span.label, "pid": process, "tid": thread, "ts": start, "dur": end - start, "args": args })
            }));
        }
    }
    json!({ "traceEvents": events, "displayTimeUnit": "ms" })
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
}

fn page(journal: &Journal, groups: &[(&str, Vec<Vec<Bar<'_>>>)]) -> String {
    let spans = journal.stages.iter().chain(journal.actions.iter().map(|ran| &ran.span));
    let total = spans.map(|span| span.start + span.seconds).fold(0.001, f64::max);
    let mut html = format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>rocsmith's timings</title>\n<style>\n{}</style>\n\
         <h1>Timings</h1>\n<p>{} actions were not in the cache, and {} were. Times are the builder's, and no GPU's. \
         Blue ran here, green came from a farm, and red failed.</p>\n",
        include_str!("timeline.css"),
        journal.actions.len(),
        journal.cached,
    );
    let bar = |(span, ran): &Bar<'_>| {
        let class = match ran {
            None => "stage",
            Some(ran) if ran.failed => "failed",
            Some(ran) if ran.place == ResultSource::Local => "local",
            Some(_) => "remote",
        };
        let left = 100.0 * span.start / total;
        let width = 100.0 * span.seconds / total;
        let label = escaped(&span.label);
        format!(
            "<div class=\"{class}\" style=\"left:{left:.3}%;width:{width:.3}%\" title=\"{label}: {:.1} s\">{label}</div>",
            span.seconds
        )
    };
    let axis = String::from_iter(
        (0..=4).map(|step| format!("<span>{:.1} s</span>", total * f64::from(step) / 4.0)),
    );
    for (name, lanes) in groups.iter().filter(|group| !group.1.is_empty()) {
        let lanes = lanes.iter().map(|lane| {
            format!("<div class=\"lane\">{}</div>\n", String::from_iter(lane.iter().map(bar)))
        });
        html += &format!(
            "<h2>{name}</h2>\n{}<div class=\"axis\">{axis}</div>\n",
            String::from_iter(lanes)
        );
    }
    let mut longest = Vec::from_iter(&journal.actions);
    longest.sort_by(|a, b| b.span.seconds.total_cmp(&a.span.seconds));
    html += "<h2>The longest</h2>\n<table><tr><th>Action<th>Time<th>Memory<th>It ran because\n";
    for ActionRun { span, reason, peak_memory, .. } in longest.into_iter().take(LISTED) {
        let memory = peak_memory.map_or(String::new(), |bytes| format!("{} MB", bytes / 1_000_000));
        html += &format!(
            "<tr><td>{}<td class=\"number\">{:.1} s<td class=\"number\">{memory}<td>{}\n",
            escaped(&span.label),
            span.seconds,
            escaped(reason),
        );
    }
    html + "</table></html>\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_takes_the_first_lane_that_is_free() {
        let spans = [("c", 2.0, 1.0), ("a", 0.0, 2.0), ("b", 1.0, 3.0)]
            .map(|(label, start, seconds)| Span { label: label.into(), start, seconds });
        let lanes = lanes(spans.iter().map(|span| (span, None)).collect());
        let labels =
            lanes.iter().map(|lane| String::from_iter(lane.iter().map(|(span, _)| &*span.label)));
        assert_eq!(Vec::from_iter(labels), ["ac", "b"]);
    }
}
