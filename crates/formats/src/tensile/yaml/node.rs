//! A YAML value, and the ways in which Tensile's files use one.

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Node {
    pub line: u32,
    pub value: Value,
    /// Whether it is a scalar in quotes, and so a string whatever it looks like.
    pub(super) quoted: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Value {
    Scalar(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

/// Something wrong on a line.
#[derive(Debug)]
pub(crate) struct LineError {
    pub line: u32,
    pub message: String,
}

impl Node {
    fn new(line: u32, value: Value) -> Self {
        Self { line, value, quoted: false }
    }

    /// A scalar that is in no file.
    pub(crate) fn word(text: &str) -> Self {
        Self::new(0, Value::Scalar(text.into()))
    }

    /// A copy of this mapping in which `name` is `value`.
    pub(crate) fn with_field(&self, name: &str, value: Self) -> Self {
        let mut fields = self.fields().unwrap_or_default().to_vec();
        match fields.iter_mut().rfind(|(key, _)| key == name) {
            Some((_, old)) => *old = value,
            None => fields.push((name.into(), value)),
        }
        Self::new(self.line, Value::Map(fields))
    }

    /// The items of a list. Anything else has none.
    pub(crate) fn into_items(self) -> Vec<Self> {
        match self.value {
            Value::List(items) => items,
            _ => Vec::new(),
        }
    }

    pub(crate) fn error(&self, message: impl Into<String>) -> LineError {
        LineError { line: self.line, message: message.into() }
    }

    pub(crate) fn expected(&self, what: &str) -> LineError {
        let found = match &self.value {
            Value::Scalar(text) if text.is_empty() => "nothing".to_owned(),
            Value::Scalar(text) => format!("`{text:.60}`"),
            Value::List(items) => format!("a list of {}", items.len()),
            Value::Map(_) => "a mapping".to_owned(),
        };
        self.error(format!("expected {what}, found {found}"))
    }

    pub(crate) fn text(&self) -> Result<&str, LineError> {
        match &self.value {
            Value::Scalar(text) => Ok(text),
            _ => Err(self.expected("a name")),
        }
    }

    fn parsed<T: std::str::FromStr>(&self, what: &str) -> Result<T, LineError> {
        self.text().ok().and_then(|text| text.parse().ok()).ok_or_else(|| self.expected(what))
    }

    pub(crate) fn count(&self) -> Result<u32, LineError> {
        self.parsed("a whole number from 0 to 4294967295")
    }

    pub(crate) fn integer(&self) -> Result<i32, LineError> {
        self.parsed("a whole number")
    }

    pub(crate) fn real(&self) -> Result<f64, LineError> {
        let number: f64 = self.parsed("a number")?;
        if number.is_finite() { Ok(number) } else { Err(self.expected("a finite number")) }
    }

    /// Tensile writes its switches both as booleans and as numbers.
    pub(crate) fn switch(&self) -> Result<bool, LineError> {
        match self.text() {
            Ok("true" | "True" | "TRUE" | "1") => Ok(true),
            Ok("false" | "False" | "FALSE" | "0") => Ok(false),
            _ => Err(self.expected("true or false")),
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(&self.value, Value::Scalar(text) if matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL"))
    }

    /// Whether this has the same text as `other`, on whichever lines.
    pub(crate) fn same_as(&self, other: &Self) -> bool {
        match (&self.value, &other.value) {
            (Value::Scalar(ours), Value::Scalar(theirs)) => ours == theirs,
            (Value::List(ours), Value::List(theirs)) => {
                ours.len() == theirs.len()
                    && ours.iter().zip(theirs).all(|(ours, theirs)| ours.same_as(theirs))
            }
            (Value::Map(ours), Value::Map(theirs)) => {
                ours.len() == theirs.len()
                    && ours
                        .iter()
                        .zip(theirs)
                        .all(|(ours, theirs)| ours.0 == theirs.0 && ours.1.same_as(&theirs.1))
            }
            _ => false,
        }
    }

    /// Whether this is false, zero, null or empty.
    pub(crate) fn is_off(&self) -> bool {
        match &self.value {
            Value::Scalar(text) => {
                self.is_null() || matches!(text.as_str(), "false" | "False" | "FALSE" | "0")
            }
            Value::List(items) => items.is_empty(),
            Value::Map(fields) => fields.is_empty(),
        }
    }

    pub(crate) fn list(&self) -> Result<&[Node], LineError> {
        match &self.value {
            Value::List(items) => Ok(items),
            _ => Err(self.expected("a list")),
        }
    }

    pub(crate) fn tuple<const N: usize>(&self) -> Result<&[Node; N], LineError> {
        let items = self.list().ok().and_then(|items| items.try_into().ok());
        items.ok_or_else(|| self.expected(&format!("a list of {N}")))
    }

    pub(crate) fn counts<const N: usize>(&self) -> Result<[u32; N], LineError> {
        let mut counts = [0; N];
        for (count, item) in counts.iter_mut().zip(self.tuple::<N>()?) {
            *count = item.count()?;
        }
        Ok(counts)
    }

    pub(crate) fn fields(&self) -> Result<&[(String, Node)], LineError> {
        match &self.value {
            Value::Map(fields) => Ok(fields),
            _ => Err(self.expected("a mapping")),
        }
    }

    /// The field called `name`. As in Tensile's reader, the last of several wins.
    pub(crate) fn get(&self, name: &str) -> Option<&Node> {
        self.fields().ok()?.iter().rfind(|(key, _)| key == name).map(|(_, node)| node)
    }

    pub(crate) fn field(&self, name: &str) -> Result<&Node, LineError> {
        self.fields()?;
        self.get(name).ok_or_else(|| self.error(format!("this mapping has no `{name}`")))
    }
}
