//! The text of a JUnit report.

use rocsmith_diagnostic::{Error, Result, valid_xml};

/// `report` as XML that any parser takes, whatever characters its messages have.
pub fn junit_xml(report: &quick_junit::Report) -> Result<String> {
    match report.to_string() {
        Ok(xml) => Ok(valid_xml(&xml)),
        Err(error) => Err(Error::failed("cannot write JUnit's XML").reason(error)),
    }
}
