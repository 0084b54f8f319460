//! Room for the recursion over the user's syntax tree.

use crate::Error;

/// Enough for the deepest nesting that lowering accepts, in a debug build.
const STACK_BYTES: usize = 256 << 20;

/// Runs `work` on a thread with a large stack. A panic there rejects the file.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| Error::Rejected(error.to_string()))?;
        thread.join().unwrap_or_else(|_| Err(Error::Rejected("reading it met a bug in Stayput".into())))
    })
}
