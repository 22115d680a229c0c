//! Many tests as one shell script, so that a compiler costs one sandbox.

use rocsmith_catalog::{Files, Test};
use rocsmith_diagnostic::{Error, Result};

/// The script. Its arguments are the compiler's program folder, and the suffix of their names.
pub(crate) const SCRIPT: &str = "run.sh";
/// The folder that holds a folder for each test.
pub(crate) const TESTS: &str = "tests";

/// The status of a process that was killed, as for want of memory. That is no answer, and must not
/// be cached as one.
const KILLED: u8 = 137;

/// Reads a file that the script left, by its path.
pub(crate) type Reader<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;

/// The script, and the files that it starts from.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) files: Files,
}

impl Batch {
    pub(crate) fn add(&mut self, name: &str, test: &Test) {
        let command = |words: &Vec<String>| {
            let mut words = words.iter().map(|word| format!("'{}'", word.replace('\'', r"'\''")));
            let program = words.next().unwrap_or_default();
            format!(r#""$1/"{program}"$2" {}"#, words.collect::<Vec<_>>().join(" "))
        };
        let commands = test.commands.iter().map(command).collect::<Vec<_>>().join(" && ");
        let folder = format!("{TESTS}/{name}");
        let lines = format!(
            "(cd {folder} && {commands}) >{folder}/stdout 2>{folder}/stderr </dev/null\n\
             status=$?; echo $status >{folder}/status; [ $status != {KILLED} ] || exit $status\n"
        );
        self.files.entry(SCRIPT.to_owned()).or_default().extend(lines.bytes());
        self.add_file(name, &test.file, format!("{}\n", test.text).into_bytes());
    }

    pub(crate) fn add_file(&mut self, test: &str, file: &str, bytes: Vec<u8>) {
        self.files.insert(format!("{TESTS}/{test}/{file}"), bytes);
    }
}

/// What one test left behind.
pub(crate) struct Ran<'a> {
    pub(crate) name: &'a str,
    pub(crate) test: &'a Test,
    pub(crate) read: Reader<'a>,
}

impl Ran<'_> {
    pub(crate) fn file(&self, name: &str) -> Option<Vec<u8>> {
        (self.read)(&format!("{TESTS}/{}/{name}", self.name))
    }

    pub(crate) fn text(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.file(name).unwrap_or_default()).into_owned()
    }

    /// Yes or no. A failure that is none of the test's refusals is neither, and is the error.
    pub(crate) fn answer(&self) -> Result<bool> {
        // GCC's quotes follow the locale.
        let said = self.text("stderr").replace(['‘', '’'], "'");
        if self.test.refusals.iter().any(|refusal| said.contains(refusal)) {
            return Ok(false);
        }
        let status = self.text("status");
        if status.trim() == "0" {
            return Ok(true);
        }
        let line = said.lines().find(|line| line.contains("error")).or(said.lines().next());
        let line = line.map(|line| {
            line.chars().filter(|character| !character.is_control()).take(300).collect()
        });
        Err(Error::failed(line.unwrap_or_else(|| format!("exit status {}", status.trim()))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(status: &str, stderr: &str) -> Result<bool> {
        let test = Test { refusals: vec!["unknown target 'x'".into()], ..Test::default() };
        let read = |path: &str| Some(if path.ends_with("status") { status } else { stderr }.into());
        Ran { name: "x", test: &test, read: &read }.answer()
    }

    #[test]
    fn a_refusal_is_a_no_whatever_the_status_and_the_quotes() {
        assert_eq!(answer("0\n", ""), Ok(true));
        assert_eq!(answer("0\n", "warning: unknown target 'x'"), Ok(false));
        assert_eq!(answer("1\n", "error: unknown target ‘x’"), Ok(false));
    }

    #[test]
    fn any_other_failure_is_no_answer() {
        assert_eq!(answer("1\n", "note: a\nerror: b\n"), Err(Error::failed("error: b")));
        assert_eq!(answer("139\n", ""), Err(Error::failed("exit status 139")));
    }
}
