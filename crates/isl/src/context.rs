//! The thread's isl context: its errors and its budget.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_ulong, c_void};

/// Why an operation gave no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The operations granted by [`with_budget`] are spent.
    #[error("the analysis budget is spent")]
    Budget,
    /// isl refused the arguments, or a number does not fit its Rust type.
    #[error("isl: {0}")]
    Invalid(String),
}

pub type Result<T> = std::result::Result<T, Error>;

const ON_ERROR_CONTINUE: c_int = 1;
const ERROR_QUOTA: c_int = 6;

unsafe extern "C" {
    fn isl_ctx_alloc() -> *mut c_void;
    fn isl_options_set_on_error(ctx: *mut c_void, mode: c_int) -> c_int;
    fn isl_ctx_last_error(ctx: *mut c_void) -> c_int;
    fn isl_ctx_last_error_msg(ctx: *mut c_void) -> *const c_char;
    fn isl_ctx_reset_error(ctx: *mut c_void);
    fn isl_ctx_set_max_operations(ctx: *mut c_void, limit: c_ulong);
    fn isl_ctx_reset_operations(ctx: *mut c_void);
    fn isl_val_zero(ctx: *mut c_void) -> *mut c_void;
    fn isl_val_free(value: *mut c_void) -> *mut c_void;
}

thread_local! {
    // Never freed, so that it outlives every object of its thread.
    static CONTEXT: *mut c_void = {
        // SAFETY: the context is checked before it is used.
        unsafe {
            let context = isl_ctx_alloc();
            assert!(!context.is_null(), "out of memory");
            isl_options_set_on_error(context, ON_ERROR_CONTINUE);
            context
        }
    };
    static BUDGET: Cell<u64> = const { Cell::new(0) };
}

pub(crate) fn context() -> *mut c_void {
    CONTEXT.with(|context| *context)
}

/// Takes the error of the operation that just failed.
pub(crate) fn last_error() -> Error {
    // SAFETY: the context is live, and the message is copied before the error is reset.
    unsafe {
        let (kind, message) = (isl_ctx_last_error(context()), isl_ctx_last_error_msg(context()));
        let message =
            if message.is_null() { "no result".into() } else { CStr::from_ptr(message).to_string_lossy().into_owned() };
        // The parser reports a spent budget as a syntax error, so ask whether anything can still be made.
        let probe = isl_val_zero(context());
        let spent = probe.is_null();
        isl_val_free(probe);
        isl_ctx_reset_error(context());
        if spent || kind == ERROR_QUOTA { Error::Budget } else { Error::Invalid(message) }
    }
}

/// Runs `work` with at most `operations` of isl's steps (allocations and pivots), which repeat exactly from
/// run to run. An enclosing budget starts afresh afterwards.
pub fn with_budget<T>(operations: u64, work: impl FnOnce() -> T) -> T {
    struct Restore(u64);
    impl Drop for Restore {
        fn drop(&mut self) {
            grant(self.0);
        }
    }
    fn grant(operations: u64) -> u64 {
        // SAFETY: the context is live.
        unsafe {
            isl_ctx_set_max_operations(context(), operations as c_ulong);
            isl_ctx_reset_operations(context());
        }
        BUDGET.replace(operations)
    }
    let _restore = Restore(grant(operations));
    work()
}
