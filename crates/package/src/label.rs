//! What the packager says of a package: its name, version, maintainer and date.

use chrono::{DateTime, Utc};
use rocsmith_diagnostic::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::Format;

/// 1980-01-01, the date of every file that a build writes.
const DEFAULT_EPOCH: u32 = 315_532_800;
const MAX_WORD_BYTES: usize = 80;
const MAX_LINE_BYTES: usize = 500;
const MAX_DESCRIPTION_BYTES: usize = 64 << 10;

/// The fields that no build decides. One that is `None` gets its default.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    /// What every package's name starts with.
    pub name: Option<String>,
    /// The upstream version.
    pub version: Option<String>,
    /// Debian's revision, RPM's release and conda's build number.
    pub revision: String,
    /// Text that goes before rocsmith's own.
    pub description: Option<String>,
    /// As `Name <address>`.
    pub maintainer: String,
    /// A URL.
    pub homepage: Option<String>,
    /// The time of everything in the package, in seconds since 1970.
    pub epoch: u32,
}

impl Default for Label {
    fn default() -> Self {
        Self {
            name: None,
            version: None,
            revision: "1".into(),
            description: None,
            maintainer: "Unnamed maintainer <maintainer@example.invalid>".into(),
            homepage: None,
            epoch: DEFAULT_EPOCH,
        }
    }
}

impl Label {
    /// Refuses what one of `formats` cannot hold. Only a description may be any text.
    pub(crate) fn check(&self, formats: &[Format]) -> Result<()> {
        let refuse = |what: &str, text: &str, rule: &str| {
            let shown = String::from_iter(text.chars().take(MAX_WORD_BYTES));
            Err(Error::bad_input(format!("{shown:?} cannot be a package's {what}")).hint(rule))
        };
        let is_word = |text: &str, is_allowed: fn(char) -> bool, marks: &str| {
            let mut pieces = text.split(|character| marks.contains(character));
            text.len() <= MAX_WORD_BYTES
                && pieces.all(|piece| !piece.is_empty() && piece.chars().all(is_allowed))
        };
        let is_lower =
            |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
        if let Some(name) =
            self.name.as_ref().filter(|name| name.len() < 2 || !is_word(name, is_lower, "-."))
        {
            let rule = "use 2 to 80 lower-case letters and digits, with `-` or `.` between them; \
                        other text can go in `--description`";
            return refuse("name", name, rule);
        }
        for (what, text) in [("version", self.version.as_ref()), ("revision", Some(&self.revision))]
        {
            let Some(text) = text else { continue };
            let starts_well = text.starts_with(|character: char| character.is_ascii_digit());
            if !starts_well || !is_word(text, |character| character.is_ascii_alphanumeric(), ".+~")
            {
                let rule = "start with a digit, and use up to 80 letters and digits, with `.`, `+` \
                            or `~` between them";
                return refuse(what, text, rule);
            }
            if formats.contains(&Format::Conda)
                && (text.contains('~') || text.matches('+').count() > 1)
            {
                return refuse(what, text, "conda takes no `~`, and at most one `+`");
            }
        }
        let is_line = |text: &str| text.len() <= MAX_LINE_BYTES && !text.contains(char::is_control);
        let parts = self.maintainer.strip_suffix('>').and_then(|text| text.split_once(" <"));
        let is_address =
            |address: &str| address.contains('@') && !address.contains([' ', '<', '>']);
        let is_name =
            |name: &str| !name.is_empty() && name.trim() == name && !name.contains(['<', '>']);
        if !is_line(&self.maintainer)
            || !parts.is_some_and(|(name, at)| is_name(name) && is_address(at))
        {
            return refuse(
                "maintainer",
                &self.maintainer,
                "write it on one line, as `Name <address@host>`",
            );
        }
        let is_url =
            |text: &str| ["https://", "http://"].iter().any(|start| text.starts_with(start));
        if let Some(url) =
            self.homepage.as_ref().filter(|url| !is_line(url) || !is_url(url) || url.contains(' '))
        {
            return refuse("homepage", url, "give an `https` or `http` URL, with no space in it");
        }
        match self.description.as_ref().filter(|text| text.len() > MAX_DESCRIPTION_BYTES) {
            Some(text) => refuse("description", text, "it may have up to 64 KiB"),
            None => Ok(()),
        }
    }

    /// The label of a component that this one's depends on.
    pub(crate) fn for_dependency(&self) -> Self {
        Self { name: None, version: None, description: None, homepage: None, ..self.clone() }
    }

    pub(crate) fn date(&self) -> DateTime<Utc> {
        DateTime::from_timestamp(self.epoch.into(), 0).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_field_but_the_description_takes_text_that_a_control_file_would_read_as_more() {
        let fields: [fn(&mut Label, String); 5] = [
            |label, text| label.name = Some(format!("a1{text}")),
            |label, text| label.version = Some(format!("1{text}")),
            |label, text| label.revision = format!("1{text}"),
            |label, text| label.maintainer = format!("A <a@b{text}>"),
            |label, text| label.homepage = Some(format!("https://a{text}")),
        ];
        for (index, set) in fields.into_iter().enumerate() {
            let check = |text: &str| {
                let mut label = Label::default();
                set(&mut label, text.to_owned());
                label.check(&[Format::Deb]).map_err(|error| error.exit_code())
            };
            assert_eq!(check(".2"), Ok(()));
            for text in ["\nDepends: x", "\r", "\0", " x"] {
                assert_eq!(check(text), Err(2), "field {index} with {text:?}");
            }
            for text in ["%{x}", "\"", "'", "/../x", "."].iter().filter(|_| index < 3) {
                assert_eq!(check(text), Err(2), "field {index} with {text:?}");
            }
        }
        let label = Label { version: Some("1~rc1".into()), ..Label::default() };
        assert!(label.check(&[Format::Rpm]).is_ok() && label.check(&[Format::Conda]).is_err());
    }
}
