//! Joins the licences of a package's parts into one SPDX expression.

use rocsmith_build::Part;

use super::{PackageFile, push_new};

/// Stands for the licence of a part that states none.
pub(crate) const UNKNOWN: &str = "LicenseRef-unknown";

/// The terms of `part` that must all be met. One with a choice has no brackets round it.
pub(super) fn terms(part: &Part) -> Vec<String> {
    split(part.license.as_deref().unwrap_or(UNKNOWN))
}

fn split(expression: &str) -> Vec<String> {
    let is_outside =
        |at: usize| expression[..at].matches('(').count() == expression[..at].matches(')').count();
    let outer = |word: &'static str| {
        expression.match_indices(word).map(|found| found.0).find(|at| is_outside(*at))
    };
    match (
        outer(" OR "),
        outer(" AND "),
        expression.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')),
    ) {
        (None, Some(at), _) => {
            [&expression[..at], &expression[at + " AND ".len()..]].map(split).concat()
        }
        (None, None, Some(inner)) => split(inner.trim()),
        _ => vec![expression.to_owned()],
    }
}

impl PackageFile<'_> {
    /// Of all its parts, each once.
    pub(super) fn terms(&self) -> Vec<String> {
        let mut all = Vec::new();
        for term in self.parts.iter().flat_map(terms) {
            push_new(&mut all, term);
        }
        all
    }

    pub(crate) fn license(&self) -> String {
        let all = self.terms();
        let bracketed = |term: &String| match all.len() > 1 && term.contains(" OR ") {
            true => format!("({term})"),
            false => term.clone(),
        };
        Vec::from_iter(all.iter().map(bracketed)).join(" AND ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_and_at_the_top_divides_an_expression() {
        for (expression, terms) in [
            ("A", "A"),
            ("A AND (B OR C) AND D WITH E", "A|B OR C|D WITH E"),
            ("A AND B OR C", "A AND B OR C"),
            ("((A AND B))", "A|B"),
            ("(A) AND (B)", "A|B"),
        ] {
            assert_eq!(split(expression).join("|"), terms);
        }
    }
}
