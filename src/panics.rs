//! Turns a panic into a message, so that a fault of Stayput's own costs speed and not the user's build.

use region::{Level, Remark, Span};
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    /// While this thread is in [`catch`], what its last panic said.
    static CAUGHT: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs `work`. If it panics, nothing is printed, and the error says why and where.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if CAUGHT.with_borrow(Option::is_none) {
                return usual(info);
            }
            let place = info.location().map(ToString::to_string).unwrap_or_default();
            CAUGHT.set(Some(format!("{} (at {place})", info.payload_as_str().unwrap_or("panic"))));
        }));
    });
    let outer = CAUGHT.replace(Some(String::new()));
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    let message = CAUGHT.replace(outer).unwrap_or_default();
    result.map_err(|_| format!("internal error: {message}"))
}

/// Runs `work`, so that a panic in it costs only the code at `span`.
pub fn guard<T>(span: Span, work: impl FnOnce() -> T) -> Result<T, Remark> {
    catch(work).map_err(|panic| Remark { level: Level::Bug, ..Remark::missed(span, panic) })
}

#[cfg(test)]
mod tests {
    use super::catch;

    #[test]
    fn a_panic_costs_only_the_innermost_work() {
        let inner = catch(|| (catch::<()>(|| panic!("no room")), 7)).unwrap();
        assert!(inner.0.unwrap_err().starts_with("internal error: no room (at src/panics.rs:"));
        assert_eq!(inner.1, 7);
    }
}
