//! Why a kernel did not pass.

use rocsmith_diagnostic::Error;
use rocsmith_sim::{Fault, FaultKind};

/// Something that went wrong in the smoke test.
#[derive(Debug, Clone)]
pub struct Failure {
    /// The library file that has the solution.
    pub file: String,
    /// The solution's kernel. There is none if the test itself could not be run.
    pub kernel: Option<String>,
    /// Whether it shows that the kernel is wrong.
    pub kind: FailureKind,
    /// What went wrong.
    pub error: Error,
}

/// What a [`Failure`] shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailureKind {
    /// The kernel faulted, gave a wrong result or could not be loaded.
    Failed,
    /// The kernel is beyond a limit of the test or the simulator, and may well be right.
    Inconclusive,
}

impl FailureKind {
    /// What `fault` shows.
    pub fn of(fault: &Fault) -> Self {
        if fault.kind == FaultKind::Unsupported { Self::Inconclusive } else { Self::Failed }
    }
}

/// The error from running one kernel.
#[derive(Debug)]
pub(crate) struct RunError {
    pub kind: FailureKind,
    pub error: Error,
}

impl RunError {
    /// The test has no case that it can run `kernel` on.
    pub(crate) fn untestable(kernel: &str, reason: &str) -> Self {
        let error = Error::failed(format!("cannot test {kernel}")).reason(reason);
        Self { kind: FailureKind::Inconclusive, error }
    }

    /// As [`Error::reason`].
    pub(crate) fn reason(self, reason: String) -> Self {
        Self { error: self.error.reason(reason), ..self }
    }

    /// As [`Error::context`].
    pub(crate) fn context(self, headline: String) -> Self {
        Self { error: self.error.context(headline), ..self }
    }
}

impl From<Error> for RunError {
    fn from(error: Error) -> Self {
        Self { kind: FailureKind::Failed, error }
    }
}

impl From<Fault> for RunError {
    fn from(fault: Fault) -> Self {
        Self { kind: FailureKind::of(&fault), error: fault.into() }
    }
}

impl From<RunError> for Error {
    fn from(failure: RunError) -> Self {
        failure.error
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind_of(kind: FaultKind, detail: &str) -> FailureKind {
        let fault = Fault { kind, kernel: "k".into(), detail: detail.into(), location: None };
        RunError::from(fault).context("k fails".into()).kind
    }

    #[test]
    fn only_a_fault_that_the_simulator_does_not_model_is_inconclusive() {
        assert_eq!(kind_of(FaultKind::Unsupported, ""), FailureKind::Inconclusive);
        // What a message quotes has no bearing.
        assert_eq!(
            kind_of(FaultKind::OutOfBounds, FaultKind::Unsupported.headline()),
            FailureKind::Failed
        );
    }
}
