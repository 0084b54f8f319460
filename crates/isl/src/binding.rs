//! The macros that declare isl's types and functions, and the conversions that they rely on.
//!
//! A declaration mirrors the C prototype: `take` for `__isl_take`, `keep` for `__isl_keep`, and `plain` for
//! numbers, strings and [`Dim`](crate::Dim). Its safety rests on that match alone.

use crate::context::{Result, last_error};
use std::ffi::{CStr, CString, c_char, c_int, c_void};

/// An argument that is no isl object.
pub(crate) trait Plain {
    type Held;
    type Raw;
    fn hold(self) -> Self::Held;
    fn raw(held: &Self::Held) -> Self::Raw;
}

macro_rules! plain_numbers {
    ($($rust:ty => $c:ty),*) => {$(
        impl Plain for $rust {
            type Held = $c;
            type Raw = $c;
            fn hold(self) -> $c { self as $c }
            fn raw(held: &$c) -> $c { *held }
        }
    )*};
}
plain_numbers!(usize => c_int, i32 => c_int, i64 => std::ffi::c_long, bool => c_int, crate::Dim => c_int);

impl Plain for &str {
    type Held = CString;
    type Raw = *const c_char;
    fn hold(self) -> CString {
        CString::new(self).unwrap_or_default()
    }
    fn raw(held: &CString) -> *const c_char {
        held.as_ptr()
    }
}

/// A result of an isl function, with its way of saying "failed".
pub(crate) trait Output: Sized {
    type Raw;
    /// # Safety
    /// `raw` comes straight from an isl function that returns this type.
    unsafe fn check(raw: Self::Raw) -> Result<Self>;
}

impl Output for bool {
    type Raw = c_int;
    unsafe fn check(raw: c_int) -> Result<bool> {
        if raw < 0 { Err(last_error()) } else { Ok(raw > 0) }
    }
}

impl Output for usize {
    type Raw = c_int;
    unsafe fn check(raw: c_int) -> Result<usize> {
        usize::try_from(raw).map_err(|_| last_error())
    }
}

/// A name that isl keeps; empty if there is none.
impl Output for String {
    type Raw = *const c_char;
    unsafe fn check(raw: *const c_char) -> Result<String> {
        // SAFETY: isl's names are terminated, and live as long as their object.
        Ok(if raw.is_null() { String::new() } else { unsafe { CStr::from_ptr(raw) }.to_string_lossy().into_owned() })
    }
}

/// Copies and frees a string that isl gave away.
///
/// # Safety
/// `raw` is null, or a terminated string from `malloc` that nobody else owns.
pub(crate) unsafe fn given_string(raw: *mut c_char) -> String {
    unsafe extern "C" {
        fn free(pointer: *mut c_void);
    }
    // SAFETY: as the caller promises.
    unsafe {
        let text = String::check(raw).unwrap_or_default();
        free(raw.cast());
        text
    }
}

/// The callback of every `foreach`: it only collects, so it cannot unwind into C.
pub(crate) unsafe extern "C" fn collect(item: *mut c_void, list: *mut c_void) -> c_int {
    // SAFETY: `foreach!` passes its own vector.
    unsafe { (*list.cast::<Vec<*mut c_void>>()).push(item) };
    0
}

macro_rules! object {
    ($(#[$doc:meta])* $name:ident: $copy:ident, $free:ident $(, print $print:ident)? $(, parse $parse:ident)?) => {
        $(#[$doc])*
        pub struct $name(std::ptr::NonNull<std::ffi::c_void>);

        impl $name {
            pub(crate) fn keep(&self) -> *mut std::ffi::c_void {
                self.0.as_ptr()
            }
            pub(crate) fn take(&self) -> *mut std::ffi::c_void {
                unsafe extern "C" { fn $copy(object: *mut std::ffi::c_void) -> *mut std::ffi::c_void; }
                // SAFETY: the object is live.
                unsafe { $copy(self.keep()) }
            }
        }
        impl Clone for $name {
            fn clone(&self) -> Self {
                // Finished objects are counted references, so a copy allocates nothing and cannot fail.
                Self(std::ptr::NonNull::new(self.take()).expect("a copy of a live isl object"))
            }
        }
        impl Drop for $name {
            fn drop(&mut self) {
                unsafe extern "C" { fn $free(object: *mut std::ffi::c_void) -> *mut std::ffi::c_void; }
                // SAFETY: this is the one owner of this reference.
                unsafe { $free(self.keep()) };
            }
        }
        impl $crate::binding::Output for $name {
            type Raw = *mut std::ffi::c_void;
            unsafe fn check(raw: Self::Raw) -> $crate::Result<Self> {
                std::ptr::NonNull::new(raw).map(Self).ok_or_else($crate::context::last_error)
            }
        }
        $(
            impl std::fmt::Display for $name {
                fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    unsafe extern "C" { fn $print(object: *mut std::ffi::c_void) -> *mut std::ffi::c_char; }
                    // SAFETY: the object is live, and isl gives the string away.
                    out.write_str(&unsafe { $crate::binding::given_string($print(self.keep())) })
                }
            }
            impl std::fmt::Debug for $name {
                fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    std::fmt::Display::fmt(self, out)
                }
            }
        )?
        $(
            impl std::str::FromStr for $name {
                type Err = $crate::Error;
                fn from_str(text: &str) -> $crate::Result<Self> {
                    // isl's parser is slow, and callers spell the same few sets again and again.
                    const MOST_KEPT: usize = 20_000;
                    thread_local! {
                        static KNOWN: std::cell::RefCell<std::collections::HashMap<String, $name>> = Default::default();
                    }
                    KNOWN.with_borrow_mut(|known| {
                        if let Some(parsed) = known.get(text) {
                            return Ok(parsed.clone());
                        }
                        if known.len() >= MOST_KEPT {
                            known.clear();
                        }
                        let parsed = call!($parse(context _unused: (), plain text: &str) -> Self)?;
                        known.insert(text.into(), parsed.clone());
                        Ok(parsed)
                    })
                }
            }
        )?
    };
}

macro_rules! raw_type {
    (plain $type:ty) => { <$type as $crate::binding::Plain>::Raw };
    ($mode:ident $type:ty) => { *mut std::ffi::c_void };
}

macro_rules! hold {
    (plain $value:ident) => {
        let $value = $crate::binding::Plain::hold($value);
    };
    ($mode:ident $value:ident) => {};
}

macro_rules! raw_value {
    (plain $value:ident: $type:ty) => {
        <$type as $crate::binding::Plain>::raw(&$value)
    };
    (take $value:ident: $type:ty) => {
        $value.take()
    };
    (keep $value:ident: $type:ty) => {
        $value.keep()
    };
    (context $value:ident: $type:ty) => {
        $crate::context::context()
    };
}

/// Declares one C function and calls it on variables in scope.
macro_rules! call {
    ($function:ident($($mode:ident $value:ident: $type:ty),*) -> $output:ty) => {{
        type Made<T> = <T as $crate::binding::Output>::Raw;
        unsafe extern "C" { fn $function(); }
        $(hold!($mode $value);)*
        // SAFETY: the declaration mirrors isl's prototype, and every argument is live.
        unsafe {
            let function = std::mem::transmute::<unsafe extern "C" fn(), unsafe extern "C" fn($(raw_type!($mode $type)),*) -> Made<$output>>($function);
            <$output as $crate::binding::Output>::check(function($(raw_value!($mode $value: $type)),*))
        }
    }};
}

/// Declares methods. The first word in the parentheses says how `self` is passed.
macro_rules! methods {
    ($name:ident { $($(#[$doc:meta])* $method:ident = $function:ident($own:ident $(, $mode:ident $value:ident: $type:ty)*) -> $output:ty;)* }) => {
        impl $name {$(
            $(#[$doc])*
            pub fn $method(&self $(, $value: $type)*) -> $crate::Result<$output> {
                let this = self;
                call!($function($own this: () $(, $mode $value: $type)*) -> $output)
            }
        )*}
    };
}

/// Declares a method that lists the parts of an object.
macro_rules! foreach {
    ($name:ident { $(#[$doc:meta])* $method:ident = $function:ident -> $part:ty }) => {
        impl $name {
            $(#[$doc])*
            pub fn $method(&self) -> $crate::Result<Vec<$part>> {
                use std::ffi::{c_int, c_void};
                unsafe extern "C" {
                    fn $function(object: *mut c_void, each: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int, user: *mut c_void) -> c_int;
                }
                let mut raw: Vec<*mut c_void> = Vec::new();
                // SAFETY: the object is live, and isl gives each part away.
                let status = unsafe { $function(self.keep(), $crate::binding::collect, (&raw mut raw).cast()) };
                // SAFETY: each pointer is such a part.
                let parts: Vec<_> = raw.into_iter().map(|part| unsafe { <$part as $crate::binding::Output>::check(part) }).collect();
                if status < 0 { Err($crate::context::last_error()) } else { parts.into_iter().collect() }
            }
        }
    };
}
