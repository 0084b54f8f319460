//! Exact rational numbers, with infinities.

use crate::{Error, Result};

object! {
    /// A rational number, an infinity, or NaN (the optimum over an empty set).
    Val: isl_val_copy, isl_val_free, print isl_val_to_str, parse isl_val_read_from_str
}

methods!(Val {
    is_int = isl_val_is_int(keep) -> bool;
    is_nan = isl_val_is_nan(keep) -> bool;
});

impl Val {
    pub fn new(value: i64) -> Result<Val> {
        call!(isl_val_int_from_si(context _unused: (), plain value: i64) -> Val)
    }

    /// The value, if it is an integer that fits.
    pub fn to_i64(&self) -> Result<i64> {
        unsafe extern "C" {
            fn isl_val_get_d(value: *mut std::ffi::c_void) -> f64;
        }
        const EXACT_IN_F64: f64 = (1u64 << 52) as f64;
        if self.is_int()? {
            // SAFETY: the value is live and rational.
            let rounded = unsafe { isl_val_get_d(self.keep()) };
            if rounded.abs() < EXACT_IN_F64 {
                return Ok(rounded as i64);
            }
        }
        self.to_string().parse().map_err(|_| Error::Invalid(format!("{self} is no 64-bit integer")))
    }
}
