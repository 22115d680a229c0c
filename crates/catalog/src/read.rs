//! Reads a data file with serde, and says in which file and on which line a problem is.

use std::ops::Deref;

use rocsmith_diagnostic::{Error, decode_text};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::suggest;

/// The newest format of manifests, patch headers, matrices and waivers.
pub(crate) const FORMAT: u32 = 1;

/// The newest format of recipes. Format 1 differs in that `per-target` is off by default.
pub(crate) const RECIPE_FORMAT: u32 = 2;

/// The newest format of locks. Format 1 is the same without `dates`.
pub(crate) const LOCK_FORMAT: u32 = 2;

/// The size of the largest TOML file or patch header. The TOML parser limits nesting itself.
const MAX_BYTES: usize = 4 << 20;

/// Serde quotes a wrong value whole, so its messages are cut at this many characters.
const LONGEST_MESSAGE: usize = 400;

/// What is wrong with a data file, and where.
#[derive(Debug, thiserror::Error)]
#[error("{path}:{line}: {message}")]
pub(crate) struct FileError {
    path: String,
    line: usize,
    message: String,
}

impl FileError {
    pub(crate) fn new(path: &str, line: usize, message: impl Into<String>) -> Self {
        Self { path: path.to_owned(), line, message: message.into() }
    }

    /// The error that the user sees. `what` names the files, as in "the manifests".
    pub(crate) fn while_loading(self, what: &str) -> Error {
        Error::bad_input(format!("cannot load {what}")).reason(self)
    }
}

/// What is wrong with a value in a file. [`TomlFile::locate`] adds the file's path and the line.
pub(crate) struct Problem {
    offset: usize,
    message: String,
}

impl Problem {
    /// A top-level key is missing that only some files of its kind may leave out.
    pub(crate) fn missing(key: &str) -> Self {
        Self::with_whole_file(format!("`{key}` is missing"))
    }

    pub(crate) fn with_whole_file(message: String) -> Self {
        Self { offset: 0, message }
    }

    fn from_toml(error: &toml::de::Error) -> Self {
        let offset = error.span().map_or(0, |span| span.start);
        Self { offset, message: suggest::one_line(error.message(), LONGEST_MESSAGE) }
    }

    fn line_in(&self, text: &str) -> usize {
        1 + text.bytes().take(self.offset).filter(|byte| *byte == b'\n').count()
    }

    fn in_file(self, path: &str, text: &str) -> FileError {
        FileError::new(path, self.line_in(text), self.message)
    }
}

/// A value with its place in the file, for checks that are made after serde has read it.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(transparent)]
pub(crate) struct Located<T>(Spanned<T>);

impl<T> Located<T> {
    pub(crate) fn problem(&self, message: impl Into<String>) -> Problem {
        Problem { offset: self.0.span().start, message: message.into() }
    }

    /// Runs `check` on the value, and gives its message this place.
    pub(crate) fn check<U>(
        &self,
        check: impl FnOnce(&T) -> Result<U, String>,
    ) -> Result<U, Problem> {
        check(self).map_err(|message| self.problem(message))
    }

    /// The `value` of this table's `key`, which is needed because of what else the table says.
    pub(crate) fn needs<'a, U>(&self, key: &str, value: &'a Option<U>) -> Result<&'a U, Problem> {
        value.as_ref().ok_or_else(|| self.problem(format!("`{key}` is missing")))
    }
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.get_ref()
    }
}

impl<T: JsonSchema> JsonSchema for Located<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        T::schema_name()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        T::json_schema(generator)
    }
}

/// Runs [`Located::check`] on each of `words`.
pub(crate) fn check_each<U>(
    words: &[Located<String>],
    check: impl Fn(&str) -> Result<U, String>,
) -> Result<Vec<U>, Problem> {
    words.iter().map(|word| word.check(|word| check(word))).collect()
}

/// The keys of one kind of TOML file, apart from `format`, which every kind has.
pub(crate) trait FileKind: DeserializeOwned + JsonSchema {
    const NEWEST_FORMAT: u32 = FORMAT;

    /// Its JSON schema, with no references.
    fn schema() -> Value {
        let mut settings = SchemaSettings::draft07();
        settings.inline_subschemas = true;
        let mut schema = settings.into_generator().into_root_schema_for::<Self>().to_value();
        schema["properties"]["format"] = serde_json::json!({
            "description": "The version of this file's format.",
            "type": "integer",
            "minimum": 1,
            "maximum": Self::NEWEST_FORMAT,
        });
        let mut required = schema["required"].as_array().cloned().unwrap_or_default();
        required.push("format".into());
        schema["required"] = required.into();
        schema
    }
}

/// A TOML file that serde has read.
pub(crate) struct TomlFile<T> {
    path: String,
    text: String,
    pub(crate) format: u32,
    pub(crate) content: T,
}

impl<T: FileKind> TomlFile<T> {
    /// Reads the file that messages call `path`.
    pub(crate) fn parse(path: &str, bytes: &[u8]) -> Result<Self, FileError> {
        let text = decode(path, bytes)?;
        let (format, content) =
            deserialize(&text).map_err(|problem| problem.in_file(path, &text))?;
        Ok(Self { path: path.to_owned(), text, format, content })
    }
}

impl<T> TomlFile<T> {
    pub(crate) fn locate(&self, problem: Problem) -> FileError {
        problem.in_file(&self.path, &self.text)
    }

    /// Runs `read` on the content, and locates its problem in this file.
    pub(crate) fn read<'a, U>(
        &'a self,
        read: impl FnOnce(&'a T) -> Result<U, Problem>,
    ) -> Result<U, FileError> {
        read(&self.content).map_err(|problem| self.locate(problem))
    }
}

/// The text of a TOML file or of a patch's header.
pub(crate) fn decode(path: &str, bytes: &[u8]) -> Result<String, FileError> {
    if bytes.len() > MAX_BYTES {
        let message = format!("the file is larger than the limit of {} MiB", MAX_BYTES >> 20);
        return Err(FileError::new(path, 1, message));
    }
    let text =
        decode_text(bytes).map_err(|error| FileError::new(path, error.line, error.to_string()))?;
    if text.contains('\r') && !text.contains('\n') {
        let message = "its lines end in a carriage return alone; save it with LF or CRLF";
        return Err(FileError::new(path, 1, message));
    }
    Ok(text)
}

/// Accepts the formats from 1 to `newest`.
pub(crate) fn check_format(format: u32, newest: u32) -> Result<(), String> {
    if format == 0 {
        return Err(format!("there is no format 0; the current one is {newest}"));
    }
    if format > newest {
        return Err(format!(
            "format {format} is newer than this rocsmith, which reads format {newest}; upgrade \
             rocsmith"
        ));
    }
    Ok(())
}

/// The `format` of a TOML file, whatever else it holds.
pub(crate) fn format_of(path: &str, bytes: &[u8], newest: u32) -> Result<u32, FileError> {
    let text = decode(path, bytes)?;
    let format = parse_syntax(&text).and_then(|mut table| take_format(table.get_mut(), newest));
    format.map_err(|problem| problem.in_file(path, &text))
}

/// The refusal of a TOML file whose format is newer than `newest`. `None` for any other file.
pub(crate) fn newer_format(path: &str, bytes: &[u8], newest: u32) -> Option<FileError> {
    if format_of(path, bytes, u32::MAX).ok()? <= newest {
        return None;
    }
    format_of(path, bytes, newest).err()
}

fn deserialize<T: FileKind>(text: &str) -> Result<(u32, T), Problem> {
    let mut table = parse_syntax(text)?;
    // The format comes first, because a newer one may have any keys at all.
    let format = take_format(table.get_mut(), T::NEWEST_FORMAT)?;
    match T::deserialize(table.into_deserializer()) {
        Ok(content) => Ok((format, content)),
        Err(error) => {
            // Serde would list every key. The schema lets us suggest the nearest one.
            let root = DeValue::Table(parse_syntax(text)?.into_inner());
            Err(unknown_key(&T::schema(), &root).unwrap_or_else(|| Problem::from_toml(&error)))
        }
    }
}

fn parse_syntax(text: &str) -> Result<Spanned<DeTable<'_>>, Problem> {
    let (table, errors) = DeTable::parse_recoverable(text);
    // One slip, such as an unclosed quote, can make the parser trip on sound lines after it.
    let earliest = errors.iter().min_by_key(|error| error.span().map(|span| span.start));
    let Some(error) = earliest else { return Ok(table) };
    let mut problem = Problem::from_toml(error);
    let line = text.lines().nth(problem.line_in(text) - 1).unwrap_or_default();
    if let Some(character) = line.chars().find(|character| is_typographic(*character)) {
        let code = u32::from(character);
        problem.message +=
            &format!("; the line has U+{code:04X}, which is not a plain space or quote");
    }
    Err(problem)
}

/// Pasting from a web page brings spaces and quotes that look right, and are not TOML's.
fn is_typographic(character: char) -> bool {
    !character.is_ascii() && character.is_whitespace() || "\u{200b}‘’“”".contains(character)
}

fn take_format(table: &mut DeTable<'_>, newest: u32) -> Result<u32, Problem> {
    let Some(value) = table.remove("format") else {
        let message = format!("`format` is missing; begin the file with `format = {newest}`");
        return Err(Problem::with_whole_file(message));
    };
    let format = Located::<u32>::deserialize(value.into_deserializer())
        .map_err(|error| Problem::from_toml(&error))?;
    format.check(|format| check_format(*format, newest))?;
    Ok(*format)
}

/// The first key in `value`, at any depth, that `schema` forbids.
fn unknown_key(schema: &Value, value: &DeValue<'_>) -> Option<Problem> {
    if let Some(items) = value.as_array() {
        return items.iter().find_map(|item| unknown_key(&schema["items"], item.get_ref()));
    }
    for (key, value) in value.as_table()? {
        let name: &str = key.get_ref();
        let inner = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
        if inner.as_bool() == Some(false) {
            let known = schema["properties"].as_object()?.keys().map(String::as_str);
            let message = suggest::unknown("key", name, known);
            return Some(Problem { offset: key.span().start, message });
        }
        if let Some(problem) = unknown_key(inner, value.get_ref()) {
            return Some(problem);
        }
    }
    None
}
