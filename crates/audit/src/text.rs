//! Lists and tables for the terminal.

/// As in `gfx906, gfx908`, or `none`.
pub(crate) fn listed(items: impl IntoIterator<Item: ToString>) -> String {
    let items = Vec::from_iter(items.into_iter().map(|item| item.to_string()));
    if items.is_empty() { "none".into() } else { items.join(", ") }
}

/// Rows of equal length, with their columns lined up.
pub(crate) fn columns(rows: &[Vec<String>], indent: &str) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].len().min(100)).max();
    let widths = Vec::from_iter((0..rows.first().map_or(0, Vec::len)).filter_map(width));
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  "));
        format!("{indent}{}\n", String::from_iter(cells).trim_end())
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_list_says_none() {
        assert_eq!(listed(["a", "b"]), "a, b");
        assert_eq!(listed([""; 0]), "none");
    }

    #[test]
    fn columns_are_as_wide_as_their_widest_cell() {
        let rows = [["a", "b"], ["long", ""]].map(|row| row.map(String::from).to_vec());
        assert_eq!(columns(&rows, "> "), "> a     b\n> long\n");
    }
}
