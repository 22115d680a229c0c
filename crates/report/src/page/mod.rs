//! `index.html`: the report as data, with the style and the script that show it.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use crate::model::Report;

/// In the head, by which an earlier page is known.
pub(crate) const MARK: &str = r#"<meta name="generator" content="rocsmith">"#;

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
/// Each comes after those that it imports, so without the lines that import they are one module.
const MODULES: [&str; 8] = [
    include_str!("dom.js"),
    include_str!("state.js"),
    include_str!("names.js"),
    include_str!("speed.js"),
    include_str!("grid.js"),
    include_str!("overview.js"),
    include_str!("libraries.js"),
    include_str!("main.js"),
];

impl Report {
    /// `index.html`. It loads nothing, and its policy lets no script run but its own.
    pub fn page(&self) -> String {
        // A browser hashes the text with plain line ends, whatever a checkout has.
        let joined = |texts: &[&str]| {
            let lines = texts.iter().flat_map(|text| text.lines());
            Vec::from_iter(lines.filter(|line| !line.starts_with("import "))).join("\n")
        };
        let style = joined(&[STYLE]);
        let script = joined(&MODULES);
        let hash = |text| format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text)));
        let policy = format!(
            "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; \
             style-src {}; script-src {}",
            hash(&style),
            hash(&script)
        );
        // JSON has `<` only in strings, and without one no text can end the element. The data goes
        // in last, so that nothing in it is taken for a placeholder.
        let data = self.json().replace('<', "\\u003c");
        PAGE.replace("{mark}", MARK)
            .replace("{policy}", &policy)
            .replace("{style}", &style)
            .replace("{script}", &script)
            .replace("{data}", &data)
    }
}
