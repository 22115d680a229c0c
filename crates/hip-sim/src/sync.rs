//! Locking without regard to poison.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic on one thread is reported when that thread is joined, so others need not repeat it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
